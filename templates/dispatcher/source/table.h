/* The shape of the table. It holds fingerprints, offsets and clspec's own text, never kernel source.
 *
 * A list is an index into clspec_table_data, where its length is followed by its items.
 * A point counts from the start of a definition: 2n is just before its significant byte n, and
 * 2n + 1 just after.
 */

#pragma once

#include "base/common.h"

typedef struct {
    const char *kernel;
    uint32_t size[3];
} clspec_table_size;

/* A recipe is a list of steps. A step is an operand shifted left by 3 plus one of these, and for
 * some a second word. */
enum {
    CLSPEC_STEP_TEXT,     /* the operand indexes clspec_table_texts */
    CLSPEC_STEP_BYTES,    /* the source between two points */
    CLSPEC_STEP_NEWLINES, /* only the line ends between two points */
    CLSPEC_STEP_WORDS,    /* the code between two points, on one line */
    CLSPEC_STEP_LINE,     /* the line number of a point */
    CLSPEC_STEP_HELPER    /* the name of the helper whose anchor is the second word */
};

/* A kernel or a helper. They are sorted by their first four members. */
typedef struct {
    uint32_t anchor;      /* the CRC-32 of one word in it, usually its name */
    uint32_t offset;      /* the significant bytes before that word */
    uint32_t length;      /* all its significant bytes */
    uint64_t fingerprint; /* the start of their SHA-256 */
    uint32_t is_helper;
    uint32_t before, after; /* recipes for the text on either side of it */
    uint32_t included;      /* a list: the length and fingerprint (two words) of each file in its body */
    uint32_t proofs;        /* a list with CLSPEC_PROOF_FIELDS items for each proof */
    uint32_t level;         /* its optional copies are compiled if CLSPEC_OPTIONAL is at least this */
    uint32_t optional;      /* how many it has */
    uint16_t is_tuned;      /* it has a copy for one exact program */
    uint16_t names_kernel;  /* the anchor is a kernel's own name, and no macro that gen knows */
} clspec_definition;

/* What the proof behind a remapped copy rests on. The lists are sorted. */
enum {
    CLSPEC_PROOF_SWITCH,    /* the text of the macro that compiles the copy */
    CLSPEC_PROOF_WORDS,     /* the CRC-32 of every word that the kernel reaches */
    CLSPEC_PROOF_CALLED,    /* those of them that a `(` may follow, now or after expansion */
    CLSPEC_PROOF_MACROS,    /* the CRC-32 of each macro definition that was analysed */
    CLSPEC_PROOF_UNDEFINED, /* the words that it calls and gen found no definition of; each must be a macro */
    CLSPEC_PROOF_HELPERS,   /* the definitions that were analysed */
    CLSPEC_PROOF_PASTES,    /* whether a macro that it reaches has ##, so that it reaches joined words too */
    CLSPEC_PROOF_FIELDS
};

#include "generated/table.h"
