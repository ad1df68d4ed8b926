/* Launches a remapped copy: on a range and groups of its own, with the application's sizes as its last argument. */

#pragma once

#include "base/sizes.h"
#include "driver/opencl.h"
#include "launch/launch.h"
#include "source/copies.h"

/* What a hidden kernel that is remapped keeps between launches. */
typedef struct {
    size_t limits[4];  /* on its groups: the items in each dimension, then in all */
    uint64_t sizes[8]; /* its last argument, as it was last set */
    /* The last launch, if it had no offset and ran in the copy's own group; else `work_dim` is 0: */
    cl_uint work_dim;
    clspec_key key;
    size_t range[3], group[3]; /* what the driver got */
} clspec_remap_state;

/* Lowers the limits, where 0 stands for none yet, to what the kernel can run on the device. */
CLSPEC_INTERNAL void clspec_limit_groups(clspec_remap_state *state, cl_kernel handle, cl_device_id device);

/* The copy's other arguments, which number `declared`, are set. */
CLSPEC_HOT cl_int clspec_enqueue_remapped(clspec_remap_state *state, cl_kernel handle, const clspec_remap *remap,
                                          cl_uint declared, const clspec_launch *launch);
