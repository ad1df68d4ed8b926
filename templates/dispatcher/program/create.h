/* The calls that create programs. Source gets its copies here. */

#pragma once

#include "driver/opencl.h"

CLSPEC_INTERNAL cl_program clspec_on_CreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                                             const size_t *lengths, cl_int *status);

CLSPEC_INTERNAL cl_program clspec_on_CreateProgramWithBinary(cl_context context, cl_uint count,
                                                             const cl_device_id *devices, const size_t *lengths,
                                                             const unsigned char **binaries, cl_int *statuses,
                                                             cl_int *status);
