#include "hook/tracking.h"

#include "base/atomic.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/watch.h"
#include "hook/extensions.h"
#include "launch/arguments.h"
#include "launch/kernels.h"
#include "launch/objects.h"
#include "program/registry.h"

/* Whether this meeting is the one that counts. Noting an argument twice is only slower. */
CLSPEC_HOT int clspec_counts_here(const clspec_functions *to, const clspec_program *program)
{
    return to != clspec_next() || !program->visibility.is_watched;
}

static cl_int clspec_track_RetainMemObject(const clspec_functions *to, cl_mem handle)
{
    clspec_note_memory_retain(handle);
    return to->RetainMemObject(handle);
}

static cl_int clspec_track_ReleaseMemObject(const clspec_functions *to, cl_mem handle)
{
    clspec_note_memory_release(handle);
    return to->ReleaseMemObject(handle);
}

static cl_int clspec_track_ReleaseSampler(const clspec_functions *to, cl_sampler handle)
{
    return clspec_release_sampler(to, handle);
}

static cl_int clspec_count_program(const clspec_functions *to, cl_program handle, int change)
{
    clspec_program *program = clspec_find_counted_program(handle);
    if (program && clspec_counts_here(to, program))
        clspec_count_reference(program, change);
    return change > 0 ? to->RetainProgram(handle) : to->ReleaseProgram(handle);
}

static cl_int clspec_track_RetainProgram(const clspec_functions *to, cl_program handle)
{
    if (to != clspec_next())
        clspec_note_watched_retain(handle);
    return clspec_count_program(to, handle, 1);
}

static cl_int clspec_track_ReleaseProgram(const clspec_functions *to, cl_program handle)
{
    return clspec_count_program(to, handle, -1);
}

static cl_int clspec_track_RetainKernel(const clspec_functions *to, cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && clspec_counts_here(to, kernel->program))
        clspec_add(&kernel->references, 1);
    return to->RetainKernel(handle);
}

static cl_int clspec_track_ReleaseKernel(const clspec_functions *to, cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && clspec_counts_here(to, kernel->program) && !clspec_add(&kernel->references, -1))
        clspec_forget_kernel(handle);
    return to->ReleaseKernel(handle);
}

CLSPEC_HOT cl_int clspec_track_SetKernelArg(const clspec_functions *to, cl_kernel handle, cl_uint index, size_t size,
                                            const void *value)
{
    clspec_kernel *kernel;
    cl_int status;
    if (to == clspec_next() && clspec_is_all_watched())
        return to->SetKernelArg(handle, index, size, value);
    status = to->SetKernelArg(handle, index, size, value);
    kernel = clspec_find_kernel(handle);
    if (kernel && status != CL_SUCCESS)
        clspec_note_failed_argument(kernel, index);
    else if (kernel && clspec_counts_here(to, kernel->program))
        clspec_note_value(&kernel->arguments, index, size, value);
    return status;
}

static cl_int clspec_track_SetKernelArgSVMPointer(const clspec_functions *to, cl_kernel handle, cl_uint index,
                                                  const void *value)
{
    return clspec_set_pointer(to->SetKernelArgSVMPointer, handle, index, value);
}

static cl_int clspec_track_SetKernelExecInfo(const clspec_functions *to, cl_kernel handle, cl_uint what, size_t size,
                                             const void *value)
{
    cl_int status = to->SetKernelExecInfo(handle, what, size, value);
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && status == CL_SUCCESS)
        clspec_note_exec_info(&kernel->arguments, what, size, value);
    return status;
}

static void *clspec_track_GetExtensionFunctionAddressForPlatform(const clspec_functions *to, cl_platform_id handle,
                                                                 const char *name)
{
    return clspec_wrap_extension(name, to->GetExtensionFunctionAddressForPlatform(handle, name));
}

static cl_int clspec_track_BuildProgram(const clspec_functions *to, cl_program handle, cl_uint count,
                                        const cl_device_id *devices, const char *options, clspec_notify notify,
                                        void *data)
{
    clspec_notice_build(handle);
    return to->BuildProgram(handle, count, devices, options, notify, data);
}

static cl_int clspec_track_CompileProgram(const clspec_functions *to, cl_program handle, cl_uint count,
                                          const cl_device_id *devices, const char *options, cl_uint header_count,
                                          const cl_program *headers, const char **names, clspec_notify notify,
                                          void *data)
{
    clspec_notice_build(handle);
    return to->CompileProgram(handle, count, devices, options, header_count, headers, names, notify, data);
}

#define CLSPEC_DEFINE_HANDLER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_HOT result clspec_on_##name parameters                                 \
    {                                                                             \
        return clspec_track_##name(clspec_next(), CLSPEC_UNWRAP arguments);       \
    }

CLSPEC_WATCHED(CLSPEC_DEFINE_HANDLER)

#define CLSPEC_DEFINE_WATCHER(result, name, slot, parameters, arguments, missing)      \
    static CLSPEC_FAST result CL_API_CALL clspec_watcher_##name parameters             \
    {                                                                                  \
        return clspec_track_##name(clspec_driver_of(handle), CLSPEC_UNWRAP arguments); \
    }
#define CLSPEC_NAME_WATCHER(result, name, slot, parameters, arguments, missing) watchers.name = clspec_watcher_##name;

CLSPEC_WATCHED(CLSPEC_DEFINE_WATCHER)
CLSPEC_BUILDERS(CLSPEC_DEFINE_WATCHER)

void clspec_start_tracking(int is_layer)
{
    static clspec_functions watchers;
    if (!watchers.SetKernelArg) {
        CLSPEC_WATCHED(CLSPEC_NAME_WATCHER)
        CLSPEC_BUILDERS(CLSPEC_NAME_WATCHER)
    }
    clspec_set_watchers(&watchers, is_layer);
}
