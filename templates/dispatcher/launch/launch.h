/* One call of clEnqueueNDRangeKernel, and what became of it. */

#pragma once

#include "base/sizes.h"
#include "driver/opencl.h"
#include "source/copies.h"

/* Stands for a status when there was no hidden kernel to try. */
#define CLSPEC_NO_ROUTE 1

typedef enum {
    CLSPEC_ROUTE_ORIGINAL,
    CLSPEC_ROUTE_COPY,
    CLSPEC_ROUTE_REMAPPED,
    CLSPEC_ROUTE_TUNED,
    CLSPEC_ROUTE_VARIANT
} clspec_route_kind;

typedef struct {
    clspec_route_kind route; /* that served the launch, if its status is CL_SUCCESS */
    const clspec_copy *copy; /* that ran; NULL for the original or a variant of it */
    cl_int refusal;          /* the driver's, of the original: in this launch or, for a variant, an earlier one; or 0 */
} clspec_outcome;

typedef struct {
    cl_command_queue queue;
    cl_kernel handle;
    cl_uint work_dim, wait_count;
    const size_t *offset, *global, *local;
    const cl_event *waits;
    cl_event *event;
    int original_first; /* no copy is used unless the driver refuses the original */

    /* Filled in by the dispatcher. */
    struct clspec_kernel *kernel; /* NULL if it was created out of sight */
    clspec_key key;               /* of the local size; 0 if there is none */
    int is_whole;                 /* there is one, and it divides the range */
    clspec_outcome outcome;
} clspec_launch;

/* Passes the launch to the driver with another kernel or other sizes. */
CLSPEC_HOT cl_int clspec_enqueue(const clspec_launch *launch, cl_kernel handle, const size_t *global,
                                 const size_t *local);

/* Whether a status is one of those with which drivers refuse a size. */
CLSPEC_HOT int clspec_is_refusal(cl_int status);
