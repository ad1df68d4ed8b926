/* Words for why a size cannot run, and what the user can do about it. */

#pragma once

#include "base/sizes.h"
#include "driver/opencl.h"

/* The text that ends a message about a refusal. */
typedef struct {
    char text[1024];
} clspec_cause;

#define CLSPEC_HOW_TO_PAD \
    "round the global size up, pass the true size as an argument, and let the extra items do nothing"

CLSPEC_INTERNAL void clspec_set_cause(clspec_cause *cause, const char *text);

/* Sets a cause that a copy for the size would remove, and tells how to get one. */
CLSPEC_INTERNAL void clspec_advise_copy(clspec_cause *cause, const char *why, const char *kernel, clspec_key key,
                                        int has_source);

/* Adds to a cause that a remapped copy would remove. */
CLSPEC_INTERNAL void clspec_advise_remapping(clspec_cause *cause);

/* Sets the cause for a launch that would index past its local memory at this line. */
CLSPEC_INTERNAL void clspec_advise_overrun(clspec_cause *cause, const char *kernel, uint32_t line);

CLSPEC_INTERNAL void clspec_say_refused(const char *kernel, clspec_key key, cl_int status, const char *why);
