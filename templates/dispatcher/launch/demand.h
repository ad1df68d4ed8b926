/* Routes on demand: variants with a size attribute, and remapping. */

#pragma once

#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "launch/advice.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "variant/forms.h"

#define CLSPEC_ANY_NUMBER ((size_t)-1)

/* The forms to try, as bits. */
#define CLSPEC_BY_RANGE (1u << CLSPEC_RANGE_FORM)
#define CLSPEC_BY_SIZE (1u << CLSPEC_EXACT_FORM)
#define CLSPEC_BY_REMAPPING (1u << CLSPEC_REMAP_FORM)

/* A size that needs a route. */
typedef struct {
    clspec_kernel *kernel;
    cl_device_id device;
    clspec_build *build; /* the program's, for that device; or NULL */
    clspec_key key;
    int is_whole;
    clspec_launch *launch; /* NULL to prepare the route only */
    size_t allowance;      /* no attribute is tried once the program has made this many variants */
    clspec_cause cause;    /* of the failure */
} clspec_demand;

CLSPEC_INTERNAL void clspec_start_demand(clspec_demand *demand, clspec_kernel *kernel, cl_device_id device,
                                         clspec_key key, clspec_launch *launch);

CLSPEC_INTERNAL void clspec_end_demand(clspec_demand *demand);

/* Whether a hidden kernel is stated to run a size, for when there is no launch to try. */
CLSPEC_INTERNAL int clspec_states_size(const clspec_kernel *kernel, cl_kernel hidden, cl_device_id device,
                                       clspec_key key);

/* Tries the program's own remapped copy, which needs no compiler. */
CLSPEC_INTERNAL cl_int clspec_try_held_remapping(clspec_demand *demand);

/* Tries the forms whose bits are in `kinds` until one serves. Its route is kept for later launches. */
CLSPEC_INTERNAL cl_int clspec_meet_demand(clspec_demand *demand, unsigned kinds);
