/* Optional calls into clspec.c. An application that only links clspec.c needs none of them. */

#ifndef CLSPEC_H
#define CLSPEC_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct _cl_kernel;    /* cl_kernel points to one */
struct _cl_device_id; /* cl_device_id points to one */

/* Returns how many sizes the kernel of this name has copies for in the table, and writes the first
   `capacity` of them to `sizes`. It needs no OpenCL driver. */
size_t clspec_sizes(const char *kernel, size_t (*sizes)[3], size_t capacity);

/* Compiles now what a launch of `kernel` on `device` with this local size might otherwise wait for.
   Returns CL_SUCCESS if nothing is left to compile, and CL_INVALID_WORK_GROUP_SIZE if, by the limits that
   the driver states, nothing can run the size. Null arguments give CL_INVALID_VALUE. */
int clspec_prepare(struct _cl_kernel *kernel, struct _cl_device_id *device, unsigned work_dim,
                   const size_t *local_size);

#ifdef __cplusplus
}
#endif

#endif
