#include "launch/dispatch.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "driver/groups.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "launch/advice.h"
#include "launch/choose.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/overruns.h"
#include "launch/rescue.h"
#include "launch/routes.h"
#include "program/registry.h"
#include "source/members.h"

#define CLSPEC_BAD_GROUP 32 /* Below this, on a range of CLSPEC_LARGE_RANGE items, the log has a tip. */

/* A tuned copy that the driver refuses is given up, so that the launch takes the ordinary route. */
CLSPEC_HOT cl_int clspec_launch_copy(clspec_launch *launch)
{
    clspec_kernel *kernel = launch->kernel;
    clspec_held_copy *held;
    while ((held = clspec_choose_copy(launch)) != NULL) {
        clspec_route *route = clspec_claim_copy(kernel, held);
        cl_int status;
        if (!route)
            continue;
        status = clspec_launch_on(route, &kernel->arguments, launch);
        clspec_return_route(route);
        if (!clspec_is_refusal(status) || held >= kernel->copies.at + kernel->copies.tuned)
            return status;
        clspec_store(&held->is_unusable, 1);
    }
    return CLSPEC_NO_ROUTE;
}

/* A route that was only prepared may be one that the driver refuses. It is then given up, and the launch goes on as
   if there had been none. */
CLSPEC_HOT cl_int clspec_launch_demanded(clspec_launch *launch)
{
    clspec_kernel *kernel = launch->kernel;
    clspec_key key = launch->key | (launch->is_whole ? 0 : CLSPEC_UNEVEN);
    clspec_route *route = clspec_claim_demand_route(&kernel->demanded, key, kernel->program, launch->queue);
    cl_int status;
    if (!route)
        return launch->is_whole && clspec_settings()->on_demand == CLSPEC_ALWAYS &&
                       !clspec_plain_copy_for(&kernel->copies, launch->key)
                   ? clspec_launch_on_new_variant(launch)
                   : CLSPEC_NO_ROUTE;
    status = clspec_launch_on(route, &kernel->arguments, launch);
    if (status == CL_SUCCESS && route->refusal)
        launch->outcome.refusal = route->refusal;
    if (clspec_is_refusal(status)) {
        clspec_retire_route(route);
        status = CLSPEC_NO_ROUTE;
    }
    clspec_return_route(route);
    return status;
}

/* Tries the hidden kernels that may take the launch without the original being asked. */
CLSPEC_HOT cl_int clspec_launch_hidden(clspec_launch *launch)
{
    const clspec_kernel *kernel = launch->kernel;
    cl_int status, demanded;
    if (!(kernel->copies.count || clspec_load(&kernel->demanded.first) ||
          clspec_settings()->on_demand == CLSPEC_ALWAYS) ||
        clspec_why_original_only(kernel) ||
        clspec_overrun_line(kernel->overruns, launch->key, &kernel->arguments, launch))
        return CLSPEC_NO_ROUTE;
    status = clspec_launch_copy(launch);
    if (status == CL_SUCCESS || !launch->key || (status != CLSPEC_NO_ROUTE && !clspec_is_refusal(status)))
        return status;
    demanded = clspec_launch_demanded(launch);
    return demanded == CLSPEC_NO_ROUTE ? status : demanded;
}

/* Logs, once for each kernel, why a launch that the original took could have been faster. */
CLSPEC_COLD void clspec_log_speed_tip(const clspec_launch *launch)
{
    clspec_kernel *kernel = launch->kernel;
    const char *why = kernel->copies.count ? clspec_why_original_only(kernel) : NULL;
    size_t group = launch->key ? CLSPEC_DEFAULT_CAP : clspec_drivers_group(launch);
    int is_slow =
        group < CLSPEC_BAD_GROUP && clspec_range_items(launch->work_dim, launch->global) >= CLSPEC_LARGE_RANGE;
    if ((!why && !is_slow) || clspec_swap(&kernel->was_logged, 1) || clspec_is_skipped(kernel->name.data))
        return;
    if (why)
        clspec_log("kernel '%s' runs unspecialized: %s", kernel->name.data, why);
    else if (!clspec_required_size(kernel->handle, clspec_device_of(kernel->program, launch->queue)))
        clspec_log(
            "kernel '%s' has no local size, and for this driver its global size divides only into groups of %u, which "
            "are many times slower. Pass a local size; if no good one divides, " CLSPEC_HOW_TO_PAD ". For a kernel "
            "that does not use its group, a table made with `guard = true` under `[kernels.%s]` in clspec.toml does "
            "that with no edit",
            kernel->name.data, (unsigned)group, kernel->name.data);
}

CLSPEC_COLD cl_int clspec_handle_refusal(clspec_launch *launch, cl_int hidden)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    if (launch->kernel && launch->original_first && (hidden = clspec_launch_hidden(launch)) == CL_SUCCESS)
        return hidden;
    if (launch->kernel && (hidden == CLSPEC_NO_ROUTE || clspec_is_refusal(hidden)))
        return clspec_retry_refused(launch, hidden != CLSPEC_NO_ROUTE);
    if (!launch->kernel && launch->key && CLSPEC_FETCH(&name, GetKernelInfo, launch->handle, CL_KERNEL_FUNCTION_NAME))
        clspec_say_refused(name.data, launch->key, launch->outcome.refusal,
                           "it was created out of clspec's sight; start the program with `clspec run`");
    free(name.data);
    return launch->outcome.refusal;
}

CLSPEC_HOT int clspec_read_launch(clspec_launch *launch)
{
    launch->outcome.route = CLSPEC_ROUTE_ORIGINAL;
    launch->outcome.copy = NULL;
    launch->outcome.refusal = CL_SUCCESS;
    launch->kernel = clspec_find_kernel(launch->handle);
    launch->key = 0;
    if (launch->work_dim < 1 || launch->work_dim > 3 || !launch->global ||
        (launch->local && (launch->key = clspec_key_of(launch->work_dim, launch->local)) == 0))
        return 0;
    launch->is_whole = launch->local && clspec_divides(launch->work_dim, launch->global, launch->local);
    return 1;
}

CLSPEC_HOT cl_int clspec_dispatch(clspec_launch *launch)
{
    cl_int hidden = launch->kernel && !launch->original_first ? clspec_launch_hidden(launch) : CLSPEC_NO_ROUTE, status;
    if (hidden == CL_SUCCESS)
        return hidden;
    status = clspec_enqueue(launch, launch->handle, launch->global, launch->local);
    if (clspec_is_refusal(status)) {
        launch->outcome.refusal = status;
        return clspec_handle_refusal(launch, hidden);
    }
    if (clspec_is_logging() && status == CL_SUCCESS && launch->kernel && !launch->original_first)
        clspec_log_speed_tip(launch);
    return status;
}
