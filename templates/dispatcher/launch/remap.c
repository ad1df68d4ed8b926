#include "launch/remap.h"

#include "base/sizes.h"
#include "driver/functions.h"
#include "driver/groups.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "launch/launch.h"
#include "source/copies.h"

void clspec_limit_groups(clspec_remap_state *state, cl_kernel handle, cl_device_id device)
{
    size_t stated[16] = {0};
    if (!CLSPEC_ASK(stated, GetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES))
        stated[0] = stated[1] = stated[2] = CLSPEC_DEFAULT_CAP;
    stated[3] = clspec_stated_limit(handle, device);
    for (int i = 0; i < 4; i++)
        if (!state->limits[i] || stated[i] < state->limits[i])
            state->limits[i] = stated[i] ? stated[i] : 1;
}

/* The application's own size is kept if it can run. */
static void clspec_choose_remapped_group(const clspec_launch *launch, const size_t limits[4], size_t group[3])
{
    int fits = launch->key && clspec_items(launch->key) <= limits[3];
    for (int i = 0; i < 3; i++) {
        group[i] = clspec_extent(launch->key, i);
        fits &= group[i] <= limits[i];
    }
    if (!fits)
        clspec_choose_group(launch->work_dim, launch->global, limits, group);
}

/* Fails if the range is empty, which is for the driver to judge, or if an id would wrap around. */
CLSPEC_HOT int clspec_pad_range(const clspec_launch *launch, const clspec_remap *remap, const size_t group[3],
                                size_t global[3])
{
    for (cl_uint i = 0; i < launch->work_dim && i < 3; i++) {
        size_t size = launch->global[i], tile = group[i] * remap->coarsening[i];
        size_t room = (size_t)-1 - (launch->offset ? launch->offset[i] : 0);
        if (!size || size > room || tile > room - size)
            return 0;
        global[i] = ((size - 1) / tile + 1) * group[i];
    }
    return 1;
}

CLSPEC_HOT cl_int clspec_pass_sizes(clspec_remap_state *state, cl_kernel handle, cl_uint index,
                                    const clspec_launch *launch)
{
    uint64_t changed = 0;
    cl_int status;
    for (cl_uint i = 0; i < 3; i++) {
        uint64_t global = i < launch->work_dim ? launch->global[i] : 1;
        uint64_t local = i < launch->work_dim && launch->local ? launch->local[i] : 1;
        changed |= (state->sizes[i] ^ global) | (state->sizes[4 + i] ^ local);
        state->sizes[i] = global;
        state->sizes[4 + i] = local;
    }
    status = changed ? clspec_next()->SetKernelArg(handle, index, sizeof state->sizes, state->sizes) : CL_SUCCESS;
    if (status != CL_SUCCESS)
        state->sizes[0] = 0;
    return status;
}

/* A driver may refuse a group that it has stated to be possible, so smaller ones are tried. */
static cl_int clspec_enqueue_in_any_group(clspec_remap_state *state, cl_kernel handle, const clspec_remap *remap,
                                          const clspec_launch *launch)
{
    size_t group[3], global[3], stated = state->limits[3];
    cl_int status;
    do {
        clspec_choose_remapped_group(launch, state->limits, group);
        status = clspec_pad_range(launch, remap, group, global) ? clspec_enqueue(launch, handle, global, group)
                                                                : CLSPEC_NO_ROUTE;
    } while (clspec_is_refusal(status) && (state->limits[3] = group[0] * group[1] * group[2] / 2) != 0);
    if (status != CL_SUCCESS)
        state->limits[3] = stated;
    return status;
}

static CLSPEC_FAST cl_int clspec_enqueue_new_range(clspec_remap_state *state, cl_kernel handle,
                                                   const clspec_remap *remap, cl_uint declared,
                                                   const clspec_launch *launch)
{
    cl_int status = clspec_pass_sizes(state, handle, declared, launch);
    state->work_dim = 0;
    if (status != CL_SUCCESS || !state->sizes[0] || !state->sizes[1] || !state->sizes[2])
        return CLSPEC_NO_ROUTE;
    if (!remap->group[0])
        return clspec_enqueue_in_any_group(state, handle, remap, launch);
    for (int i = 0; i < 3; i++)
        state->group[i] = remap->group[i];
    if (!clspec_pad_range(launch, remap, state->group, state->range))
        return CLSPEC_NO_ROUTE;
    state->work_dim = launch->offset ? 0 : launch->work_dim;
    state->key = launch->key;
    return clspec_enqueue(launch, handle, state->range, state->group);
}

CLSPEC_HOT cl_int clspec_enqueue_remapped(clspec_remap_state *state, cl_kernel handle, const clspec_remap *remap,
                                          cl_uint declared, const clspec_launch *launch)
{
    const size_t *global = launch->global;
    cl_uint work_dim = launch->work_dim;
    return work_dim == state->work_dim && launch->key == state->key && !launch->offset &&
                   global[0] == state->sizes[0] && (work_dim < 2 || global[1] == state->sizes[1]) &&
                   (work_dim < 3 || global[2] == state->sizes[2])
               ? clspec_enqueue(launch, handle, state->range, state->group)
               : clspec_enqueue_new_range(state, handle, remap, declared, launch);
}
