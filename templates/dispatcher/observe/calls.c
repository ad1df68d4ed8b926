#include "observe/calls.h"

#include "base/atomic.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/sizes.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "launch/dispatch.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/limits.h"
#include "observe/capture.h"
#include "observe/kinds.h"
#include "observe/outcomes.h"
#include "observe/programs.h"
#include "observe/record.h"
#include "observe/report.h"
#include "source/members.h"

static struct {
    int any, captures;
} clspec_observers;

/* A layer must not use atexit. In a DLL built by Microsoft's compiler, that is how a destructor is named. */
#ifdef _MSC_VER
#define clspec_call_at_unload atexit
#else
#define clspec_call_at_unload(function) (void)0
__attribute__((destructor))
#endif
static void clspec_finish_observing(void)
{
    clspec_finish_recording();
    clspec_finish_report();
    if (clspec_observers.captures)
        clspec_finish_capture();
}

void clspec_start_observing(clspec_functions *detours)
{
    const clspec_environment_settings *settings = clspec_settings();
    clspec_report_line("started\n"); /* The proof for `clspec run` that the program's calls come this way. */
    if (settings->disabled)
        return;
    if (settings->record.size)
        clspec_start_recording();
    if (settings->report.size)
        clspec_watch_binaries(detours);
    clspec_observers.captures = settings->capture.size && clspec_start_capture(detours);
    clspec_observers.any =
        settings->record.size || settings->report.size || settings->logs_launches || clspec_observers.captures;
    clspec_call_at_unload(clspec_finish_observing);
}

static cl_int clspec_enqueue_task(clspec_launch *launch)
{
    cl_int status =
        clspec_next()->EnqueueTask(launch->queue, launch->handle, launch->wait_count, launch->waits, launch->event);
    launch->outcome.refusal = clspec_is_refusal(status) ? status : CL_SUCCESS;
    return status;
}

/* Not cold: every launch under `clspec run` comes this way. */
static CLSPEC_FAST cl_int clspec_observe_launch(clspec_launch *launch, int is_task)
{
    clspec_captured_launch captured;
    clspec_ending ending;
    cl_int status;
    if (clspec_observers.captures)
        clspec_before_captured_launch(&captured, launch);
    status = is_task ? clspec_enqueue_task(launch) : clspec_dispatch(launch);
    ending = clspec_ending_of(launch, status);
    if (clspec_settings()->logs_launches && ending != CLSPEC_WAS_INVALID)
        clspec_log_launch(launch, ending);
    if (clspec_settings()->report.size && ending != CLSPEC_WAS_INVALID)
        clspec_report_launch(launch, ending);
    if (clspec_settings()->record.size)
        clspec_record_launch(launch, status);
    if (clspec_observers.captures)
        clspec_after_captured_launch(&captured, launch, ending);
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
    return clspec_observers.any ? clspec_observe_launch(&launch, 0) : clspec_dispatch(&launch);
}

cl_int clspec_on_EnqueueTask(cl_command_queue queue, cl_kernel handle, cl_uint wait_count, const cl_event *waits,
                             cl_event *event)
{
    static const size_t one = 1;
    clspec_launch launch;
    memset(&launch, 0, sizeof launch);
    launch.queue = queue, launch.handle = handle, launch.work_dim = 1;
    launch.global = launch.local = &one;
    launch.wait_count = wait_count, launch.waits = waits, launch.event = event;
    return clspec_observers.any && clspec_read_launch(&launch) ? clspec_observe_launch(&launch, 1)
                                                               : clspec_enqueue_task(&launch);
}

/* The application was told of a limit, for a kernel or (NULL) for a device. Many stop there if it is too low. */
static void clspec_observe_limit(const char *kernel, size_t limit)
{
    static clspec_atomic was_noted[2], was_warned;
    char line[512];
    if (limit > CLSPEC_DEFAULT_CAP || clspec_raises_limits())
        return;
    if (kernel && clspec_is_sized_by_limit(kernel) && !clspec_swap(&was_warned, 1)) {
        snprintf(
            line, sizeof line,
            "note '%.200s' was captured in larger groups than the %u that the program has now been told. To keep them, "
            "use `clspec run --raise-limits`, or put `raise_kernel_limit = true` in the clspec.toml that gen reads\n",
            kernel, (unsigned)limit);
        clspec_report_line(line);
    }
    if (clspec_swap(&was_noted[!kernel], 1))
        return;
    clspec_log("the program was told that %s%.400s%s takes %u work-items in a group; if it needs more, start it with "
               "`clspec run --raise-limits`, or set `raise_kernel_limit = true` in the clspec.toml that gen reads",
               kernel ? "kernel '" : "the device", kernel ? kernel : "", kernel ? "'" : "", (unsigned)limit);
    snprintf(line, sizeof line, "limit %.400s %u\n", kernel ? kernel : "-", (unsigned)limit);
    clspec_report_line(line);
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
        if (clspec_observers.captures)
            clspec_note_limit_query(kernel->name.data);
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
