#include "launch/choose.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/messages.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/functions.h"
#include "driver/groups.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "launch/assumptions.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/remap.h"
#include "launch/routes.h"
#include "program/registry.h"

size_t clspec_drivers_group(const clspec_launch *launch)
{
    const uintptr_t mask = 2 * CLSPEC_LARGEST_GROUP - 1;
    clspec_kernel *kernel = launch->kernel;
    uintptr_t shape = 0, last = clspec_load(&kernel->last_shape);
    if (!clspec_load(&kernel->group_rule)) {
        clspec_build *build = clspec_build_for(kernel->program, clspec_device_at(kernel->program, 0));
        clspec_store(&kernel->group_rule, 1 + clspec_padding_rule(build, &kernel->program->traits));
        clspec_drop_build(build);
    }
    for (cl_uint i = 0; i < launch->work_dim; i++)
        shape = clspec_scatter((uint64_t)launch->global[i] + (shape >> 7) + 1) & ~mask;
    if (!last || (last & ~mask) != shape) {
        last = shape | clspec_natural_group((clspec_group_rule)(clspec_load(&kernel->group_rule) - 1), launch->work_dim,
                                            launch->global);
        clspec_store(&kernel->last_shape, last);
    }
    return last & mask;
}

CLSPEC_HOT clspec_held_copy *clspec_choose_copy(const clspec_launch *launch)
{
    const clspec_held_copies *copies = &launch->kernel->copies;
    clspec_held_copy *held;
    for (size_t i = 0; i < copies->tuned; i++)
        if (!clspec_load(&copies->at[i].is_unusable) && clspec_meets_assumptions(&copies->at[i], launch))
            return &copies->at[i];
    if (launch->key)
        return launch->is_whole ? clspec_plain_copy_for(copies, launch->key) : NULL;
    held = clspec_remapped_copy_for(copies, 0);
    return held && clspec_needs_padding(clspec_drivers_group(launch)) ? held : NULL;
}

/* A copy counts only if, on every device, it requires the size that it should, and the original requires none. A
   tuned copy may assume the size that its original requires. */
static int clspec_check_copy(const clspec_kernel *kernel, const clspec_held_copy *held, clspec_route *route)
{
    clspec_key required = clspec_is_remapped(held->copy) ? clspec_key_from(held->copy->remap.group) : held->key;
    int checked = 0;
    for (size_t i = 0; i < clspec_device_count(kernel->program); i++) {
        cl_device_id device = clspec_device_at(kernel->program, i);
        clspec_key original = clspec_required_size(kernel->handle, device);
        if (original == CLSPEC_NOT_BUILT)
            continue;
        if ((original && (original != held->key || !clspec_is_tuned(held->copy))) ||
            clspec_required_size(route->handle, device) != required)
            return 0;
        if (clspec_is_remapped(held->copy) && !required)
            clspec_limit_groups(&route->remap, route->handle, device);
        checked = 1;
    }
    return checked;
}

int clspec_start_copy_route(const clspec_kernel *kernel, clspec_held_copy *held, clspec_route *route)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    cl_kernel handle = NULL;
    int usable;
    clspec_append_copy_name(&name, kernel->name.data, held->copy, held->key);
    if (!name.failed && clspec_is_current(kernel))
        handle = clspec_next()->CreateKernel(kernel->program->handle, name.data, NULL);
    usable = clspec_start_route(route, handle, held->copy, kernel->arguments.declared) &&
             clspec_check_copy(kernel, held, route);
    if (clspec_is_logging())
        clspec_log("'%s' %s its copy %s%s", kernel->name.data, usable ? "uses" : "cannot use",
                   *held->copy->suffix ? "" : "for ",
                   *held->copy->suffix ? clspec_text_of(&name) : clspec_label_of(held->key).text);
    if (!usable && handle)
        clspec_next()->ReleaseKernel(handle);
    if (!usable)
        clspec_store(&held->is_unusable, 1);
    free(name.data);
    return usable;
}

CLSPEC_COLD clspec_route *clspec_open_copy(const clspec_kernel *kernel, clspec_held_copy *held)
{
    clspec_route fresh,
        *route = clspec_start_copy_route(kernel, held, &fresh) ? clspec_add_route(&held->routes, &fresh) : NULL;
    if (!route)
        clspec_store(&held->is_unusable, 1);
    return route;
}

CLSPEC_HOT clspec_route *clspec_claim_copy(const clspec_kernel *kernel, clspec_held_copy *held)
{
    clspec_route *route = clspec_claim_route(&held->routes);
    return route ? route : clspec_open_copy(kernel, held);
}
