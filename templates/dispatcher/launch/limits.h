/* The largest groups that a device can run, and the queries that report them. */

#pragma once

#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/traits.h"
#include "launch/advice.h"
#include "launch/kernels.h"

/* Whether the size passes a limit that no attribute lifts. The cause then names it. */
CLSPEC_INTERNAL int clspec_passes_limit(const clspec_traits *traits, cl_device_id device, clspec_key key,
                                        clspec_cause *cause);

typedef enum { CLSPEC_NO_OBSTACLE, CLSPEC_NO_SOURCE, CLSPEC_UNREAD_INPUTS, CLSPEC_PROGRAM_VARIABLES } clspec_obstacle;

/* What keeps the kernel from having variants. The build, which may be NULL, is its program's for the device. */
CLSPEC_INTERNAL clspec_obstacle clspec_variant_obstacle(const clspec_kernel *kernel, clspec_build *build,
                                                        cl_device_id device);

/* Whether the user has asked for it. It changes the sizes that a working program picks. */
CLSPEC_INTERNAL int clspec_raises_limits(void);

/* The answer to CL_KERNEL_WORK_GROUP_SIZE, given the driver's. The device may be NULL. */
CLSPEC_INTERNAL size_t clspec_kernel_limit_to_report(const clspec_kernel *kernel, cl_device_id device, size_t stated);

/* The answer to CL_DEVICE_MAX_WORK_GROUP_SIZE, given the driver's. */
CLSPEC_INTERNAL size_t clspec_device_limit_to_report(cl_device_id device, size_t stated);
