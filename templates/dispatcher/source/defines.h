/* An index of the #define directives in some texts, in every #if branch. */

#pragma once

#include "base/buffer.h"
#include "source/text.h"

typedef struct {
    uint32_t crc; /* of the name */
    const clspec_text *text;
    clspec_range name;
    uint32_t end;
} clspec_define;

/* Adds the text's #defines to an index, which stays sorted. The text must outlive it. */
CLSPEC_INTERNAL void clspec_index_macros(const clspec_text *text, clspec_buffer *macros);

/* The first definition of the name with this CRC, and the one after a definition; or NULL. */
CLSPEC_INTERNAL const clspec_define *clspec_first_define(const clspec_buffer *macros, uint32_t crc);
CLSPEC_INTERNAL const clspec_define *clspec_next_define(const clspec_buffer *macros, const clspec_define *define);

#define CLSPEC_EACH_DEFINE(define, macros, crc)                                  \
    for (const clspec_define *define = clspec_first_define(macros, crc); define; \
         define = clspec_next_define(macros, define))

/* What follows its name and its parameter list. */
CLSPEC_INTERNAL clspec_range clspec_replacement(const clspec_define *define);
