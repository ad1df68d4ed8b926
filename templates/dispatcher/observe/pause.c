#include "observe/pause.h"

#include "base/atomic.h"
#include "base/system.h"
#include "driver/queries.h"
#include "observe/host.h"
#include "observe/queues.h"
#include "observe/store.h"

/* In milliseconds. */
#define CLSPEC_SHORT_WAIT 250  /* when the application may be waiting for this thread */
#define CLSPEC_LONG_WAIT 60000 /* when nothing says so */

static const char clspec_user_event_pending[] = "it may have waited for a user event";
static const char clspec_callback_running[] = "an event callback was running";

enum { CLSPEC_PAUSED = 1, CLSPEC_ONE_WRITER = 2 };

static struct {
    clspec_atomic state;   /* CLSPEC_PAUSED, and the count of calls that are writing */
    clspec_atomic sampler; /* 1 while a thread has the pause or is getting it */
    clspec_atomic broken;
    clspec_atomic callbacks; /* that are running */
    /* The sampler's: */
    uintptr_t changes_at_start;
    uint64_t no_callback_at; /* when none was last seen to run */
    cl_event blocker;        /* a command that seemed to wait for a user event; while it still waits, no sample does */
} clspec_pausing;

static clspec_mutex clspec_user_events_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_buffer pending; /* cl_event */
    clspec_atomic count, changes;
} clspec_user_events;

static size_t clspec_find_user_event(cl_event handle)
{
    size_t i = 0, count = CLSPEC_COUNT(clspec_user_events.pending, cl_event);
    while (i < count && CLSPEC_ITEMS(clspec_user_events.pending, cl_event)[i] != handle)
        i++;
    return i;
}

static void clspec_note_user_event(cl_event handle, int is_pending)
{
    clspec_buffer *pending = &clspec_user_events.pending;
    size_t place, count;
    clspec_lock(&clspec_user_events_lock);
    place = clspec_find_user_event(handle);
    count = CLSPEC_COUNT(*pending, cl_event);
    if (is_pending && place == count) {
        clspec_append(pending, &handle, sizeof(cl_event));
    } else if (!is_pending && place < count) {
        CLSPEC_ITEMS(*pending, cl_event)[place] = CLSPEC_ITEMS(*pending, cl_event)[count - 1];
        pending->size -= sizeof(cl_event);
    }
    clspec_store(&clspec_user_events.count, CLSPEC_COUNT(*pending, cl_event) + (size_t)pending->failed);
    clspec_add(&clspec_user_events.changes, 1);
    clspec_unlock(&clspec_user_events_lock);
}

cl_event CL_API_CALL clspec_capture_CreateUserEvent(cl_context context, cl_int *status)
{
    cl_event handle = clspec_next()->CreateUserEvent(context, status);
    if (handle)
        clspec_note_user_event(handle, 1);
    return handle;
}

cl_int CL_API_CALL clspec_capture_SetUserEventStatus(cl_event handle, cl_int state)
{
    if (state <= 0) /* First, since a callback may release it and a new one get its address. */
        clspec_note_user_event(handle, 0);
    return clspec_next()->SetUserEventStatus(handle, state);
}

typedef struct {
    clspec_event_callback function;
    void *data;
} clspec_wrapped_callback;

static void CL_API_CALL clspec_run_callback(cl_event handle, cl_int state, void *record)
{
    clspec_wrapped_callback callback = *(clspec_wrapped_callback *)record;
    free(record);
    clspec_add(&clspec_pausing.callbacks, 1);
    callback.function(handle, state, callback.data);
    clspec_add(&clspec_pausing.callbacks, -1);
}

cl_int CL_API_CALL clspec_capture_SetEventCallback(cl_event handle, cl_int state, clspec_event_callback callback,
                                                   void *data)
{
    clspec_wrapped_callback *record = callback ? (clspec_wrapped_callback *)malloc(sizeof *record) : NULL;
    cl_int status;
    if (!record)
        return clspec_next()->SetEventCallback(handle, state, callback, data);
    record->function = callback;
    record->data = data;
    status = clspec_next()->SetEventCallback(handle, state, clspec_run_callback, record);
    if (status != CL_SUCCESS)
        free(record);
    return status;
}

void clspec_begin_write(void)
{
    uint64_t start = 0;
    while (clspec_add(&clspec_pausing.state, CLSPEC_ONE_WRITER) & CLSPEC_PAUSED) {
        start = start ? start : clspec_milliseconds();
        if (clspec_load(&clspec_pausing.callbacks) || clspec_milliseconds() > start + CLSPEC_LONG_WAIT) {
            clspec_store(&clspec_pausing.broken, 1);
            return;
        }
        clspec_end_write();
        clspec_back_off(start);
    }
}

void clspec_end_write(void)
{
    clspec_add(&clspec_pausing.state, -CLSPEC_ONE_WRITER);
}

/* One turn of a wait that began at `start`. Returns why it must end, or NULL. A callback that does not return may need
   a lock that this thread holds. */
static const char *clspec_keep_waiting(uint64_t start, int minds_user_events)
{
    uint64_t waited = clspec_back_off(start);
    if (!clspec_load(&clspec_pausing.callbacks) || clspec_pausing.no_callback_at < start)
        clspec_pausing.no_callback_at = start + waited;
    else if (start + waited > clspec_pausing.no_callback_at + CLSPEC_SHORT_WAIT)
        return clspec_callback_running;
    if (waited > CLSPEC_SHORT_WAIT && minds_user_events && clspec_load(&clspec_user_events.count))
        return clspec_user_event_pending;
    return waited > CLSPEC_LONG_WAIT ? "it, or the commands before it, took more than a minute" : NULL;
}

/* Once the queues have drained, only a user event that is newer than the pause can hold anything up. */
static const char *clspec_await(cl_event event, int has_drained)
{
    uint64_t start = clspec_milliseconds();
    const char *failure = NULL;
    cl_int state;
    while (!failure) {
        if (!CLSPEC_ASK(state, GetEventInfo, event, CLSPEC_CL_EVENT_COMMAND_EXECUTION_STATUS) || state < 0)
            return "it, or a command before it, failed";
        if (state == 0)
            break;
        failure = clspec_keep_waiting(start, !has_drained || clspec_load(&clspec_user_events.changes) !=
                                                                 clspec_pausing.changes_at_start);
    }
    if (failure == clspec_user_event_pending && !clspec_pausing.blocker &&
        clspec_next()->RetainEvent(event) == CL_SUCCESS)
        clspec_pausing.blocker = event;
    return failure;
}

static const char *clspec_drain(const clspec_buffer *queues)
{
    clspec_buffer markers = CLSPEC_EMPTY_BUFFER;
    size_t count = CLSPEC_COUNT(*queues, cl_command_queue), i;
    const char *failure = NULL;
    if (queues->failed || !clspec_make_room(&markers, count * sizeof(cl_event)))
        return CLSPEC_NO_MEMORY;
    for (i = 0; i < count && !failure; i++) { /* All are flushed first: one may wait for another. */
        cl_command_queue queue = CLSPEC_ITEMS(*queues, cl_command_queue)[i];
        if (!clspec_next()->EnqueueMarkerWithWaitList ||
            clspec_next()->EnqueueMarkerWithWaitList(queue, 0, NULL, &CLSPEC_ITEMS(markers, cl_event)[i]) !=
                CL_SUCCESS ||
            clspec_next()->Flush(queue) != CL_SUCCESS)
            failure = "the driver would not wait for the commands before it";
    }
    for (i = 0; i < count && CLSPEC_ITEMS(markers, cl_event)[i]; i++) {
        failure = failure ? failure : clspec_await(CLSPEC_ITEMS(markers, cl_event)[i], 0);
        clspec_next()->ReleaseEvent(CLSPEC_ITEMS(markers, cl_event)[i]);
    }
    clspec_free_buffer(&markers);
    return failure;
}

static const char *clspec_drain_context(cl_command_queue queue, cl_context context)
{
    clspec_buffer queues = CLSPEC_EMPTY_BUFFER;
    const char *failure;
    size_t retained, i = 0;
    clspec_retain_queues(context, &queues);
    retained = CLSPEC_COUNT(queues, cl_command_queue);
    while (i < retained && CLSPEC_ITEMS(queues, cl_command_queue)[i] != queue)
        i++;
    if (i == retained)
        clspec_append(&queues, &queue, sizeof(cl_command_queue));
    failure = clspec_drain(&queues);
    for (i = 0; i < retained; i++)
        clspec_next()->ReleaseCommandQueue(CLSPEC_ITEMS(queues, cl_command_queue)[i]);
    clspec_free_buffer(&queues);
    return failure;
}

static int clspec_blocker_still_waits(void)
{
    cl_int state;
    if (!clspec_pausing.blocker)
        return 0;
    if (CLSPEC_ASK(state, GetEventInfo, clspec_pausing.blocker, CLSPEC_CL_EVENT_COMMAND_EXECUTION_STATUS) && state > 0)
        return 1;
    clspec_next()->ReleaseEvent(clspec_pausing.blocker);
    clspec_pausing.blocker = NULL;
    return 0;
}

/* Whether waiting is known to be useless. Oclgrind runs its commands inside clFlush, which would never return. */
static int clspec_is_blocked(cl_device_id device, cl_uint wait_count, const cl_event *waits)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    int blocked = clspec_blocker_still_waits();
    cl_uint i;
    if (!clspec_load(&clspec_user_events.count))
        return 0;
    blocked |= strstr(clspec_platform_text(device, CL_PLATFORM_NAME, &name), "Oclgrind") != NULL;
    clspec_free_buffer(&name);
    clspec_lock(&clspec_user_events_lock);
    for (i = 0; i < wait_count; i++)
        blocked |= clspec_find_user_event(waits[i]) < CLSPEC_COUNT(clspec_user_events.pending, cl_event);
    clspec_unlock(&clspec_user_events_lock);
    return blocked;
}

/* This thread is in no callback if there is a moment when none runs. */
static const char *clspec_become_sampler(void)
{
    uint64_t start = clspec_milliseconds();
    while (clspec_load(&clspec_pausing.callbacks))
        if (clspec_back_off(start) > CLSPEC_SHORT_WAIT / 5)
            return clspec_callback_running;
    while (clspec_swap(&clspec_pausing.sampler, 1))
        if (clspec_back_off(start) > CLSPEC_LONG_WAIT)
            return "another thread's sample took more than a minute";
    return NULL;
}

const char *clspec_pause(cl_command_queue queue, cl_context context, cl_device_id device, cl_uint wait_count,
                         const cl_event *waits)
{
    const char *failure = clspec_become_sampler();
    uint64_t start = clspec_milliseconds();
    cl_uint i;
    if (failure)
        return failure;
    clspec_pausing.changes_at_start = clspec_load(&clspec_user_events.changes);
    clspec_store(&clspec_pausing.broken, 0);
    clspec_add(&clspec_pausing.state, CLSPEC_PAUSED);
    if (clspec_is_blocked(device, wait_count, waits))
        failure = clspec_user_event_pending;
    while (!failure && clspec_load(&clspec_pausing.state) != CLSPEC_PAUSED)
        failure = clspec_keep_waiting(start, 1);
    if (!failure)
        failure = clspec_drain_context(queue, context);
    for (i = 0; i < wait_count && !failure; i++)
        failure = clspec_await(waits[i], 0);
    start = clspec_milliseconds(); /* Reading the memory may need the thread that a callback is on. */
    while (!failure && clspec_load(&clspec_pausing.callbacks))
        failure = clspec_keep_waiting(start, 0);
    if (failure)
        clspec_resume();
    return failure;
}

const char *clspec_await_launch(cl_command_queue queue, cl_event event)
{
    clspec_next()->Flush(queue);
    return clspec_await(event, 1);
}

const char *clspec_resume(void)
{
    int broken = clspec_load(&clspec_pausing.broken) != 0;
    clspec_add(&clspec_pausing.state, -CLSPEC_PAUSED);
    clspec_store(&clspec_pausing.sampler, 0);
    return broken ? "a callback or another thread enqueued a write meanwhile" : NULL;
}
