/* Sizes on demand: whether a variant could help, and trying one. */

#define CLSPEC_ANY_NUMBER ((size_t)-1)

/* Why the attribute cannot be what the kernel lacks at this size, or NULL. */
static const char *clspec_why_incurable(const clspec_kernel *kernel, clspec_key key, cl_device_id device)
{
    if (clspec_required_size(kernel->handle, device))
        return "the kernel requires another size";
    if (!clspec_fits_device(device, key))
        return "that is more than the device, or max_size in clspec.toml, allows; use a smaller size";
    if (!clspec_fits_local_memory(kernel->handle, device))
        return "it needs more local memory than the device has";
    return NULL;
}

static int clspec_is_within_cap(const clspec_kernel *kernel, clspec_key key, cl_device_id device)
{
    return clspec_items(key) <= CLSPEC_DEFAULT_CAP && clspec_items(key) <= clspec_stated_limit(kernel->handle, device);
}

typedef struct {
    clspec_kernel *kernel;
    cl_device_id device;
    clspec_key key;              /* with CLSPEC_GUARDED for a variant of the guarded copy */
    const clspec_launch *launch; /* NULL to make the variant only */
    size_t allowance;            /* no variant is made once the program has made this many */
    const char *why;             /* it failed */
} clspec_demand;

static cl_int clspec_try_form(clspec_demand *demand, clspec_recipe *recipe, const clspec_form *form)
{
    clspec_route route;
    cl_int status;
    memset(&route, 0, sizeof route);
    route.key = demand->key;
    route.device = demand->device;
    route.handle = clspec_variant_kernel(demand->kernel, recipe, form, demand->device, demand->allowance, &demand->why);
    if (!route.handle)
        return CLSPEC_NO_ROUTE;
    status = demand->launch ? clspec_enqueue_on(demand->kernel, &route, demand->launch) : CL_SUCCESS;
    if (status == CL_SUCCESS) {
        clspec_keep_variant(demand->kernel, &route);
        return status;
    }
    clspec_next.ReleaseKernel(route.handle);
    demand->why = clspec_is_refusal(status) ? "the driver refuses it with the attribute too; use a smaller size"
                                            : "the launch has another error as well";
    return status;
}

/* Tries a variant for a range of sizes if `widely`, then one for the size alone. */
static cl_int clspec_try_variants(clspec_demand *demand, int widely)
{
    clspec_kernel *kernel = demand->kernel;
    clspec_recipe *recipe = clspec_recipe_for(kernel->program, demand->device);
    uintptr_t hopeless = clspec_load(&kernel->hopeless), items = (uintptr_t)clspec_items(demand->key);
    cl_int status = CLSPEC_NO_ROUTE;
    clspec_form form;
    demand->why = clspec_why_incurable(kernel, demand->key, demand->device);
    if (!demand->why && (demand->why = clspec_why_no_variants(kernel, recipe, demand->device)) == NULL) {
        demand->why = "the driver refused a size no larger even with the attribute; use a smaller size";
        if (hopeless && items >= hopeless)
            demand->allowance = 0;
        if (widely && clspec_range_form(demand->key, demand->device, &form))
            status = clspec_try_form(demand, recipe, &form);
        if (status == CLSPEC_NO_ROUTE || clspec_is_refusal(status)) {
            clspec_exact_form(demand->key, &form);
            status = clspec_try_form(demand, recipe, &form);
        }
    }
    clspec_drop_recipe(recipe);
    return status;
}

/* After the driver refused the launch, or the same one with whole groups. */
static cl_int clspec_demand_variant(clspec_demand *demand)
{
    clspec_kernel *kernel = demand->kernel;
    const clspec_launch *launch = demand->launch;
    cl_int status;
    if (clspec_is_within_cap(kernel, demand->key, demand->device)) {
        demand->why = clspec_why_incurable(kernel, demand->key, demand->device);
        return CLSPEC_NO_ROUTE;
    }
    if (clspec_settings.on_demand == CLSPEC_NEVER) {
        demand->why = "it has no copy for that size, and CLSPEC_ON_DEMAND is never; add the size to clspec.toml, or "
                      "record it with CLSPEC_RECORD for `clspec gen --profile`";
        return CLSPEC_NO_ROUTE;
    }
    status = clspec_try_variants(demand, 1);
    if (status == CL_INVALID_WORK_GROUP_SIZE && clspec_device_count(kernel->program) == 1 &&
        clspec_divides(launch->work_dim, launch->global, launch->local) && demand->allowance)
        clspec_store(&kernel->hopeless, clspec_items(demand->key));
    return status;
}

/* CLSPEC_ON_DEMAND=always. The launch may well run as it is, so sizes that follow the data soon stop building. */
CLSPEC_COLD cl_int clspec_demand_early(clspec_kernel *kernel, clspec_key key, const clspec_launch *launch)
{
    clspec_demand demand = {kernel, clspec_device_of(kernel->program, launch->queue), key, launch, CLSPEC_LIVE_VARIANTS,
                            NULL};
    return demand.device ? clspec_try_variants(&demand, 0) : CLSPEC_NO_ROUTE;
}

static int clspec_prepare_size(cl_kernel handle, cl_device_id device, unsigned work_dim, const size_t *local)
{
    clspec_demand demand = {clspec_find_kernel(handle), device, 0, NULL, CLSPEC_ANY_NUMBER, NULL};
    int always = clspec_settings.on_demand == CLSPEC_ALWAYS;
    clspec_route *route;
    if (!handle || !device || !local || work_dim < 1 || work_dim > 3 ||
        (demand.key = clspec_key_of(work_dim, local)) == 0)
        return CL_INVALID_VALUE;
    if (!demand.kernel || clspec_load(&demand.kernel->alone))
        return CL_SUCCESS; /* Its launches go straight to the driver. */
    if ((route = clspec_claim_copy(demand.kernel, demand.key)) != NULL) {
        clspec_store(&route->claimed, 0);
        return CL_SUCCESS;
    }
    if (clspec_required_size(handle, device) == demand.key ||
        (!always && clspec_items(demand.key) <= clspec_stated_limit(handle, device) &&
         !clspec_required_size(handle, device)) ||
        clspec_try_variants(&demand, !always) == CL_SUCCESS)
        return CL_SUCCESS;
    clspec_say("kernel '%s' cannot be prepared for local size %s: %s", demand.kernel->name.data,
               clspec_label_of(demand.key).text, demand.why);
    return CL_INVALID_WORK_GROUP_SIZE;
}
