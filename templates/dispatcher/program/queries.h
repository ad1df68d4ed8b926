/* Queries answer as they would without the dispatcher: no copies, no switches, the application's own source. */

#pragma once

#include "base/buffer.h"
#include "driver/opencl.h"

/* For a valid program that holds copies, how many originals it has, and their names, which with
   `in_order` are in the driver's order. Otherwise 0. */
CLSPEC_INTERNAL size_t clspec_visible_kernels(cl_program handle, int in_order, clspec_buffer *names);

CLSPEC_INTERNAL cl_int clspec_on_GetProgramInfo(cl_program handle, cl_uint what, size_t size, void *value,
                                                size_t *size_ret);

CLSPEC_INTERNAL cl_int clspec_on_GetProgramBuildInfo(cl_program handle, cl_device_id device, cl_uint what, size_t size,
                                                     void *value, size_t *size_ret);
