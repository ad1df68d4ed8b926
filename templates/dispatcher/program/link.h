/* clLinkProgram. If a link fails with copies, its inputs are compiled and linked again without them. */

#pragma once

#include "driver/opencl.h"

CLSPEC_INTERNAL cl_program clspec_on_LinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                                                 const char *options, cl_uint input_count, const cl_program *inputs,
                                                 clspec_notify notify, void *data, cl_int *status_ret);
