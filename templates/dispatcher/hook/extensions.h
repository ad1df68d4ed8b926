/* Extensions set arguments through pointers that the driver hands out. The application gets wrappers that
   note those calls. A setter that cannot be wrapped ends all redirection. */

#pragma once

#include "driver/opencl.h"

/* Sets an argument through one of the driver's setters of pointers, and notes it. */
CLSPEC_INTERNAL cl_int clspec_set_pointer(clspec_pointer_setter setter, cl_kernel handle, cl_uint index,
                                          const void *value);

/* What the application gets for a function that the driver has looked up. */
CLSPEC_INTERNAL void *clspec_wrap_extension(const char *name, void *function);

CLSPEC_INTERNAL void *clspec_on_GetExtensionFunctionAddress(const char *name);
