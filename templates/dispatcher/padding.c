/* Launches on guarded copies, which run on a padded range and drop the extra items. */

#define CLSPEC_BAD_GROUP 32 /* Below this, on a range of CLSPEC_LARGE_RANGE items, the user is told. */

#define CLSPEC_HOW_TO_PAD                                                                                  \
    "round the global size up, pass the true size as an argument, and let the extra items do nothing. "    \
    "For a kernel that does not use its group, `guard = true` in clspec.toml does that with no edit"

typedef struct {
    clspec_launch launch;
    size_t global[3], local[3];
    uint64_t bounds[4];
} clspec_padded;

/* Fills in the rest from `padded->local`. Fails if an id would wrap around. */
static int clspec_pad(const clspec_launch *launch, clspec_padded *padded)
{
    cl_uint i;
    padded->launch = *launch;
    padded->launch.global = padded->global;
    padded->launch.local = padded->local;
    padded->launch.bounds = padded->bounds;
    padded->bounds[1] = padded->bounds[2] = 1;
    padded->bounds[3] = 0;
    for (i = 0; i < launch->work_dim; i++) {
        size_t size = launch->global[i], extra = (padded->local[i] - size % padded->local[i]) % padded->local[i];
        size_t room = (size_t)-1 - (launch->offset ? launch->offset[i] : 0);
        if (!size || size > room || extra > room - size)
            return 0;
        padded->global[i] = size + extra;
        padded->bounds[i] = size;
    }
    return 1;
}

/* A launch with no local size, at a size chosen here. */
static cl_int clspec_launch_padded(const clspec_kernel *kernel, const clspec_launch *launch)
{
    clspec_route *route = clspec_claim_copy(kernel, CLSPEC_GUARDED);
    clspec_padded padded;
    cl_int status = CLSPEC_NO_ROUTE;
    if (!route)
        return status;
    clspec_choose_local(launch, route->limit, padded.local);
    if (clspec_pad(launch, &padded))
        status = clspec_enqueue_on(kernel, route, &padded.launch);
    clspec_store(&route->claimed, 0);
    return status;
}

/* A launch whose local size does not divide, at that same size. Sets `why` if there is more to say than
   that the kernel has no guarded copy. */
static cl_int clspec_launch_padded_at(clspec_kernel *kernel, clspec_key key, const clspec_launch *launch,
                                      const char **why)
{
    clspec_padded padded;
    clspec_demand demand = {kernel, NULL, key | CLSPEC_GUARDED, &padded.launch, CLSPEC_ANY_NUMBER, NULL};
    clspec_route *route;
    cl_int status;
    memcpy(padded.local, launch->local, launch->work_dim * sizeof(size_t));
    if (!clspec_pad(launch, &padded))
        return CLSPEC_NO_ROUTE;
    if ((route = clspec_claim_copy(kernel, demand.key)) != NULL ||
        (route = clspec_claim_variant(kernel, demand.key, launch->queue)) != NULL)
        return clspec_travel(kernel, route, &padded.launch);
    status = clspec_travel(kernel, clspec_claim_copy(kernel, CLSPEC_GUARDED), &padded.launch);
    if (!clspec_is_refusal(status) || (demand.device = clspec_device_of(kernel->program, launch->queue)) == NULL)
        return status;
    status = clspec_demand_variant(&demand);
    *why = demand.why ? demand.why : *why;
    return status;
}

static int clspec_runs_partial_groups(const clspec_kernel *kernel, cl_device_id device)
{
    clspec_recipe *recipe = clspec_recipe_for(kernel->program, device);
    int allowed =
        recipe && clspec_any_options(recipe, clspec_asks_for_partial_groups) && clspec_has_partial_groups(device);
    clspec_drop_recipe(recipe);
    return allowed;
}

/* After the driver accepted a launch in groups of `group` items, which no guarded copy took. */
static void clspec_hint_at_padding(clspec_kernel *kernel, const clspec_launch *launch, size_t group)
{
    cl_device_id device;
    if (group >= CLSPEC_BAD_GROUP || clspec_range_items(launch->work_dim, launch->global) < CLSPEC_LARGE_RANGE ||
        clspec_load(&kernel->hinted) || clspec_swap(&kernel->hinted, 1) || clspec_is_skipped(kernel->name.data))
        return;
    device = clspec_device_of(kernel->program, launch->queue);
    if (!clspec_required_size(kernel->handle, device) && !clspec_runs_partial_groups(kernel, device))
        clspec_say("kernel '%s' has no local size, and for this driver its global size divides only into groups of "
                   "%u, which are many times slower. Pass a local size; if no good one divides, " CLSPEC_HOW_TO_PAD,
                   kernel->name.data, (unsigned)group);
}
