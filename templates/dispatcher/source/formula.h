/* Evaluates the formulas that say at which launches a kernel indexes past its __local memory.
 *
 * An access is its line in the kernel's file, a count of terms, and those terms: an index, the room for it, and the
 * conditions on the way there. A term is a count of words and those words in postfix order. It has a value only while
 * each step stays within 0 to 2^31 - 1. clspec/overruns/terms.py has the same rules.
 */

#pragma once

#include "base/common.h"

/* A word is a number, or this bit with a code shifted left by 16 and, for a leaf, its dimension or number. */
#define CLSPEC_TERM_CODED 0x80000000u
#define CLSPEC_TERM_CODE(word) ((word) >> 16 & 0xff)
#define CLSPEC_TERM_OPERAND(word) ((word) & 0xffff)

enum {
    CLSPEC_TERM_ID,
    CLSPEC_TERM_SIZE,
    CLSPEC_TERM_GLOBAL,
    CLSPEC_TERM_OFFSET,
    CLSPEC_TERM_ARGUMENT, /* an integer's value */
    CLSPEC_TERM_BYTES,    /* the size of a __local argument */
    CLSPEC_TERM_MACRO,
    CLSPEC_TERM_FIRST_OPERATOR
};

/* The value of a leaf from CLSPEC_TERM_GLOBAL to CLSPEC_TERM_BYTES, or -1 if it is not known. */
typedef int64_t (*clspec_leaf_reader)(const void *launch, uint32_t word);

typedef enum {
    CLSPEC_FITS,      /* at this local size and with these __local arguments, whatever else the launch has */
    CLSPEC_FITS_HERE, /* with this launch's range and integers */
    CLSPEC_OVERRUNS
} clspec_verdict;

/* The word after an access. */
CLSPEC_INTERNAL const uint32_t *clspec_after_access(const uint32_t *access);

/* Tries each work-item of the first group. */
CLSPEC_INTERNAL clspec_verdict clspec_judge_access(const uint32_t *access, const uint32_t size[3],
                                                   clspec_leaf_reader read, const void *launch);
