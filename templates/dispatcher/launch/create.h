/* The calls that create kernels. */

#pragma once

#include "driver/opencl.h"

CLSPEC_INTERNAL cl_kernel clspec_on_CreateKernel(cl_program handle, const char *name, cl_int *status);

CLSPEC_INTERNAL cl_kernel clspec_on_CloneKernel(cl_kernel handle, cl_int *status);

CLSPEC_INTERNAL cl_int clspec_on_CreateKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel *kernels,
                                                        cl_uint *count_ret);
