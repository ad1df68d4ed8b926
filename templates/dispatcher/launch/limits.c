#include "launch/limits.h"

#include "base/atomic.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "launch/advice.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/overruns.h"
#include "program/registry.h"
#include "source/members.h"

/* The largest group that is worth a variant. */
static uint64_t clspec_device_limit(const clspec_traits *traits, cl_device_id device)
{
    uint64_t limit = clspec_joint_config().max_size;
    size_t stated;
    if (CLSPEC_ASK(stated, GetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE) && stated < limit &&
        clspec_is_true_limit(traits, stated))
        return stated;
    return limit;
}

int clspec_passes_limit(const clspec_traits *traits, cl_device_id device, clspec_key key, clspec_cause *cause)
{
    uint64_t limit = clspec_device_limit(traits, device);
    size_t stated[16] = {0};
    if (clspec_items(key) > limit) {
        snprintf(cause->text, sizeof cause->text,
                 "that is more than the device, or max_size in the config, allows: %s is %lu work-items in a group; "
                 "use a smaller size",
                 limit < clspec_joint_config().max_size ? "the device's limit" : "max_size", (unsigned long)limit);
        return 1;
    }
    if (!CLSPEC_ASK(stated, GetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES))
        return 0;
    for (int i = 0; i < 3; i++)
        if (clspec_extent(key, i) > stated[i] && stated[i] != CLSPEC_DEFAULT_CAP) {
            snprintf(cause->text, sizeof cause->text,
                     "it has %u work-items in dimension %d, and the device's limits for each dimension are "
                     "%lux%lux%lu; use a size within them",
                     (unsigned)clspec_extent(key, i), i, (unsigned long)stated[0], (unsigned long)stated[1],
                     (unsigned long)stated[2]);
            return 1;
        }
    return 0;
}

clspec_obstacle clspec_variant_obstacle(const clspec_kernel *kernel, clspec_build *build, cl_device_id device)
{
    if (!build || build->kind == CLSPEC_COMPILE || !clspec_is_current(kernel))
        return CLSPEC_NO_SOURCE;
    if (build->is_key_only)
        return CLSPEC_NO_OBSTACLE; /* The cache may have some, and they passed these checks. */
    if (!build->complete)
        return CLSPEC_UNREAD_INPUTS;
    return clspec_has_variables(build, kernel->program->handle, device) ? CLSPEC_PROGRAM_VARIABLES : CLSPEC_NO_OBSTACLE;
}

/* The largest group that a copy or a variant could take. */
static uint64_t clspec_servable_limit(const clspec_kernel *kernel, cl_device_id device)
{
    uint64_t limit = 0, ceiling = clspec_device_limit(&kernel->program->traits, device);
    clspec_build *build = clspec_build_for(kernel->program, device);
    if (clspec_remapped_copy_for(&kernel->copies, 1) ||
        (clspec_settings()->on_demand != CLSPEC_NEVER && !clspec_variant_obstacle(kernel, build, device) &&
         !build->is_key_only))
        limit = ceiling;
    for (size_t i = kernel->copies.tuned; i < kernel->copies.plain; i++) {
        uint64_t items = clspec_items(kernel->copies.at[i].key);
        if (items > limit && items <= ceiling)
            limit = items;
    }
    clspec_drop_build(build);
    return !clspec_required_size(kernel->handle, device) && !clspec_load(&kernel->original_only) ? limit : 0;
}

int clspec_raises_limits(void)
{
    return clspec_settings()->raise_limits || clspec_joint_config().raise_kernel_limit;
}

size_t clspec_kernel_limit_to_report(const clspec_kernel *kernel, cl_device_id device, size_t stated)
{
    size_t limit = clspec_raises_limits()
                       ? (size_t)clspec_servable_limit(kernel, device ? device : clspec_device_at(kernel->program, 0))
                       : 0;
    while (limit > stated && clspec_overrun_line(kernel->overruns, clspec_key_of(1, &limit), NULL, NULL))
        limit /= 2;
    return limit > stated ? limit : stated;
}

size_t clspec_device_limit_to_report(cl_device_id device, size_t stated)
{
    clspec_traits traits;
    size_t limit;
    if (!clspec_raises_limits())
        return stated;
    clspec_read_traits(device, &traits);
    limit = (size_t)clspec_device_limit(&traits, device);
    return limit > stated ? limit : stated;
}
