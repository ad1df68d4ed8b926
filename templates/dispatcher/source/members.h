/* A process may hold several clspec.c files, each with its own table. The first to start leads: it is the
   one dispatcher, and the others are members that lend it their tables and pass it their calls. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sizes.h"
#include "source/copies.h"
#include "source/includes.h"

typedef struct clspec_member {
    clspec_atomic next;
    int (*splice)(const char *source, size_t length, clspec_buffer *out);
    void (*choose_switches)(const clspec_inputs *all, const char *options, const char *identity, clspec_buffer *out);
    void (*find_overrun_limits)(const clspec_inputs *all, clspec_buffer *out);
    void (*discard)(clspec_buffer *buffer); /* Each DLL may have its own heap. */
    clspec_key (*size_at)(const char *kernel, size_t index);
    const char *const *skipped, *const *limited;
    const clspec_copy *copies;
    size_t copy_count, definition_count, size_count, overrun_limit_count;
    uint64_t max_size;
    int raise_kernel_limit, has_tuned_copies;
} clspec_member;

/* This file's own table. The leader's list of members starts with it, and only grows. */
CLSPEC_INTERNAL clspec_member *clspec_first_member(void);

#define CLSPEC_EACH_MEMBER(member) \
    for ((member) = clspec_first_member(); (member); (member) = (clspec_member *)clspec_load(&(member)->next))

CLSPEC_INTERNAL void clspec_add_member(clspec_member *member);

typedef struct {
    uint64_t max_size;
    int raise_kernel_limit;
    int has_table; /* gen has seen a project; under `clspec run` without -b it has not */
    int has_tuned_copies;
} clspec_config;

/* What the members' configs allow between them. */
CLSPEC_INTERNAL clspec_config clspec_joint_config(void);

/* Whether a config says to leave the kernel alone. */
CLSPEC_INTERNAL int clspec_is_skipped(const char *kernel);

/* Whether a captured run asked for the kernel's limit, and then launched it above the default cap. */
CLSPEC_INTERNAL int clspec_is_sized_by_limit(const char *kernel);

/* Serves clspec_sizes(). */
CLSPEC_INTERNAL size_t clspec_list_sizes(const char *kernel, size_t (*sizes)[3], size_t capacity);

CLSPEC_INTERNAL int clspec_is_listed(const char *kernel, clspec_key key);

/* The member's rows for a kernel, and their number. */
CLSPEC_INTERNAL const clspec_copy *clspec_rows_for(const clspec_member *member, const char *kernel, size_t *count);
