/* What the dispatcher knows about each of the application's kernels. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "driver/opencl.h"
#include "launch/arguments.h"
#include "launch/copies.h"
#include "launch/overruns.h"
#include "launch/routes.h"
#include "program/registry.h"

typedef struct clspec_kernel {
    cl_kernel handle;
    clspec_program *program;
    clspec_atomic original_only; /* why every launch must go to the original; or 0 */
    clspec_arguments arguments;
    clspec_held_copies copies;
    clspec_demand_routes demanded;
    clspec_overrun_limit *overruns; /* or NULL */

    /* Answers that are kept between launches. */
    clspec_atomic disjoint;     /* whether buffers overlap, below the `object_clock` at which that was worked out */
    clspec_atomic last_shape;   /* the hash of a range, and in its low bits the group that the driver would choose */
    clspec_atomic group_rule;   /* 1 more than the rule for padding, or 0 until that is asked */
    clspec_atomic refused_from; /* the fewest items at which a variant was refused too; or 0 */
    clspec_atomic was_logged;

    clspec_atomic references;
    clspec_atomic observed; /* a block of observe/'s, which is freed with the record */
    uintptr_t generation;   /* of the program, when the kernel was created */
    clspec_buffer name;
} clspec_kernel;

/* Without a record, a kernel runs as it always did. */
CLSPEC_HOT clspec_kernel *clspec_find_kernel(cl_kernel handle);

/* Drops the handle's record, if it has one. */
CLSPEC_INTERNAL void clspec_forget_kernel(cl_kernel handle);

/* Registers a kernel that the application is about to get. The handle may be NULL, and so may the result. */
CLSPEC_INTERNAL clspec_kernel *clspec_register_kernel(cl_program program_handle, cl_kernel handle);

/* Whether the program is still the one that the kernel was created from. */
CLSPEC_INTERNAL int clspec_is_current(const clspec_kernel *kernel);

/* Follows a call that failed to set an argument. AMD's driver then unsets it, and an unknown driver may. */
CLSPEC_COLD void clspec_note_failed_argument(clspec_kernel *kernel, cl_uint index);

/* The application has a way to change kernels that the dispatcher cannot follow. */
CLSPEC_INTERNAL void clspec_stop_redirecting(void);

/* Why launches must go to the original for now, or NULL. */
CLSPEC_HOT const char *clspec_why_original_only(const clspec_kernel *kernel);
