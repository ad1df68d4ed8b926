/* For clspec.enable(), which stands where pyopencl trades a source for a cached binary. An origin is a program
   that holds that source and is never built. */

#pragma once

#include "driver/opencl.h"

/* Gives the origin the build of a build with these options, and writes a key to everything that the binary
   would hold. Returns 0 if the program must be built from source each time. */
CLSPEC_INTERNAL int clspec_describe_origin(cl_program handle, const char *options, unsigned char key[32]);

/* The program was built, or loaded, under the origin's key. */
CLSPEC_INTERNAL void clspec_adopt_origin(cl_program handle, cl_program origin_handle);
