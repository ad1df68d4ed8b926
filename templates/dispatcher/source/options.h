/* Reads a build's options. */

#pragma once

#include "base/buffer.h"

/* Whether any of the build options asks for OpenCL C 2.0 or later, or C++ for OpenCL. */
CLSPEC_INTERNAL int clspec_is_modern(const char *options);

/* Whether they allow a last group that is smaller than the others. */
CLSPEC_INTERNAL int clspec_asks_for_partial_groups(const char *options);

/* Appends options that were given in `directory`, as they must read from any other. */
CLSPEC_INTERNAL void clspec_anchor_options(clspec_buffer *into, const char *directory, const char *options);

/* Appends each -D as a #define, and lists the directory of each -I. Returns 0 if an option may add others. */
CLSPEC_INTERNAL int clspec_read_options(const char *options, clspec_buffer *directives, clspec_buffer *directories);
