/* Some compilers ignore #line in their messages, so they count the lines that clspec added to a source. */

#pragma once

#include "base/buffer.h"
#include "driver/opencl.h"
#include "program/registry.h"

/* Returns 1 and the build log with the line numbers of the application's own source, or 0 if the driver's will do. */
CLSPEC_INTERNAL int clspec_renumbered_log(const clspec_program *program, cl_device_id device, clspec_buffer *into);
