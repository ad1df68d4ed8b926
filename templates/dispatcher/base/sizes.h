/* A local size in one number: 20 bits for each dimension. 0 is no size. */

#pragma once

#include "base/common.h"

typedef uint64_t clspec_key;

/* The group that every driver allows a kernel without a required size, unless it says otherwise. */
#define CLSPEC_DEFAULT_CAP 256

typedef struct {
    char text[64];
} clspec_label;

/* Reads `work_dim` entries, 1 to 3. Gives 0 for a size that only the driver should judge. */
CLSPEC_HOT clspec_key clspec_key_of(unsigned work_dim, const size_t *local);

CLSPEC_INTERNAL size_t clspec_extent(clspec_key key, int dimension);

CLSPEC_INTERNAL uint64_t clspec_items(clspec_key key);

/* The size as XxYxZ. */
CLSPEC_INTERNAL clspec_label clspec_label_of(clspec_key key);

/* The key of text that is exactly XxYxZ, else 0. */
CLSPEC_INTERNAL clspec_key clspec_parse_size(const char *text);

/* Whether every group is whole. No local entry may be 0. */
CLSPEC_HOT int clspec_divides(unsigned work_dim, const size_t *global, const size_t *local);

CLSPEC_INTERNAL clspec_key clspec_key_from(const uint32_t size[3]);

CLSPEC_HOT size_t clspec_least(size_t a, size_t b);
