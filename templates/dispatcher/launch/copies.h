/* Which copies of a kernel its program holds. They are found by name, so this serves binaries too. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sizes.h"
#include "program/registry.h"
#include "source/copies.h"

#define CLSPEC_EVERY_DEVICE (~(uintptr_t)0)

typedef struct {
    clspec_key key; /* the local size that it assumes, or 0 */
    clspec_atomic routes, is_unusable;
    const clspec_copy *copy;
    uintptr_t devices; /* a bit for each device of the context that it may run on, or CLSPEC_EVERY_DEVICE */
} clspec_held_copy;

typedef struct {
    clspec_held_copy *at; /* the tuned ones in the table's order, then the plain ones by key, then a remapped one */
    size_t tuned, plain, count; /* where each of those parts ends */
} clspec_held_copies;

CLSPEC_HOT int clspec_is_remapped(const clspec_copy *copy);

CLSPEC_INTERNAL int clspec_is_tuned(const clspec_copy *copy);

/* Appends the name of a kernel's copy, or with no copy its own. `key` is the size of a plain copy. */
CLSPEC_INTERNAL void clspec_append_copy_name(clspec_buffer *into, const char *kernel, const clspec_copy *copy,
                                             clspec_key key);

/* Fills in `held`, which starts empty. The caller frees `held->at`. */
CLSPEC_INTERNAL void clspec_find_copies(clspec_held_copies *held, clspec_program *program, const char *kernel);

/* The plain copy for a size, or NULL. */
CLSPEC_HOT clspec_held_copy *clspec_plain_copy_for(const clspec_held_copies *held, clspec_key key);

/* The remapped copy for any size, or NULL. With `is_whole`, it may be one that reads its group. */
CLSPEC_HOT clspec_held_copy *clspec_remapped_copy_for(const clspec_held_copies *held, int is_whole);
