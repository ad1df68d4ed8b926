/* How a launch ended, in the words that captures, reports and the log share. */

#pragma once

#include "launch/launch.h"

/* The routes, in their order, and then the two ways of not running. */
typedef enum {
    CLSPEC_RAN_ORIGINAL = CLSPEC_ROUTE_ORIGINAL,
    CLSPEC_RAN_COPY = CLSPEC_ROUTE_COPY,
    CLSPEC_RAN_REMAPPED = CLSPEC_ROUTE_REMAPPED,
    CLSPEC_RAN_TUNED = CLSPEC_ROUTE_TUNED,
    CLSPEC_RAN_VARIANT = CLSPEC_ROUTE_VARIANT,
    CLSPEC_STAYED_REFUSED,
    CLSPEC_WAS_INVALID /* It failed for another cause than its size, and is not counted. */
} clspec_ending;

#define CLSPEC_ENDINGS ((size_t)CLSPEC_WAS_INVALID)

CLSPEC_INTERNAL clspec_ending clspec_ending_of(const clspec_launch *launch, cl_int status);

CLSPEC_INTERNAL const char *clspec_ending_name(clspec_ending ending);

/* A launch's sizes in three dimensions. `local` is all 1 if it gave none. */
typedef struct {
    size_t global[3], local[3], offset[3];
} clspec_extents;

CLSPEC_INTERNAL clspec_extents clspec_extents_of(const clspec_launch *launch);
