/* A launch goes to the copy for its size, else to the original, and if the driver refuses that, to a guarded
   copy or a variant. When all fail, the application gets the original's error. */

CLSPEC_COLD void clspec_say_refused(const char *name, clspec_key key, cl_int status, const char *why)
{
    clspec_say("kernel '%s' was refused at local size %s with error %d: %s", name, clspec_label_of(key).text,
               (int)status, why ? why : "that size needs no attribute, so the cause lies elsewhere");
}

/* `tried`: a kernel with the attribute has had this launch already. */
CLSPEC_COLD cl_int clspec_cure(clspec_kernel *kernel, clspec_key key, const clspec_launch *launch, int tried,
                               const char **why)
{
    clspec_demand demand = {kernel, clspec_device_of(kernel->program, launch->queue), key, launch, CLSPEC_ANY_NUMBER,
                            NULL};
    cl_int status;
    if ((*why = clspec_why_alone(kernel)) != NULL || !demand.device)
        return CLSPEC_NO_ROUTE;
    if (!clspec_divides(launch->work_dim, launch->global, launch->local)) {
        *why = clspec_why_incurable(kernel, key, demand.device);
        if (!*why && clspec_launch_padded_at(kernel, key, launch, why) == CL_SUCCESS) {
            if (clspec_device_count(kernel->program) == 1)
                clspec_store(&kernel->padded_size, clspec_scatter(key));
            return CL_SUCCESS;
        }
        if (*why)
            return CLSPEC_NO_ROUTE;
        *why = "it does not divide the global size; " CLSPEC_HOW_TO_PAD;
        if (!clspec_runs_partial_groups(kernel, demand.device))
            return CLSPEC_NO_ROUTE;
    }
    if (tried) {
        *why = "the driver refuses it with the attribute too; use a smaller size, or less local memory";
        return CLSPEC_NO_ROUTE;
    }
    status = clspec_demand_variant(&demand);
    *why = demand.why;
    return status;
}

/* The hidden kernel that takes this launch without the original being asked. */
CLSPEC_HOT cl_int clspec_launch_hidden(clspec_kernel *kernel, clspec_key key, const clspec_launch *launch, int *refused)
{
    int whole = clspec_divides(launch->work_dim, launch->global, launch->local);
    clspec_route *route = whole ? clspec_claim_copy(kernel, key) : NULL; /* A copy's size is folded. */
    const char *why = NULL;
    if (route)
        return clspec_travel(kernel, route, launch);
    if (!whole && clspec_load(&kernel->padded_size) == clspec_scatter(key)) {
        *refused = 1;
        return clspec_launch_padded_at(kernel, key, launch, &why);
    }
    if ((route = clspec_claim_variant(kernel, key, launch->queue)) != NULL) {
        *refused = clspec_settings.on_demand != CLSPEC_ALWAYS;
        return clspec_travel_to_variant(kernel, route, launch);
    }
    return whole && clspec_settings.on_demand == CLSPEC_ALWAYS ? clspec_demand_early(kernel, key, launch)
                                                               : CLSPEC_NO_ROUTE;
}

CLSPEC_HOT cl_int clspec_launch_sized(clspec_kernel *kernel, clspec_key key, const clspec_launch *launch, int *refused)
{
    int served =
        kernel->offer_count || clspec_load(&kernel->variant_routes) || clspec_settings.on_demand == CLSPEC_ALWAYS;
    const char *why = served ? clspec_why_alone(kernel) : NULL;
    cl_int hidden = served && !why ? clspec_launch_hidden(kernel, key, launch, refused) : CLSPEC_NO_ROUTE, status;
    if (hidden == CL_SUCCESS)
        return hidden;
    status = clspec_enqueue(launch, kernel->handle);
    *refused = clspec_is_refusal(status);
    if (why && status == CL_SUCCESS && !clspec_load(&kernel->explained) && !clspec_swap(&kernel->explained, 1) &&
        !clspec_is_skipped(kernel->name.data))
        clspec_say("kernel '%s' runs unspecialized: %s", kernel->name.data, why);
    if (!*refused || (hidden != CLSPEC_NO_ROUTE && !clspec_is_refusal(hidden)))
        return status;
    if (clspec_cure(kernel, key, launch, hidden != CLSPEC_NO_ROUTE, &why) == CL_SUCCESS)
        return CL_SUCCESS;
    clspec_say_refused(kernel->name.data, key, status, why);
    return status;
}

static cl_int clspec_launch_unsized(clspec_kernel *kernel, const clspec_launch *launch)
{
    size_t group = clspec_remembered_group(kernel, launch);
    cl_int status;
    if (clspec_needs_padding(group) && !clspec_why_alone(kernel) && clspec_launch_padded(kernel, launch) == CL_SUCCESS)
        return CL_SUCCESS;
    status = clspec_enqueue(launch, kernel->handle);
    if (status == CL_SUCCESS)
        clspec_hint_at_padding(kernel, launch, group);
    return status;
}

CLSPEC_COLD cl_int clspec_launch_unknown(cl_kernel handle, clspec_key key, const clspec_launch *launch, int *refused)
{
    cl_int status = clspec_enqueue(launch, handle);
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    *refused = clspec_is_refusal(status);
    if (*refused && key && CLSPEC_FETCH(&name, GetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME))
        clspec_say_refused(name.data, key, status,
                           "it was created out of clspec's sight; start the program with `clspec run`");
    free(name.data);
    return status;
}

CLSPEC_HOT cl_int clspec_on_EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint work_dim,
                                                 const size_t *offset, const size_t *global, const size_t *local,
                                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    clspec_launch launch = {queue, work_dim, wait_count, offset, global, local, waits, event, NULL};
    clspec_kernel *kernel = clspec_find_kernel(handle);
    int refused = 0;
    clspec_key key;
    cl_int status;
    if (work_dim < 1 || work_dim > 3 || !global)
        return clspec_enqueue(&launch, handle);
    key = local ? clspec_key_of(work_dim, local) : 0;
    if (kernel && key)
        status = clspec_launch_sized(kernel, key, &launch, &refused);
    else if (kernel && !local)
        status = clspec_launch_unsized(kernel, &launch);
    else
        status = clspec_launch_unknown(handle, key, &launch, &refused);
    if (clspec_settings.record.size)
        clspec_record_launch(handle, &launch, status == CL_SUCCESS, refused);
    return status;
}

static cl_int clspec_on_EnqueueTask(cl_command_queue queue, cl_kernel handle, cl_uint wait_count, const cl_event *waits,
                                    cl_event *event)
{
    static const size_t one = 1;
    clspec_launch launch = {queue, 1, wait_count, NULL, &one, &one, waits, event, NULL};
    cl_int status = clspec_next.EnqueueTask(queue, handle, wait_count, waits, event);
    if (clspec_settings.record.size)
        clspec_record_launch(handle, &launch, status == CL_SUCCESS, clspec_is_refusal(status));
    return status;
}
