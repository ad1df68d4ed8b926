/* The memory objects and samplers that arguments name.
 *
 * A driver may copy what it needs in clSetKernelArg, so that an application gets away with releasing the object before
 * the launch. The dispatcher sets arguments on a hidden kernel later, so it must know when an object is gone. It also
 * knows which buffers have memory of their own, which is what rules out an overlap.
 */

#pragma once

#include "driver/functions.h"
#include "driver/opencl.h"

/* A number that grows whenever an object is released or goes. */
CLSPEC_HOT uintptr_t clspec_object_epoch(void);

/* Whether an object at this address has gone since the epoch. */
CLSPEC_INTERNAL int clspec_has_gone_since(const void *handle, uintptr_t epoch);

/* The application is about to retain, or to release, a reference to the object. */
CLSPEC_INTERNAL void clspec_note_memory_retain(cl_mem handle);
CLSPEC_INTERNAL void clspec_note_memory_release(cl_mem handle);

CLSPEC_INTERNAL cl_mem clspec_on_CreateBuffer(cl_context context, uint64_t flags, size_t size, void *host,
                                              cl_int *status);

/* Whether clCreateBuffer made the buffer and allocated its memory. */
CLSPEC_HOT int clspec_has_own_memory(cl_mem handle);

/* The bytes that a memory object covers: offsets in the buffer `root`, or with no root, host addresses. */
typedef struct {
    const void *root;
    uintptr_t first, end;
} clspec_span;

/* Finds the span of a living buffer. Returns 0 if it is not known, as for memory that is shared with another API. */
CLSPEC_HOT int clspec_find_span(cl_mem handle, clspec_span *span);

/* Whether a living image is made neither from another object nor from the host's memory. */
CLSPEC_INTERNAL int clspec_is_separate_image(cl_mem handle);

/* Releases a sampler through `to`, but only later if its context has kernels: `kernel.setArg(2, cl::Sampler(...))` is
   common, and a sampler has no callback that tells when it goes. */
CLSPEC_INTERNAL cl_int clspec_release_sampler(const clspec_functions *to, cl_sampler handle);

/* Counts a new kernel of the context. Returns 0 when out of memory. */
CLSPEC_INTERNAL int clspec_open_context(cl_context context, int is_watched);

/* The samplers that were kept go with the context's last kernel, or they would keep the context alive. */
CLSPEC_INTERNAL void clspec_close_context(cl_context context);
