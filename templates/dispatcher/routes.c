/* Sends a launch to a hidden kernel: a copy, or the same kernel in a variant. */

/* Stands for a status when there was no hidden kernel to try. */
#define CLSPEC_NO_ROUTE 1

typedef struct {
    cl_command_queue queue;
    cl_uint work_dim, wait_count;
    const size_t *offset, *global, *local;
    const cl_event *waits;
    cl_event *event;
    const uint64_t *bounds; /* for a guarded copy: the ulong4 that holds the true global size */
} clspec_launch;

CLSPEC_HOT cl_int clspec_enqueue(const clspec_launch *launch, cl_kernel handle)
{
    return clspec_next.EnqueueNDRangeKernel(launch->queue, handle, launch->work_dim, launch->offset, launch->global,
                                            launch->local, launch->wait_count, launch->waits, launch->event);
}

CLSPEC_HOT int clspec_is_refusal(cl_int status)
{
    return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE || status == CL_OUT_OF_RESOURCES;
}

/* The caller has claimed the route. */
CLSPEC_HOT cl_int clspec_enqueue_on(const clspec_kernel *kernel, clspec_route *route, const clspec_launch *launch)
{
    cl_int status = clspec_bring_over(kernel, route);
    if (status == CL_SUCCESS && launch->bounds)
        status = clspec_next.SetKernelArg(route->handle, kernel->declared, 4 * sizeof(uint64_t), launch->bounds);
    return status == CL_SUCCESS ? clspec_enqueue(launch, route->handle) : status;
}

/* The same, and gives the route back. */
CLSPEC_HOT cl_int clspec_travel(const clspec_kernel *kernel, clspec_route *route, const clspec_launch *launch)
{
    cl_int status;
    if (!route)
        return CLSPEC_NO_ROUTE;
    status = clspec_enqueue_on(kernel, route, launch);
    clspec_store(&route->claimed, 0);
    return status;
}

#define CLSPEC_EACH_ROUTE(route, list)                                                                     \
    for (route = (clspec_route *)clspec_load(list); route; route = (clspec_route *)clspec_load(&route->next))

/* Adds a route, claimed, that takes over the handle. */
static clspec_route *clspec_add_route(clspec_atomic *list, cl_kernel handle)
{
    clspec_route *route = (clspec_route *)calloc(1, sizeof *route);
    if (!route) {
        clspec_next.ReleaseKernel(handle);
        return NULL;
    }
    route->handle = handle;
    route->claimed = 1;
    clspec_lock(&clspec_books);
    route->next = clspec_load(list);
    clspec_store(list, route);
    clspec_unlock(&clspec_books);
    return route;
}

/* A copy counts only if, on every device, it requires its size and its original requires none. Returns the
   smallest limit that the driver states for it, or 0 if it does not count. */
static size_t clspec_check_copy(const clspec_kernel *kernel, cl_kernel copy, clspec_key key)
{
    size_t limit = 0, i;
    for (i = 0; i < clspec_device_count(kernel->program); i++) {
        cl_device_id device = clspec_device_at(kernel->program, i);
        clspec_key original = clspec_required_size(kernel->handle, device);
        size_t stated;
        if (original == CLSPEC_NOT_BUILT)
            continue;
        if (original || clspec_required_size(copy, device) != (key & ~CLSPEC_GUARDED))
            return 0;
        stated = clspec_stated_limit(copy, device);
        if (!limit || stated < limit)
            limit = stated ? stated : 1;
    }
    return limit;
}

CLSPEC_COLD clspec_route *clspec_open_copy(const clspec_kernel *kernel, clspec_offer *offer)
{
    int current = kernel->generation == clspec_load(&kernel->program->generation);
    cl_kernel copy = current ? clspec_create_hidden(kernel, kernel->program->handle, offer->key) : NULL;
    size_t limit = copy ? clspec_check_copy(kernel, copy, offer->key) : 0;
    clspec_route *route;
    clspec_log("'%s' %s its %scopy for %s", kernel->name.data, limit ? "uses" : "cannot use",
               offer->key & CLSPEC_GUARDED ? "guarded " : "",
               offer->key == CLSPEC_GUARDED ? "any size" : clspec_label_of(offer->key).text);
    if (!limit) {
        if (copy)
            clspec_next.ReleaseKernel(copy);
        clspec_store(&offer->unusable, 1);
        return NULL;
    }
    if ((route = clspec_add_route(&offer->routes, copy)) != NULL)
        route->limit = limit;
    return route;
}

/* A claimed route to the copy with this key, or NULL. */
CLSPEC_HOT clspec_route *clspec_claim_copy(const clspec_kernel *kernel, clspec_key key)
{
    clspec_offer *offer = clspec_find_offer(kernel, key);
    clspec_route *route;
    if (!offer)
        return NULL;
    CLSPEC_EACH_ROUTE(route, &offer->routes) {
        if (!clspec_swap(&route->claimed, 1))
            return route;
    }
    return clspec_open_copy(kernel, offer);
}

CLSPEC_HOT void clspec_mark_used(clspec_kernel *kernel, clspec_route *route)
{
    uintptr_t now = clspec_load(&kernel->ticks) + 1; /* A lost tick only blurs the order of eviction. */
    clspec_store(&kernel->ticks, now);
    clspec_store(&route->used, now);
}

/* A claimed route to a variant that has served this key on the queue's device, or NULL. */
CLSPEC_HOT clspec_route *clspec_claim_variant(clspec_kernel *kernel, clspec_key key, cl_command_queue queue)
{
    uintptr_t tag = clspec_scatter(key);
    clspec_route *route;
    CLSPEC_EACH_ROUTE(route, &kernel->variant_routes) {
        if (clspec_load(&route->tag) != tag || clspec_swap(&route->claimed, 1))
            continue;
        if (route->key == key && (clspec_device_count(kernel->program) == 1 ||
                                  route->device == clspec_device_of(kernel->program, queue))) {
            clspec_mark_used(kernel, route);
            return route;
        }
        clspec_store(&route->claimed, 0);
    }
    return NULL;
}

/* A variant that was only prepared may be of a form that the driver refuses. Its route is then given up, so that
   the launch goes on as if there had been none. */
CLSPEC_HOT cl_int clspec_travel_to_variant(const clspec_kernel *kernel, clspec_route *route,
                                           const clspec_launch *launch)
{
    cl_int status = clspec_enqueue_on(kernel, route, launch);
    if (clspec_is_refusal(status) && clspec_divides(launch->work_dim, launch->global, launch->local)) {
        route->key = 0;
        clspec_store(&route->used, 0);
        status = CLSPEC_NO_ROUTE;
    }
    clspec_store(&route->claimed, 0);
    return status;
}

/* Takes over a variant's kernel, in place of the one that was used longest ago if there are enough. */
static void clspec_keep_variant(clspec_kernel *kernel, const clspec_route *found)
{
    clspec_route *route, *oldest = NULL;
    size_t count = 0;
    CLSPEC_EACH_ROUTE(route, &kernel->variant_routes) {
        count++;
        if (!clspec_load(&route->claimed) && (!oldest || clspec_load(&route->used) < clspec_load(&oldest->used)))
            oldest = route;
    }
    if (count >= CLSPEC_LIVE_VARIANTS && oldest && !clspec_swap(&oldest->claimed, 1)) {
        route = oldest;
        clspec_next.ReleaseKernel(route->handle);
        route->handle = found->handle;
    } else if ((route = clspec_add_route(&kernel->variant_routes, found->handle)) == NULL) {
        return;
    }
    route->synced = found->synced;
    route->key = found->key;
    route->device = found->device;
    clspec_store(&route->tag, clspec_scatter(found->key));
    clspec_mark_used(kernel, route);
    clspec_store(&route->claimed, 0);
}
