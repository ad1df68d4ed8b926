/* A route is a hidden kernel that launches are sent to: a copy, or a kernel of a variant. A thread claims a route for
   one launch. Threads that launch at the same moment get a route each, so none waits. */

#pragma once

#include "base/atomic.h"
#include "base/sizes.h"
#include "driver/opencl.h"
#include "launch/arguments.h"
#include "launch/launch.h"
#include "launch/remap.h"
#include "program/registry.h"
#include "source/copies.h"

/* Its claimant owns all but `next`, `tag` and `used`. */
typedef struct {
    clspec_atomic next, claimed;
    cl_kernel handle;
    uint64_t synced;         /* the clock of the original's arguments when they were last set on it */
    const clspec_copy *copy; /* NULL if it is the original in a variant */
    clspec_route_kind kind;
    /* Of a route that was made on demand: */
    cl_int refusal; /* of the original, or 0 */
    clspec_atomic tag, used;
    clspec_key key; /* with CLSPEC_UNEVEN if it serves ranges that the size does not divide */
    cl_device_id device;
    clspec_remap_state remap;
} clspec_route;

#define CLSPEC_UNEVEN ((clspec_key)1 << 60)

/* The routes that were made on demand for one kernel. */
typedef struct {
    clspec_atomic first, ticks;
} clspec_demand_routes;

/* Sets up a route, claimed, that is in no list yet. Returns 0 unless the hidden kernel has the right parameters. */
CLSPEC_INTERNAL int clspec_start_route(clspec_route *route, cl_kernel handle, const clspec_copy *copy,
                                       cl_uint declared);

/* Moves such a route into a list. When out of memory, its kernel is released and the result is NULL. */
CLSPEC_INTERNAL clspec_route *clspec_add_route(clspec_atomic *list, const clspec_route *fresh);

CLSPEC_INTERNAL void clspec_free_routes(clspec_atomic *list);

/* Claims a route of the list, or returns NULL if all are in use. */
CLSPEC_HOT clspec_route *clspec_claim_route(clspec_atomic *list);

CLSPEC_HOT void clspec_return_route(clspec_route *route);

/* Launches on a claimed route with the original's arguments, and notes the outcome. */
CLSPEC_HOT cl_int clspec_launch_on(clspec_route *route, const clspec_arguments *arguments, clspec_launch *launch);

/* Claims a route that has served this key on the queue's device, or returns NULL. */
CLSPEC_HOT clspec_route *clspec_claim_demand_route(clspec_demand_routes *routes, clspec_key key,
                                                   const clspec_program *program, cl_command_queue queue);

/* Gives up a claimed route that was made on demand, so that it serves nothing and is the next to be replaced. */
CLSPEC_INTERNAL void clspec_retire_route(clspec_route *route);

/* Moves in a route that is in no list, in place of the one that was used longest ago if there are enough. */
CLSPEC_INTERNAL void clspec_keep_demand_route(clspec_demand_routes *routes, const clspec_route *fresh);
