/* Finds the table's definitions in a text. */

#pragma once

#include "base/buffer.h"
#include "source/table.h"
#include "source/text.h"

typedef struct {
    uint32_t anchor;
    const clspec_text *text;
    uint32_t first;                      /* the first significant byte of the definition */
    clspec_range word;                   /* the anchor's */
    const clspec_definition *definition; /* NULL: another function with the name of a known helper */
} clspec_match;

CLSPEC_INTERNAL int clspec_list_has(uint32_t list, uint32_t word);

/* Adds the text's matches. A name in another branch of a matched head is part of that match. */
CLSPEC_INTERNAL void clspec_match_text(const clspec_text *text, clspec_buffer *matches);

/* One match of the helper with this anchor, or NULL if there is none or an unknown function shares its
 * name. The matches are sorted by anchor. */
CLSPEC_INTERNAL const clspec_match *clspec_known_helper(const clspec_buffer *matches, uint32_t anchor);
