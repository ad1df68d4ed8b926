/* Queries answer as they would without the dispatcher: no copies, no switches, the application's own source. */

static cl_int clspec_answer(const void *answer, size_t answer_size, size_t size, void *value, size_t *size_ret)
{
    if (value && size < answer_size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, answer, answer_size);
    if (size_ret)
        *size_ret = answer_size;
    return CL_SUCCESS;
}

static cl_int clspec_answer_text(const char *text, size_t size, void *value, size_t *size_ret)
{
    return clspec_answer(text, strlen(text) + 1, size, value, size_ret);
}

static cl_int clspec_answer_kernels(cl_program handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    clspec_buffer names = CLSPEC_EMPTY_BUFFER;
    size_t count = clspec_visible_kernels(handle, &names);
    cl_int status = !count                           ? clspec_next.GetProgramInfo(handle, what, size, value, size_ret)
                    : what == CL_PROGRAM_NUM_KERNELS ? clspec_answer(&count, sizeof count, size, value, size_ret)
                                                     : clspec_answer_text(names.data, size, value, size_ret);
    free(names.data);
    return status;
}

static cl_int clspec_on_GetProgramInfo(cl_program handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    clspec_program *program = clspec_find_counted_program(handle);
    cl_int status;
    if (what == CL_PROGRAM_NUM_KERNELS || what == CL_PROGRAM_KERNEL_NAMES)
        return clspec_answer_kernels(handle, what, size, value, size_ret);
    if (what == CL_PROGRAM_SOURCE && program && program->splicer)
        return clspec_answer_text(program->source.data, size, value, size_ret);
    status = clspec_next.GetProgramInfo(handle, what, size, value, size_ret);
    if (what == CL_PROGRAM_BINARIES && program && value && status == CL_SUCCESS)
        clspec_remember_binaries(program, (unsigned char *const *)value);
    return status;
}

static cl_int clspec_on_GetProgramBuildInfo(cl_program handle, cl_device_id device, cl_uint what, size_t size,
                                            void *value, size_t *size_ret)
{
    clspec_program *program = what == CL_PROGRAM_BUILD_OPTIONS ? clspec_find_counted_program(handle) : NULL;
    clspec_recipe *recipe = program && program->source.size ? clspec_recipe_for(program, device) : NULL;
    size_t given;
    cl_int status = recipe && recipe->switches.size &&
                            clspec_next.GetProgramBuildInfo(handle, device, what, 0, NULL, &given) == CL_SUCCESS
                        ? clspec_answer_text(recipe->options.data, size, value, size_ret)
                        : clspec_next.GetProgramBuildInfo(handle, device, what, size, value, size_ret);
    clspec_drop_recipe(recipe);
    return status;
}

/* The largest group that a copy or a variant could take. */
static uint64_t clspec_servable_limit(const clspec_kernel *kernel, cl_device_id device)
{
    uint64_t limit = 0, ceiling = clspec_device_limit(device);
    clspec_recipe *recipe = clspec_recipe_for(kernel->program, device);
    size_t i;
    if (clspec_settings.on_demand != CLSPEC_NEVER && !clspec_why_no_variants(kernel, recipe, device) &&
        !recipe->only_key)
        limit = ceiling;
    for (i = 0; i < kernel->offer_count; i++) {
        uint64_t items = clspec_items(kernel->offers[i].key);
        if (items > limit && items <= ceiling)
            limit = items;
    }
    clspec_drop_recipe(recipe);
    return !clspec_required_size(kernel->handle, device) && !clspec_load(&kernel->alone) ? limit : 0;
}

static cl_int clspec_on_GetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_uint what, size_t size,
                                               void *value, size_t *size_ret)
{
    cl_int status = clspec_next.GetKernelWorkGroupInfo(handle, device, what, size, value, size_ret);
    const clspec_kernel *kernel;
    if (what == CL_KERNEL_WORK_GROUP_SIZE && value && status == CL_SUCCESS &&
        clspec_joint_config().raise_kernel_limit && (kernel = clspec_find_kernel(handle)) != NULL) {
        size_t stated,
            limit = (size_t)clspec_servable_limit(kernel, device ? device : clspec_device_at(kernel->program, 0));
        memcpy(&stated, value, sizeof stated);
        if (limit > stated)
            memcpy(value, &limit, sizeof limit);
    }
    return status;
}
