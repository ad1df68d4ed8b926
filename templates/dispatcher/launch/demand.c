#include "launch/demand.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "launch/advice.h"
#include "launch/choose.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/limits.h"
#include "launch/remap.h"
#include "launch/routes.h"
#include "program/registry.h"
#include "source/copies.h"
#include "source/members.h"
#include "source/splice.h"
#include "variant/forms.h"
#include "variant/variants.h"

void clspec_start_demand(clspec_demand *demand, clspec_kernel *kernel, cl_device_id device, clspec_key key,
                         clspec_launch *launch)
{
    demand->kernel = kernel;
    demand->device = device;
    demand->build = clspec_build_for(kernel->program, device);
    demand->key = key;
    demand->is_whole = !launch || launch->is_whole;
    demand->launch = launch;
    demand->allowance = CLSPEC_ANY_NUMBER;
    clspec_set_cause(&demand->cause, "that size needs no attribute, so the cause lies elsewhere");
}

void clspec_end_demand(clspec_demand *demand)
{
    clspec_drop_build(demand->build);
}

int clspec_states_size(const clspec_kernel *kernel, cl_kernel hidden, cl_device_id device, clspec_key key)
{
    return kernel->program->traits.understates_limits || clspec_items(key) <= clspec_stated_limit(hidden, device);
}

/* Launches on a route that is in no list. Keeps it if that works, and releases its kernel otherwise. */
static cl_int clspec_try_route(clspec_demand *demand, clspec_route *route)
{
    clspec_kernel *kernel = demand->kernel;
    cl_int status = CL_SUCCESS;
    route->key = demand->key | (demand->is_whole ? 0 : CLSPEC_UNEVEN);
    route->device = demand->device;
    route->refusal = demand->launch                                  ? demand->launch->outcome.refusal
                     : clspec_settings()->on_demand == CLSPEC_ALWAYS ? CL_SUCCESS
                                                                     : CL_INVALID_WORK_GROUP_SIZE;
    if (demand->launch)
        status = clspec_launch_on(route, &kernel->arguments, demand->launch);
    else if (!clspec_is_remapped(route->copy) &&
             !clspec_states_size(kernel, route->handle, demand->device, demand->key))
        status = CL_INVALID_WORK_GROUP_SIZE;
    if (status == CL_SUCCESS)
        clspec_keep_demand_route(&kernel->demanded, route);
    else
        clspec_next()->ReleaseKernel(route->handle);
    return status;
}

static void clspec_blame(clspec_demand *demand, const char *why, int has_source)
{
    clspec_advise_copy(&demand->cause, why, demand->kernel->name.data, demand->key, has_source);
}

#define CLSPEC_SOURCE_UNSEEN "clspec did not see its program built from source"

/* Whether a variant may be built at all. If not, and `explains`, the cause says why. */
static int clspec_may_build(clspec_demand *demand, int explains)
{
    static const char *const obstacles[] = {
        NULL, CLSPEC_SOURCE_UNSEEN,
        "a file that its program includes was not found, or an option was not understood, so a variant could differ",
        "its program has variables that a variant would not share"};
    const char *why = clspec_settings()->on_demand == CLSPEC_NEVER && demand->launch
                          ? "it has no copy for that size, and CLSPEC_ON_DEMAND is never"
                          : obstacles[clspec_variant_obstacle(demand->kernel, demand->build, demand->device)];
    if (why && explains)
        clspec_blame(demand, why, demand->build && !demand->build->is_key_only);
    return !why;
}

static clspec_variant_request clspec_request_for(const clspec_demand *demand, const clspec_form *form)
{
    clspec_variant_request request;
    request.build = demand->build;
    request.context = demand->kernel->program->context;
    request.device = demand->device;
    request.form = form;
    request.kernel = demand->kernel->name.data;
    request.allowance = form->kind == CLSPEC_REMAP_FORM ? CLSPEC_ANY_NUMBER : demand->allowance;
    return request;
}

/* Tries the copy in a variant, or with no copy the kernel itself. */
static cl_int clspec_try_variant(clspec_demand *demand, const clspec_form *form, const clspec_copy *copy,
                                 clspec_variant_state *state)
{
    clspec_variant_request request = clspec_request_for(demand, form);
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    clspec_route route;
    cl_kernel handle = NULL;
    clspec_append_copy_name(&name, request.kernel, copy, 0);
    request.kernel = name.data;
    *state = CLSPEC_VARIANT_NOT_TRIED;
    if (!name.failed)
        handle = clspec_create_from_variant(&demand->kernel->program->variants, &request, state);
    free(name.data);
    if (clspec_start_route(&route, handle, copy, demand->kernel->arguments.declared) &&
        clspec_required_size(handle, demand->device) == form->required) {
        if (copy)
            clspec_limit_groups(&route.remap, handle, demand->device);
        return clspec_try_route(demand, &route);
    }
    if (handle)
        clspec_next()->ReleaseKernel(handle);
    return CLSPEC_NO_ROUTE;
}

static cl_int clspec_try_attribute(clspec_demand *demand, const clspec_form *form)
{
    clspec_variant_state state;
    cl_int status = clspec_try_variant(demand, form, NULL, &state);
    if (clspec_is_refusal(status))
        clspec_set_cause(&demand->cause, "the driver refuses it with the attribute too; use a smaller size");
    else if (status != CLSPEC_NO_ROUTE)
        clspec_set_cause(&demand->cause, "the launch has another error as well");
    else if (state == CLSPEC_VARIANT_NOT_TRIED)
        clspec_set_cause(&demand->cause,
                         "the driver refused a size no larger even with the attribute; use a smaller size");
    else if (state == CLSPEC_VARIANT_BROKEN)
        clspec_set_cause(&demand->cause, "its variant does not build; CLSPEC_LOG=1 shows the compiler's messages");
    else if (state == CLSPEC_VARIANT_STALE)
        clspec_set_cause(&demand->cause, "a file that its program includes, or the way to it, has changed since the "
                                         "program was built; build it again");
    else
        clspec_blame(demand, state == CLSPEC_VARIANT_MADE ? "the attribute did not reach it" : CLSPEC_SOURCE_UNSEEN,
                     state == CLSPEC_VARIANT_MADE);
    if (status == CL_INVALID_WORK_GROUP_SIZE && form->required && demand->launch && demand->is_whole &&
        demand->allowance && clspec_device_count(demand->kernel->program) == 1)
        clspec_store(&demand->kernel->refused_from, clspec_items(demand->key));
    return status;
}

cl_int clspec_try_held_remapping(clspec_demand *demand)
{
    clspec_held_copy *held = clspec_remapped_copy_for(&demand->kernel->copies, demand->is_whole);
    clspec_route route;
    return held && clspec_start_copy_route(demand->kernel, held, &route) ? clspec_try_route(demand, &route)
                                                                         : CLSPEC_NO_ROUTE;
}

/* Only a kernel that a table lists as remappable is worth a build. */
static cl_int clspec_try_remapping(clspec_demand *demand, const clspec_form *form)
{
    const clspec_build *build = demand->build;
    cl_int status = clspec_try_held_remapping(demand);
    const clspec_member *member;
    clspec_variant_state state;
    if (status != CLSPEC_NO_ROUTE || !build || !(build->may_hold_copies || build->is_key_only) ||
        strstr(clspec_text_of(&build->switches), CLSPEC_SWITCH_OFF))
        return status;
    CLSPEC_EACH_MEMBER(member) {
        size_t count;
        const clspec_copy *rows = clspec_rows_for(member, demand->kernel->name.data, &count);
        for (size_t i = 0; i < count && status == CLSPEC_NO_ROUTE; i++)
            if (!clspec_is_tuned(&rows[i]) && (demand->is_whole || !rows[i].remap.reads_group) &&
                clspec_may_build(demand, 0))
                status = clspec_try_variant(demand, form, &rows[i], &state);
    }
    return status;
}

/* Puts the forms in the order to try them: that of their kinds, but last those that failed in an earlier process. */
static int clspec_order_forms(const clspec_demand *demand, unsigned kinds, clspec_form forms[CLSPEC_FORM_COUNT])
{
    clspec_form deferred[CLSPEC_FORM_COUNT];
    int count = 0, deferred_count = 0;
    for (int kind = 0; kind < CLSPEC_FORM_COUNT; kind++) {
        clspec_variant_request request;
        if (!(kinds >> kind & 1) || !clspec_make_form((clspec_form_kind)kind, demand->key,
                                                      &demand->kernel->program->traits, demand->device, &forms[count]))
            continue;
        request = clspec_request_for(demand, &forms[count]);
        if (kind != CLSPEC_REMAP_FORM && clspec_variant_failed_before(&request))
            deferred[deferred_count++] = forms[count];
        else
            count++;
    }
    memcpy(forms + count, deferred, (size_t)deferred_count * sizeof *forms);
    return count + deferred_count;
}

cl_int clspec_meet_demand(clspec_demand *demand, unsigned kinds)
{
    uintptr_t refused_from = clspec_load(&demand->kernel->refused_from);
    clspec_form forms[CLSPEC_FORM_COUNT];
    cl_int status = CLSPEC_NO_ROUTE;
    int count, tried = 0;
    if (kinds & ~CLSPEC_BY_REMAPPING && !clspec_may_build(demand, 1))
        kinds &= CLSPEC_BY_REMAPPING;
    if (refused_from && clspec_items(demand->key) >= refused_from)
        demand->allowance = 0;
    count = clspec_order_forms(demand, kinds, forms);
    for (; tried < count && (status == CLSPEC_NO_ROUTE || clspec_is_refusal(status)); tried++)
        status = forms[tried].kind == CLSPEC_REMAP_FORM ? clspec_try_remapping(demand, &forms[tried])
                                                        : clspec_try_attribute(demand, &forms[tried]);
    for (int i = 0; status == CL_SUCCESS && i < tried - 1; i++)
        if (forms[i].kind != CLSPEC_REMAP_FORM) {
            clspec_variant_request request = clspec_request_for(demand, &forms[i]);
            clspec_note_failed_variant(&request);
        }
    return status;
}
