/* Asking the driver about devices, programs and kernels, and answering as it does. */

#pragma once

#include "base/buffer.h"
#include "base/sizes.h"
#include "driver/functions.h"
#include "driver/opencl.h"

/* Puts the answer to a query of any length in `into`, and tells whether there was one. The last arguments
   are the query's own, up to its name. */
#define CLSPEC_FETCH(into, query, ...)                                          \
    (clspec_next()->query(__VA_ARGS__, 0, NULL, &(into)->size) == CL_SUCCESS && \
     clspec_make_room(into, (into)->size) &&                                    \
     clspec_next()->query(__VA_ARGS__, (into)->size, (into)->data, NULL) == CL_SUCCESS)

/* The same for an answer that has the size of `variable`. */
#define CLSPEC_ASK(variable, query, ...) \
    (clspec_next()->query(__VA_ARGS__, sizeof(variable), &(variable), NULL) == CL_SUCCESS)

/* A text about the device's platform, which lies in `into`; or an empty one. */
CLSPEC_INTERNAL const char *clspec_platform_text(cl_device_id device, cl_uint what, clspec_buffer *into);

/* What the driver says that the kernel can run at, or 0. It is often too low. */
CLSPEC_INTERNAL size_t clspec_stated_limit(cl_kernel kernel, cl_device_id device);

#define CLSPEC_NOT_BUILT (~(clspec_key)0)

/* The size that the driver says the kernel requires: 0 for none, CLSPEC_NOT_BUILT if it does not say. */
CLSPEC_INTERNAL clspec_key clspec_required_size(cl_kernel kernel, cl_device_id device);

/* Whether the kernel needs more local memory than the device has. `bytes` gets both amounts. */
CLSPEC_INTERNAL int clspec_exceeds_local_memory(cl_kernel kernel, cl_device_id device, uint64_t bytes[2]);

/* Before OpenCL 3.0 there was no query, and no choice. */
CLSPEC_INTERNAL int clspec_has_partial_groups(cl_device_id device);

/* The program's binary for one of its devices. */
CLSPEC_INTERNAL int clspec_fetch_binary(cl_program handle, cl_device_id device, clspec_buffer *into);

/* Whether the program's last build has this status for some device. */
CLSPEC_INTERNAL int clspec_has_build_status(cl_program handle, cl_int wanted);

/* Gives the application an answer, under the rules of every clGet...Info call. */
CLSPEC_INTERNAL cl_int clspec_answer(const void *answer, size_t answer_size, size_t size, void *value,
                                     size_t *size_ret);

CLSPEC_INTERNAL cl_int clspec_answer_text(const char *text, size_t size, void *value, size_t *size_ret);
