/* What is done for a size that the driver refuses, or may refuse. */

#pragma once

#include "driver/opencl.h"
#include "launch/launch.h"

/* Finds a route for a launch that the driver refused. Otherwise it tells the user why, and returns the refusal. */
CLSPEC_COLD cl_int clspec_retry_refused(clspec_launch *launch, int copy_was_refused);

/* For CLSPEC_ON_DEMAND=always: launches on a variant before the original is asked. */
CLSPEC_COLD cl_int clspec_launch_on_new_variant(clspec_launch *launch);

/* Serves clspec_prepare(). With no launch to try, it goes by the limits that the driver states. */
CLSPEC_INTERNAL int clspec_prepare_size(cl_kernel handle, cl_device_id device, unsigned work_dim, const size_t *local);
