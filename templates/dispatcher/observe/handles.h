/* The buffers, images, samplers and shared virtual memory that the application has made.
 *
 * Releases of handles are not followed: a new object replaces what was known of its address, so the records stay as
 * few as the addresses that the driver uses. Freed virtual memory is forgotten, since a kernel may still point to it.
 */

#pragma once

#include "driver/opencl.h"

typedef enum {
    CLSPEC_IS_VALUE,
    CLSPEC_IS_BUFFER,
    CLSPEC_IS_IMAGE,
    CLSPEC_IS_SAMPLER,
    CLSPEC_IS_PIPE,
    CLSPEC_IS_QUEUE,
    CLSPEC_IS_LOCAL
} clspec_parameter_kind;

/* `handle` may be NULL. */
CLSPEC_INTERNAL void clspec_note_handle(const void *handle, clspec_parameter_kind kind);

/* CLSPEC_IS_VALUE if no object was seen to have this handle. */
CLSPEC_INTERNAL clspec_parameter_kind clspec_handle_kind(const void *handle);

typedef struct {
    uintptr_t address;
    size_t size;
    uint64_t flags;
} clspec_allocation;

CLSPEC_INTERNAL void clspec_note_allocation(const void *address, size_t size, uint64_t flags);
CLSPEC_INTERNAL void clspec_forget_allocation(const void *address);

/* The shared virtual memory that the pointer lies in or just past. Its size is 0 if there is none. */
CLSPEC_INTERNAL clspec_allocation clspec_allocation_at(const void *pointer);
