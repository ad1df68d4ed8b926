#include "observe/watchers.h"

#include "launch/objects.h"
#include "observe/handles.h"
#include "observe/pause.h"
#include "observe/programs.h"
#include "observe/queues.h"
#include "observe/timing.h"

#define CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, before, after) \
    static result CL_API_CALL clspec_capture_##name parameters                     \
    {                                                                              \
        result answer;                                                             \
        before;                                                                    \
        answer = clspec_next()->name arguments;                                    \
        after;                                                                     \
        return answer;                                                             \
    }

#define CLSPEC_DEFINE_WRITER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, clspec_begin_write(), clspec_end_write())
#define CLSPEC_DEFINE_WAITER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, (void)0, clspec_collect_times())
#define CLSPEC_DEFINE_BUFFER_MAKER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, (void)0, clspec_note_handle(answer, CLSPEC_IS_BUFFER))
#define CLSPEC_DEFINE_IMAGE_MAKER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, (void)0, clspec_note_handle(answer, CLSPEC_IS_IMAGE))
#define CLSPEC_DEFINE_SAMPLER_MAKER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, (void)0, clspec_note_handle(answer, CLSPEC_IS_SAMPLER))
#define CLSPEC_DEFINE_PIPE_MAKER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_OBSERVER(result, name, parameters, arguments, (void)0, clspec_note_handle(answer, CLSPEC_IS_PIPE))

CLSPEC_WRITERS(CLSPEC_DEFINE_WRITER)
CLSPEC_WAITERS(CLSPEC_DEFINE_WAITER)
CLSPEC_BUFFER_MAKERS(CLSPEC_DEFINE_BUFFER_MAKER)
CLSPEC_IMAGE_MAKERS(CLSPEC_DEFINE_IMAGE_MAKER)
CLSPEC_SAMPLER_MAKERS(CLSPEC_DEFINE_SAMPLER_MAKER)
CLSPEC_PIPE_MAKERS(CLSPEC_DEFINE_PIPE_MAKER)

static cl_mem CL_API_CALL clspec_capture_CreateBuffer(cl_context context, uint64_t flags, size_t size, void *host,
                                                      cl_int *status)
{
    cl_mem handle = clspec_on_CreateBuffer(context, flags, size, host, status);
    clspec_note_handle(handle, CLSPEC_IS_BUFFER);
    return handle;
}

static void *CL_API_CALL clspec_capture_SVMAlloc(cl_context context, uint64_t flags, size_t size, cl_uint alignment)
{
    void *address = clspec_next()->SVMAlloc(context, flags, size, alignment);
    if (address)
        clspec_note_allocation(address, size, flags);
    return address;
}

/* Memory is forgotten first: once it is free, another thread may get its address. */
static void CL_API_CALL clspec_capture_SVMFree(cl_context context, void *address)
{
    clspec_forget_allocation(address);
    clspec_next()->SVMFree(context, address);
}

static cl_int CL_API_CALL clspec_capture_EnqueueSVMFree(cl_command_queue queue, cl_uint count, void **addresses,
                                                        clspec_svm_releaser release, void *data, cl_uint wait_count,
                                                        const cl_event *waits, cl_event *event)
{
    for (cl_uint i = 0; addresses && i < count; i++)
        clspec_forget_allocation(addresses[i]);
    return clspec_next()->EnqueueSVMFree(queue, count, addresses, release, data, wait_count, waits, event);
}

#define CLSPEC_DETOUR(result, name, slot, parameters, arguments, missing) detours->name = clspec_capture_##name;

void clspec_watch_calls(clspec_functions *detours)
{
    CLSPEC_OBSERVED(CLSPEC_DETOUR)
    detours->CreateBuffer = clspec_capture_CreateBuffer;
    clspec_watch_programs(detours);
}
