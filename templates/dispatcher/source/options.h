/* Reads a build's options. */

#pragma once

#include "base/buffer.h"

/* Reads one word of the options, without its double quotes. Returns what follows it. */
CLSPEC_INTERNAL const char *clspec_take_option(const char *at, clspec_buffer *word);

/* Whether any of the build options asks for OpenCL C 2.0 or later, or C++ for OpenCL. */
CLSPEC_INTERNAL int clspec_is_modern(const char *options);

CLSPEC_INTERNAL int clspec_asks_for_partial_groups(const char *options);

/* Appends options that were given in `directory`, as they must read from any other. */
CLSPEC_INTERNAL void clspec_anchor_options(clspec_buffer *into, const char *directory, const char *options);
