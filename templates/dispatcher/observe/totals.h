/* All that a process has seen of one kind of launch, in a space that does not grow with their number. The caller
   keeps threads apart. */

#pragma once

#include "base/buffer.h"
#include "launch/launch.h"
#include "observe/outcomes.h"
#include "observe/parameters.h"

#define CLSPEC_LISTED_RANGES 16

typedef struct {
    uint64_t launches, routes[CLSPEC_ENDINGS], rescued;
    cl_int error;
    uint64_t timed, nanoseconds;
    size_t lowest[3], highest[3];
    struct {
        size_t global[3];
        uint64_t launches;
    } ranges[CLSPEC_LISTED_RANGES];
    size_t range_count;
    int has_offset;
    clspec_buffer arguments; /* what each parameter was given */
} clspec_totals;

/* Returns whether the launch disproves something that held for all earlier ones: an argument or the range changed for
   the first time, or it took a new route. */
CLSPEC_INTERNAL int clspec_add_launch(clspec_totals *totals, const clspec_launch *launch, clspec_ending ending);

/* Appends the fields of a `totals` record. */
CLSPEC_INTERNAL void clspec_append_totals(clspec_buffer *json, const clspec_totals *totals,
                                          const clspec_parameter_kind *parameters);
