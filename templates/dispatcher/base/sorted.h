/* Sorted arrays. */

#pragma once

#include "base/buffer.h"

/* The index of the first of `count` sorted items that is not less than `key`. */
CLSPEC_INTERNAL size_t clspec_lower_bound(const void *key, const void *items, size_t count, size_t size,
                                          int (*compare)(const void *, const void *));

/* Orders strings, and structures by a string that is their first member. */
CLSPEC_INTERNAL int clspec_by_name(const void *a, const void *b);

/* Orders words, and structures by a word that is their first member. */
CLSPEC_INTERNAL int clspec_by_first_word(const void *a, const void *b);

CLSPEC_INTERNAL void clspec_sort_by_first_word(clspec_buffer *items, size_t size);

/* The number of items in a sorted buffer whose first word is less than `word`. */
CLSPEC_INTERNAL size_t clspec_count_below(const clspec_buffer *items, size_t size, uint32_t word);
