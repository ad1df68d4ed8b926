#include "launch/rescue.h"

#include "base/atomic.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "launch/advice.h"
#include "launch/arguments.h"
#include "launch/choose.h"
#include "launch/copies.h"
#include "launch/demand.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/limits.h"
#include "launch/overruns.h"
#include "launch/routes.h"
#include "program/registry.h"
#include "source/members.h"
#include "source/options.h"
#include "variant/variants.h"

static int clspec_runs_partial_groups(const clspec_demand *demand)
{
    return demand->build && clspec_any_options(demand->build, clspec_asks_for_partial_groups) &&
           clspec_has_partial_groups(demand->device);
}

/* A size that is only prepared may get its arguments later. */
static uint32_t clspec_demand_overruns(const clspec_demand *demand)
{
    const clspec_kernel *kernel = demand->kernel;
    return clspec_overrun_line(kernel->overruns, demand->key, demand->launch ? &kernel->arguments : NULL,
                               demand->launch);
}

/* Whether no route can help. The cause then says why. */
static int clspec_is_beyond_help(clspec_demand *demand)
{
    const clspec_kernel *kernel = demand->kernel;
    clspec_key required = clspec_required_size(kernel->handle, demand->device);
    clspec_cause *cause = &demand->cause;
    uint32_t overrun = clspec_demand_overruns(demand);
    uint64_t bytes[2];
    for (cl_uint i = 0; demand->launch && i < kernel->arguments.declared; i++)
        if (clspec_names_gone_object(&kernel->arguments.at[i])) {
            snprintf(cause->text, sizeof cause->text,
                     "the object in its argument %u has been released; keep it until the launch", (unsigned)i);
            return 1;
        }
    if (clspec_exceeds_local_memory(kernel->handle, demand->device, bytes))
        snprintf(cause->text, sizeof cause->text, "it needs more local memory than the device has: %lu bytes of %lu",
                 (unsigned long)bytes[0], (unsigned long)bytes[1]);
    else if (overrun)
        clspec_advise_overrun(cause, kernel->name.data, overrun);
    else if (!required)
        return 0;
    else if (required == CLSPEC_NOT_BUILT)
        clspec_set_cause(cause, "its program is not built for this device");
    else if (required != demand->key)
        snprintf(cause->text, sizeof cause->text, "the kernel requires another size, %s",
                 clspec_label_of(required).text);
    else if (!demand->is_whole)
        clspec_set_cause(cause, "it does not divide the global size; " CLSPEC_HOW_TO_PAD);
    else if (!clspec_passes_limit(&kernel->program->traits, demand->device, required, cause))
        clspec_set_cause(cause, "the kernel has the attribute for that size already; require a smaller size");
    return 1;
}

/* `copy_was_refused`: a kernel with the attribute for this size cannot run it either. */
static cl_int clspec_rescue(clspec_demand *demand, int copy_was_refused)
{
    const clspec_kernel *kernel = demand->kernel;
    uint64_t items = clspec_items(demand->key);
    cl_int status;
    if (clspec_is_beyond_help(demand))
        return CLSPEC_NO_ROUTE;
    if (!clspec_joint_config().has_table)
        clspec_log("with no table, nothing is known of whether '%s' overruns its local memory at %s", kernel->name.data,
                   clspec_label_of(demand->key).text);
    if (!demand->is_whole && clspec_try_held_remapping(demand) == CL_SUCCESS)
        return CL_SUCCESS;
    if (!demand->is_whole && !clspec_runs_partial_groups(demand))
        clspec_set_cause(&demand->cause, "it does not divide the global size; " CLSPEC_HOW_TO_PAD);
    else if (clspec_passes_limit(&kernel->program->traits, demand->device, demand->key, &demand->cause))
        clspec_log("'%s' at %s: %s", kernel->name.data, clspec_label_of(demand->key).text, demand->cause.text);
    else if (copy_was_refused && !(demand->build && demand->build->has_own_range))
        clspec_set_cause(&demand->cause,
                         "the driver refuses it with the attribute too; use a smaller size, or less local memory");
    else if (items <= CLSPEC_DEFAULT_CAP && items <= clspec_stated_limit(kernel->handle, demand->device))
        return CLSPEC_NO_ROUTE;
    else
        return clspec_meet_demand(demand, CLSPEC_BY_RANGE | CLSPEC_BY_SIZE | CLSPEC_BY_REMAPPING);
    if ((status = clspec_meet_demand(demand, CLSPEC_BY_REMAPPING)) != CL_SUCCESS)
        clspec_advise_remapping(&demand->cause);
    return status;
}

/* Some drivers refuse a kernel with a required size if the launch gives none, and others use that size. */
static cl_int clspec_retry_at_required_size(clspec_launch *launch, cl_device_id device, cl_int refusal)
{
    clspec_key required = clspec_required_size(launch->handle, device);
    size_t local[3];
    clspec_cause cause;
    int fits = 1;
    if (!required || required == CLSPEC_NOT_BUILT)
        return refusal;
    for (cl_uint i = 0; i < 3; i++) {
        local[i] = clspec_extent(required, (int)i);
        fits &= (i < launch->work_dim ? launch->global[i] : 1) % local[i] == 0;
    }
    if (clspec_is_skipped(launch->kernel->name.data))
        snprintf(cause.text, sizeof cause.text, "clspec.toml says to skip it; pass its required size, %s",
                 clspec_label_of(required).text);
    else if (!fits)
        snprintf(cause.text, sizeof cause.text,
                 "its required size, %s, does not divide the global size; " CLSPEC_HOW_TO_PAD,
                 clspec_label_of(required).text);
    else if (clspec_enqueue(launch, launch->handle, launch->global, local) == CL_SUCCESS)
        return CL_SUCCESS;
    else
        snprintf(cause.text, sizeof cause.text, "the driver does not run it at its required size, %s, either",
                 clspec_label_of(required).text);
    clspec_say_refused(launch->kernel->name.data, 0, refusal, cause.text);
    return refusal;
}

CLSPEC_COLD cl_int clspec_retry_refused(clspec_launch *launch, int copy_was_refused)
{
    clspec_kernel *kernel = launch->kernel;
    cl_device_id device = clspec_device_of(kernel->program, launch->queue);
    const char *why = clspec_why_original_only(kernel);
    cl_int refusal = launch->outcome.refusal, status = CLSPEC_NO_ROUTE;
    clspec_demand demand;
    if (!device || !launch->key)
        return device ? clspec_retry_at_required_size(launch, device, refusal) : refusal;
    clspec_start_demand(&demand, kernel, device, launch->key, launch);
    if (!why)
        status = clspec_rescue(&demand, copy_was_refused);
    if (status != CL_SUCCESS)
        clspec_say_refused(kernel->name.data, launch->key, refusal, why ? why : demand.cause.text);
    clspec_end_demand(&demand);
    return status == CL_SUCCESS ? status : refusal;
}

/* Builds the variant for exactly this size, though the original may run it. Sizes that follow the data would build
   without end, so a program gets only a few. */
static cl_int clspec_demand_exact(clspec_demand *demand)
{
    demand->allowance = demand->launch ? CLSPEC_LIVE_VARIANTS : CLSPEC_ANY_NUMBER;
    return clspec_is_beyond_help(demand) ||
                   clspec_passes_limit(&demand->kernel->program->traits, demand->device, demand->key, &demand->cause)
               ? CLSPEC_NO_ROUTE
               : clspec_meet_demand(demand, CLSPEC_BY_SIZE);
}

CLSPEC_COLD cl_int clspec_launch_on_new_variant(clspec_launch *launch)
{
    cl_device_id device = clspec_device_of(launch->kernel->program, launch->queue);
    clspec_demand demand;
    cl_int status;
    if (!device)
        return CLSPEC_NO_ROUTE;
    clspec_start_demand(&demand, launch->kernel, device, launch->key, launch);
    status = clspec_demand_exact(&demand);
    clspec_end_demand(&demand);
    return status;
}

static int clspec_original_takes(clspec_demand *demand)
{
    const clspec_kernel *kernel = demand->kernel;
    clspec_key required = clspec_required_size(kernel->handle, demand->device);
    size_t stated[16] = {0};
    if (required)
        return required == demand->key && clspec_states_size(kernel, kernel->handle, demand->device, required);
    if (CLSPEC_ASK(stated, GetDeviceInfo, demand->device, CL_DEVICE_MAX_WORK_ITEM_SIZES))
        for (int i = 0; i < 3; i++)
            if (clspec_extent(demand->key, i) > stated[i])
                return 0;
    return clspec_items(demand->key) <= clspec_stated_limit(kernel->handle, demand->device);
}

static int clspec_prepare_route(clspec_demand *demand)
{
    clspec_kernel *kernel = demand->kernel;
    const char *why = (const char *)clspec_load(&kernel->original_only);
    clspec_held_copy *held =
        why || clspec_demand_overruns(demand) ? NULL : clspec_plain_copy_for(&kernel->copies, demand->key);
    clspec_route *route = held ? clspec_claim_copy(kernel, held) : NULL;
    int is_ready = route && clspec_states_size(kernel, route->handle, demand->device, demand->key) &&
                   !clspec_passes_limit(&kernel->program->traits, demand->device, demand->key, &demand->cause);
    if (route)
        clspec_return_route(route);
    if (why) {
        clspec_set_cause(&demand->cause, why);
        return clspec_original_takes(demand) || kernel->program->traits.understates_limits;
    }
    return is_ready ||
           (!route && clspec_settings()->on_demand == CLSPEC_ALWAYS && clspec_demand_exact(demand) == CL_SUCCESS) ||
           clspec_original_takes(demand) || clspec_rescue(demand, route != NULL) == CL_SUCCESS;
}

int clspec_prepare_size(cl_kernel handle, cl_device_id device, unsigned work_dim, const size_t *local)
{
    clspec_key key = local && work_dim >= 1 && work_dim <= 3 ? clspec_key_of(work_dim, local) : 0;
    clspec_kernel *kernel = clspec_find_kernel(handle);
    clspec_demand demand;
    int is_ready;
    if (!handle || !device || !key)
        return CL_INVALID_VALUE;
    if (!kernel)
        return CL_SUCCESS; /* Its launches go straight to the driver. */
    clspec_start_demand(&demand, kernel, device, key, NULL);
    if ((is_ready = clspec_prepare_route(&demand)) == 0)
        clspec_say("kernel '%s' cannot be prepared for local size %s: %s", kernel->name.data, clspec_label_of(key).text,
                   demand.cause.text);
    clspec_end_demand(&demand);
    return is_ready ? CL_SUCCESS : CL_INVALID_WORK_GROUP_SIZE;
}
