/* Adds the copies to a source, as clspec/emit/splice.py does for the files that gen writes. */

#pragma once

#include "base/buffer.h"

/* The macro that leaves every copy out of a build, and the option that defines it. */
#define CLSPEC_SWITCH "CLSPEC_NO_COPIES"
#define CLSPEC_SWITCH_OFF " -D" CLSPEC_SWITCH

CLSPEC_INTERNAL int clspec_holds_copies(const char *source, size_t length);

/* Returns 1 and the source with its copies, or 0 if nothing matched or it holds copies already. */
CLSPEC_INTERNAL int clspec_splice(const char *source, size_t length, clspec_buffer *out);
