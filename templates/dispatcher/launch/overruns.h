/* Tells whether a launch would certainly index past its kernel's __local memory. Only the original may run such a
   launch, so that a refusal stays one. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sizes.h"
#include "launch/arguments.h"
#include "launch/launch.h"
#include "program/registry.h"

#define CLSPEC_VERDICT_BITS 6

typedef struct {
    clspec_buffer accesses;                          /* as source/formula.h describes them */
    clspec_buffer sized;                             /* uint32_t: the __local arguments that they name */
    clspec_atomic fitting[1 << CLSPEC_VERDICT_BITS]; /* hashes of launches that were found not to overrun */
} clspec_overrun_limit;

/* The limit that holds for a kernel of this program, or NULL if there is none. */
CLSPEC_INTERNAL clspec_overrun_limit *clspec_open_overrun_limit(clspec_program *program, const char *kernel);

CLSPEC_INTERNAL void clspec_close_overrun_limit(clspec_overrun_limit *limit);

/* The line of an access that overruns at this local size, or 0. With no launch, or no arguments, only an overrun
   that needs none of their values counts. */
CLSPEC_HOT uint32_t clspec_overrun_line(clspec_overrun_limit *limit, clspec_key key, const clspec_arguments *arguments,
                                        const clspec_launch *launch);
