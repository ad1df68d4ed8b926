#include "observe/calls.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/files.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "launch/dispatch.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/limits.h"
#include "observe/record.h"

void clspec_start_observing(void)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    clspec_file file;
    if (clspec_settings()->record.size && !clspec_settings()->disabled)
        clspec_start_recording();
    /* This is the proof for `clspec run` that the dispatcher is in the way of the program's calls. */
    if (clspec_environment("CLSPEC_RUN_MARK", &path) && (file = clspec_open_new(path.data)) != CLSPEC_NO_FILE)
        clspec_close(file);
    free(path.data);
}

CLSPEC_HOT int clspec_is_observing(void)
{
    return clspec_settings()->record.size != 0;
}

/* What comes before `clspec_dispatch` here may change the launch's event, or ask for the original first. */
CLSPEC_COLD cl_int clspec_observe_launch(clspec_launch *launch)
{
    cl_int status = clspec_dispatch(launch);
    clspec_record_launch(launch, status);
    return status;
}

CLSPEC_HOT cl_int clspec_on_EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel handle, cl_uint work_dim,
                                                 const size_t *offset, const size_t *global, const size_t *local,
                                                 cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    clspec_launch launch;
    launch.queue = queue, launch.handle = handle, launch.work_dim = work_dim;
    launch.offset = offset, launch.global = global, launch.local = local;
    launch.wait_count = wait_count, launch.waits = waits, launch.event = event;
    launch.original_first = 0;
    if (!clspec_read_launch(&launch))
        return clspec_enqueue(&launch, handle, global, local);
    return clspec_is_observing() ? clspec_observe_launch(&launch) : clspec_dispatch(&launch);
}

cl_int clspec_on_EnqueueTask(cl_command_queue queue, cl_kernel handle, cl_uint wait_count, const cl_event *waits,
                             cl_event *event)
{
    static const size_t one = 1;
    cl_int status = clspec_next()->EnqueueTask(queue, handle, wait_count, waits, event);
    clspec_launch launch;
    memset(&launch, 0, sizeof launch);
    launch.queue = queue, launch.handle = handle, launch.work_dim = 1;
    launch.global = launch.local = &one;
    if (clspec_is_observing() && clspec_read_launch(&launch)) {
        launch.outcome.refusal = clspec_is_refusal(status) ? status : CL_SUCCESS;
        clspec_record_launch(&launch, status);
    }
    return status;
}

/* The application was told of a limit, for a kernel or (NULL) for a device. Many stop there if it is too low. */
static void clspec_observe_limit(const char *kernel, size_t limit)
{
    static clspec_atomic was_noted[2];
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    char line[512];
    if (limit > CLSPEC_DEFAULT_CAP || clspec_raises_limits() || clspec_swap(&was_noted[!kernel], 1))
        return;
    clspec_log("the program was told that %s%.400s%s takes %u work-items in a group; if it needs more, start it with "
               "`clspec run --raise-limits`, or set `raise_kernel_limit = true` in the clspec.toml that gen reads",
               kernel ? "kernel '" : "the device", kernel ? kernel : "", kernel ? "'" : "", (unsigned)limit);
    snprintf(line, sizeof line, "limit %.400s %u\n", kernel ? kernel : "-", (unsigned)limit);
    if (clspec_environment("CLSPEC_RUN_REPORT", &path))
        clspec_append_to_file(path.data, line);
    free(path.data);
}

cl_int clspec_on_GetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_uint what, size_t size, void *value,
                                        size_t *size_ret)
{
    cl_int status = clspec_next()->GetKernelWorkGroupInfo(handle, device, what, size, value, size_ret);
    const clspec_kernel *kernel;
    size_t limit;
    if (what == CL_KERNEL_WORK_GROUP_SIZE && value && size >= sizeof limit && status == CL_SUCCESS &&
        (kernel = clspec_find_kernel(handle)) != NULL) {
        memcpy(&limit, value, sizeof limit);
        limit = clspec_kernel_limit_to_report(kernel, device, limit);
        memcpy(value, &limit, sizeof limit);
        clspec_observe_limit(kernel->name.data, limit);
    }
    return status;
}

cl_int clspec_on_GetDeviceInfo(cl_device_id handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    cl_int status = clspec_next()->GetDeviceInfo(handle, what, size, value, size_ret);
    size_t limit;
    if (what == CL_DEVICE_MAX_WORK_GROUP_SIZE && value && size >= sizeof limit && status == CL_SUCCESS) {
        memcpy(&limit, value, sizeof limit);
        limit = clspec_device_limit_to_report(handle, limit);
        memcpy(value, &limit, sizeof limit);
        clspec_observe_limit(NULL, limit);
    }
    return status;
}
