/* The calls that observers see: launches, with a step before and after each, and the queries of size limits. */

#pragma once

#include "driver/functions.h"

/* Starts the observers that the environment asks for. A capture puts in the table the calls that it takes in place
   of their handlers. */
CLSPEC_INTERNAL void clspec_start_observing(clspec_functions *detours);

CLSPEC_HOT cl_int clspec_on_EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint work_dim,
                                                 const size_t *offset, const size_t *global, const size_t *local,
                                                 cl_uint wait_count, const cl_event *waits, cl_event *event);

/* A task is one work-item, so it always goes to the original. */
CLSPEC_INTERNAL cl_int clspec_on_EnqueueTask(cl_command_queue queue, cl_kernel handle, cl_uint wait_count,
                                             const cl_event *waits, cl_event *event);

CLSPEC_INTERNAL cl_int clspec_on_GetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_uint what,
                                                        size_t size, void *value, size_t *size_ret);

CLSPEC_INTERNAL cl_int clspec_on_GetDeviceInfo(cl_device_id handle, cl_uint what, size_t size, void *value,
                                               size_t *size_ret);
