#include "launch/routes.h"

#include "base/atomic.h"
#include "base/hash.h"
#include "base/sizes.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "launch/arguments.h"
#include "launch/copies.h"
#include "launch/launch.h"
#include "launch/remap.h"
#include "program/registry.h"
#include "source/copies.h"
#include "variant/variants.h"

#define CLSPEC_EACH_ROUTE(route, list) \
    for ((route) = (clspec_route *)clspec_load(list); (route); (route) = (clspec_route *)clspec_load(&(route)->next))

static clspec_mutex clspec_routes_lock = CLSPEC_UNLOCKED;

int clspec_start_route(clspec_route *route, cl_kernel handle, const clspec_copy *copy, cl_uint declared)
{
    cl_uint count;
    memset(route, 0, sizeof *route);
    route->claimed = 1;
    route->handle = handle;
    route->copy = copy;
    route->kind = !copy                      ? CLSPEC_ROUTE_VARIANT
                  : clspec_is_tuned(copy)    ? CLSPEC_ROUTE_TUNED
                  : clspec_is_remapped(copy) ? CLSPEC_ROUTE_REMAPPED
                                             : CLSPEC_ROUTE_COPY;
    return handle && CLSPEC_ASK(count, GetKernelInfo, handle, CL_KERNEL_NUM_ARGS) &&
           count == declared + (cl_uint)clspec_is_remapped(copy);
}

clspec_route *clspec_add_route(clspec_atomic *list, const clspec_route *fresh)
{
    clspec_route *route = (clspec_route *)malloc(sizeof *route);
    if (!route) {
        clspec_next()->ReleaseKernel(fresh->handle);
        return NULL;
    }
    *route = *fresh;
    clspec_lock(&clspec_routes_lock);
    route->next = clspec_load(list);
    clspec_store(list, route);
    clspec_unlock(&clspec_routes_lock);
    return route;
}

void clspec_free_routes(clspec_atomic *list)
{
    for (clspec_route *route = (clspec_route *)clspec_load(list), *next; route; route = next) {
        next = (clspec_route *)clspec_load(&route->next);
        clspec_next()->ReleaseKernel(route->handle);
        free(route);
    }
}

CLSPEC_HOT clspec_route *clspec_claim_route(clspec_atomic *list)
{
    clspec_route *route;
    CLSPEC_EACH_ROUTE(route, list) {
        if (!clspec_swap(&route->claimed, 1))
            break;
    }
    return route;
}

CLSPEC_HOT void clspec_return_route(clspec_route *route)
{
    clspec_store(&route->claimed, 0);
}

CLSPEC_HOT cl_int clspec_launch_on(clspec_route *route, const clspec_arguments *arguments, clspec_launch *launch)
{
    cl_int status = clspec_sync_arguments(arguments, route->handle, &route->synced);
    if (status != CL_SUCCESS)
        return status;
    if (clspec_is_remapped(route->copy) && arguments->has_local_memory && !route->copy->remap.whole_groups)
        return CLSPEC_NO_ROUTE; /* Its work-items share that memory, whatever was proved of its text. */
    status = clspec_is_remapped(route->copy) ? clspec_enqueue_remapped(&route->remap, route->handle,
                                                                       &route->copy->remap, arguments->declared, launch)
                                             : clspec_enqueue(launch, route->handle, launch->global, launch->local);
    if (status == CL_SUCCESS) {
        launch->outcome.route = route->kind;
        launch->outcome.copy = route->copy;
    }
    return status;
}

CLSPEC_HOT void clspec_mark_used(clspec_demand_routes *routes, clspec_route *route)
{
    uintptr_t now = clspec_load(&routes->ticks) + 1; /* A lost tick only blurs the order of eviction. */
    clspec_store(&routes->ticks, now);
    clspec_store(&route->used, now);
}

CLSPEC_HOT clspec_route *clspec_claim_demand_route(clspec_demand_routes *routes, clspec_key key,
                                                   const clspec_program *program, cl_command_queue queue)
{
    uintptr_t tag = clspec_scatter(key);
    clspec_route *route;
    CLSPEC_EACH_ROUTE(route, &routes->first) {
        if (clspec_load(&route->tag) != tag || clspec_swap(&route->claimed, 1))
            continue;
        if (route->key == key &&
            (clspec_device_count(program) == 1 || route->device == clspec_device_of(program, queue))) {
            clspec_mark_used(routes, route);
            return route;
        }
        clspec_return_route(route);
    }
    return NULL;
}

void clspec_retire_route(clspec_route *route)
{
    route->key = 0;
    clspec_store(&route->used, 0);
}

void clspec_keep_demand_route(clspec_demand_routes *routes, const clspec_route *fresh)
{
    clspec_route *route, *oldest = NULL;
    size_t count = 0;
    CLSPEC_EACH_ROUTE(route, &routes->first) {
        count++;
        if (!clspec_load(&route->claimed) && (!oldest || clspec_load(&route->used) < clspec_load(&oldest->used)))
            oldest = route;
    }
    if (count >= CLSPEC_LIVE_VARIANTS && oldest && !clspec_swap(&oldest->claimed, 1)) {
        route = oldest;
        clspec_next()->ReleaseKernel(route->handle);
        route->handle = fresh->handle;
        route->synced = fresh->synced;
        route->copy = fresh->copy;
        route->kind = fresh->kind;
        route->refusal = fresh->refusal;
        route->key = fresh->key;
        route->device = fresh->device;
        route->remap = fresh->remap;
    } else if ((route = clspec_add_route(&routes->first, fresh)) == NULL) {
        return;
    }
    clspec_store(&route->tag, clspec_scatter(fresh->key));
    clspec_mark_used(routes, route);
    clspec_return_route(route);
}
