/* Maps OpenCL handles to words, which are usually pointers to records. A map's owner holds its own lock to change
   it. Readers take no lock and write nothing: they look again if the version moved while they looked. */

#pragma once

#include "base/atomic.h"
#include "base/common.h"

typedef struct {
    clspec_atomic slots, version; /* The version is odd while entries move. */
    size_t count;
} clspec_map;

/* The handle's record, or NULL. */
CLSPEC_HOT void *clspec_map_find(clspec_map *map, const void *handle);

/* Adds the handle, or replaces its record. Returns 0 when out of memory. */
CLSPEC_INTERNAL int clspec_map_put(clspec_map *map, const void *handle, void *record);

/* The handle must be in the map. Later entries move back into the gap, so nothing piles up. */
CLSPEC_INTERNAL void clspec_map_erase(clspec_map *map, const void *handle);
