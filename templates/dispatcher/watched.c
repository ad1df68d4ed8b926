/* The calls that must never be missed. Each can be met twice: on entry, where `to` is `clspec_next`, and at
   the driver's door (watch.c), where `to` holds the driver's own functions. */

/* Whether this meeting is the one that counts. Noting an argument twice is only slower. */
CLSPEC_HOT int clspec_counts_here(const clspec_functions *to, const clspec_program *program)
{
    return to != &clspec_next || !program->watched;
}

static clspec_atomic clspec_any_unwatched; /* Until there is such a program, only the door counts. */
static clspec_atomic clspec_awaited;       /* a program whose retain would prove that the watch works */

static cl_int clspec_count_program(const clspec_functions *to, cl_program handle, int change)
{
    clspec_program *program = clspec_find_counted_program(handle);
    if (program && clspec_counts_here(to, program))
        clspec_count(program, &program->references, change);
    return change > 0 ? to->RetainProgram(handle) : to->ReleaseProgram(handle);
}

static cl_int clspec_see_RetainProgram(const clspec_functions *to, cl_program handle)
{
    if (to != &clspec_next && clspec_load(&clspec_awaited) == (uintptr_t)handle)
        clspec_store(&clspec_awaited, 0);
    return clspec_count_program(to, handle, 1);
}

static cl_int clspec_see_ReleaseProgram(const clspec_functions *to, cl_program handle)
{
    return clspec_count_program(to, handle, -1);
}

static cl_int clspec_see_RetainKernel(const clspec_functions *to, cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && clspec_counts_here(to, kernel->program))
        clspec_add(&kernel->references, 1);
    return to->RetainKernel(handle);
}

static cl_int clspec_see_ReleaseKernel(const clspec_functions *to, cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && clspec_counts_here(to, kernel->program) && !clspec_add(&kernel->references, -1))
        clspec_forget_kernel(handle);
    return to->ReleaseKernel(handle);
}

CLSPEC_HOT cl_int clspec_see_SetKernelArg(const clspec_functions *to, cl_kernel handle, cl_uint index, size_t size,
                                          const void *value)
{
    clspec_kernel *kernel;
    cl_int status;
    if (to == &clspec_next && !clspec_load(&clspec_any_unwatched))
        return to->SetKernelArg(handle, index, size, value);
    status = to->SetKernelArg(handle, index, size, value);
    kernel = clspec_find_kernel(handle);
    if (kernel && status == CL_SUCCESS && clspec_counts_here(to, kernel->program))
        clspec_note_value(kernel, index, size, value);
    return status;
}

static cl_int clspec_see_SetKernelArgSVMPointer(const clspec_functions *to, cl_kernel handle, cl_uint index,
                                                const void *value)
{
    return clspec_set_pointer(to->SetKernelArgSVMPointer, handle, index, value);
}

static cl_int clspec_see_SetKernelExecInfo(const clspec_functions *to, cl_kernel handle, cl_uint what, size_t size,
                                           const void *value)
{
    cl_int status = to->SetKernelExecInfo(handle, what, size, value);
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && status == CL_SUCCESS)
        clspec_note_exec_info(kernel, what, size, value);
    return status;
}

static void *clspec_see_GetExtensionFunctionAddressForPlatform(const clspec_functions *to, cl_platform_id handle,
                                                               const char *name)
{
    return clspec_hand_out(name, to->GetExtensionFunctionAddressForPlatform(handle, name));
}

/* Builds are seen here only at the driver's door. One that the dispatcher did not start had options that
   it does not know, and no check that the copies suit them. */
static void clspec_notice_build(cl_program handle)
{
    clspec_program *program;
    clspec_lock(&clspec_books);
    program = clspec_find_program(handle);
    if (program && !program->builders) {
        program->built_elsewhere = program->source.size != 0;
        clspec_forget_catalogue(program);
        while (program->makings)
            clspec_unlink_making(&program->makings);
        clspec_add(&program->generation, 1);
    }
    clspec_unlock(&clspec_books);
}

static cl_int clspec_see_BuildProgram(const clspec_functions *to, cl_program handle, cl_uint count,
                                      const cl_device_id *devices, const char *options, clspec_notify notify,
                                      void *data)
{
    clspec_notice_build(handle);
    return to->BuildProgram(handle, count, devices, options, notify, data);
}

static cl_int clspec_see_CompileProgram(const clspec_functions *to, cl_program handle, cl_uint count,
                                        const cl_device_id *devices, const char *options, cl_uint header_count,
                                        const cl_program *headers, const char **names, clspec_notify notify, void *data)
{
    clspec_notice_build(handle);
    return to->CompileProgram(handle, count, devices, options, header_count, headers, names, notify, data);
}

#define CLSPEC_UNWRAP(...) __VA_ARGS__
#define CLSPEC_DEFINE_ON_ENTRY(result, name, slot, parameters, arguments, lacking)                         \
    CLSPEC_HOT result clspec_on_##name parameters                                                          \
    {                                                                                                      \
        return clspec_see_##name(&clspec_next, CLSPEC_UNWRAP arguments);                                   \
    }

CLSPEC_WATCHED(CLSPEC_DEFINE_ON_ENTRY)
