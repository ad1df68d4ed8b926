#include "observe/queues.h"

#include "base/system.h"
#include "driver/queries.h"
#include "observe/handles.h"
#include "observe/timing.h"

#define CLSPEC_RELEASED_QUEUES 256 /* are remembered, since their events outlive them */
#define CLSPEC_QUEUE_PROPERTIES 16

typedef struct {
    cl_command_queue handle;
    clspec_queue_facts facts;
    int hides_profiling;
    size_t references; /* the application's. While it has any, this record holds one more */
    size_t borrowers;  /* threads that are about to retain it; the last to leave gives up the record's reference */
    uint64_t given[CLSPEC_QUEUE_PROPERTIES];
    size_t given_count;
} clspec_queue;

static clspec_mutex clspec_queues_lock = CLSPEC_UNLOCKED;
static clspec_buffer clspec_queues; /* oldest first */

/* Needs the lock. */
static clspec_queue *clspec_find_queue(cl_command_queue handle)
{
    size_t i = CLSPEC_COUNT(clspec_queues, clspec_queue);
    while (i--)
        if (CLSPEC_ITEMS(clspec_queues, clspec_queue)[i].handle == handle)
            return &CLSPEC_ITEMS(clspec_queues, clspec_queue)[i];
    return NULL;
}

/* A copy of the queue's record, which is all 0 if it has none. */
static clspec_queue clspec_queue_record(cl_command_queue handle)
{
    clspec_queue copy;
    const clspec_queue *queue;
    memset(&copy, 0, sizeof copy);
    clspec_lock(&clspec_queues_lock);
    if ((queue = clspec_find_queue(handle)) != NULL)
        copy = *queue;
    clspec_unlock(&clspec_queues_lock);
    return copy;
}

/* Drops an older record at this address, and the oldest of too many released queues. Needs the lock. */
static void clspec_prune_queues(cl_command_queue handle)
{
    clspec_queue *all = CLSPEC_ITEMS(clspec_queues, clspec_queue);
    size_t count = CLSPEC_COUNT(clspec_queues, clspec_queue), released = 0, kept = 0, i;
    for (i = 0; i < count; i++)
        released += !all[i].references;
    for (i = 0; i < count; i++) {
        if (!all[i].references && !all[i].borrowers && released > CLSPEC_RELEASED_QUEUES)
            released--;
        else if (all[i].handle != handle)
            all[kept++] = all[i];
    }
    clspec_queues.size = kept * sizeof *all;
}

/* `queue` has its handle and what is hidden. Returns the handle. */
static cl_command_queue clspec_enter_queue(clspec_queue *queue, cl_context context, cl_device_id device)
{
    uint64_t properties = 0;
    int entered;
    if (!queue->handle || !CLSPEC_ASK(properties, GetCommandQueueInfo, queue->handle, CLSPEC_CL_QUEUE_PROPERTIES))
        return queue->handle;
    if (properties & CLSPEC_CL_QUEUE_ON_DEVICE) {
        clspec_note_handle(queue->handle, CLSPEC_IS_QUEUE);
        return queue->handle;
    }
    queue->facts.context = context;
    queue->facts.device = device;
    queue->facts.profiles = (properties & CLSPEC_CL_QUEUE_PROFILING_ENABLE) != 0;
    queue->references = 1;
    clspec_lock(&clspec_queues_lock);
    clspec_prune_queues(queue->handle);
    clspec_append(&clspec_queues, queue, sizeof *queue);
    entered = clspec_find_queue(queue->handle) != NULL;
    clspec_unlock(&clspec_queues_lock);
    if (entered) /* A release out of sight must not leave the record with a dead handle. */
        clspec_next()->RetainCommandQueue(queue->handle);
    return queue->handle;
}

cl_command_queue CL_API_CALL clspec_capture_CreateCommandQueue(cl_context context, cl_device_id device,
                                                               uint64_t properties, cl_int *status)
{
    clspec_queue queue;
    memset(&queue, 0, sizeof queue);
    if (!(properties & CLSPEC_CL_QUEUE_PROFILING_ENABLE))
        queue.handle =
            clspec_next()->CreateCommandQueue(context, device, properties | CLSPEC_CL_QUEUE_PROFILING_ENABLE, status);
    queue.hides_profiling = queue.handle != NULL;
    if (!queue.handle)
        queue.handle = clspec_next()->CreateCommandQueue(context, device, properties, status);
    return clspec_enter_queue(&queue, context, device);
}

/* Keeps the given list, and writes it with profiling on. Returns 0 if it should be used as it is. */
static int clspec_add_profiling(clspec_queue *queue, const uint64_t *given, uint64_t list[CLSPEC_QUEUE_PROPERTIES])
{
    size_t count = 0, place = 0;
    while (given && given[count] && count < CLSPEC_QUEUE_PROPERTIES)
        count += 2;
    if (count + 3 > CLSPEC_QUEUE_PROPERTIES)
        return 0;
    queue->given_count = given ? count + 1 : 0;
    if (given)
        memcpy(queue->given, given, queue->given_count * sizeof *given);
    memcpy(list, queue->given, sizeof queue->given);
    while (list[place] && list[place] != CLSPEC_CL_QUEUE_PROPERTIES)
        place += 2;
    if (list[place + 1] & (CLSPEC_CL_QUEUE_PROFILING_ENABLE | CLSPEC_CL_QUEUE_ON_DEVICE))
        return 0;
    list[place] = CLSPEC_CL_QUEUE_PROPERTIES;
    list[place + 1] |= CLSPEC_CL_QUEUE_PROFILING_ENABLE;
    return 1;
}

cl_command_queue CL_API_CALL clspec_capture_CreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                                             const uint64_t *properties, cl_int *status)
{
    uint64_t list[CLSPEC_QUEUE_PROPERTIES];
    clspec_queue queue;
    memset(&queue, 0, sizeof queue);
    if (clspec_add_profiling(&queue, properties, list))
        queue.handle = clspec_next()->CreateCommandQueueWithProperties(context, device, list, status);
    queue.hides_profiling = queue.handle != NULL;
    if (!queue.handle)
        queue.handle = clspec_next()->CreateCommandQueueWithProperties(context, device, properties, status);
    return clspec_enter_queue(&queue, context, device);
}

cl_int CL_API_CALL clspec_capture_RetainCommandQueue(cl_command_queue handle)
{
    clspec_queue *queue;
    clspec_lock(&clspec_queues_lock);
    if ((queue = clspec_find_queue(handle)) != NULL && queue->references)
        queue->references++;
    clspec_unlock(&clspec_queues_lock);
    return clspec_next()->RetainCommandQueue(handle);
}

/* Takes one from the application's references, or from the borrowers. */
static void clspec_leave_queue(cl_command_queue handle, int as_borrower)
{
    clspec_queue *queue;
    int is_last = 0;
    clspec_lock(&clspec_queues_lock);
    if ((queue = clspec_find_queue(handle)) != NULL && (as_borrower || queue->references)) {
        --*(as_borrower ? &queue->borrowers : &queue->references);
        is_last = !queue->references && !queue->borrowers;
    }
    clspec_unlock(&clspec_queues_lock);
    if (is_last)
        clspec_next()->ReleaseCommandQueue(handle);
}

cl_int CL_API_CALL clspec_capture_ReleaseCommandQueue(cl_command_queue handle)
{
    clspec_collect_times();
    clspec_leave_queue(handle, 0);
    return clspec_next()->ReleaseCommandQueue(handle);
}

void clspec_retain_queues(cl_context context, clspec_buffer *into)
{
    size_t i;
    clspec_lock(&clspec_queues_lock);
    for (i = 0; i < CLSPEC_COUNT(clspec_queues, clspec_queue); i++) {
        clspec_queue *queue = &CLSPEC_ITEMS(clspec_queues, clspec_queue)[i];
        if (queue->references && queue->facts.context == context) {
            clspec_append(into, &queue->handle, sizeof(cl_command_queue));
            queue->borrowers += !into->failed;
        }
    }
    clspec_unlock(&clspec_queues_lock);
    for (i = 0; i < CLSPEC_COUNT(*into, cl_command_queue); i++) {
        clspec_next()->RetainCommandQueue(CLSPEC_ITEMS(*into, cl_command_queue)[i]);
        clspec_leave_queue(CLSPEC_ITEMS(*into, cl_command_queue)[i], 1);
    }
}

int clspec_describe_queue(cl_command_queue handle, clspec_queue_facts *facts)
{
    const clspec_queue *queue;
    uint64_t properties;
    int is_known;
    clspec_lock(&clspec_queues_lock);
    queue = clspec_find_queue(handle);
    if ((is_known = queue && queue->references) != 0)
        *facts = queue->facts;
    clspec_unlock(&clspec_queues_lock);
    if (is_known)
        return 1;
    if (!handle || !CLSPEC_ASK(facts->context, GetCommandQueueInfo, handle, CLSPEC_CL_QUEUE_CONTEXT) ||
        !CLSPEC_ASK(facts->device, GetCommandQueueInfo, handle, CL_QUEUE_DEVICE) ||
        !CLSPEC_ASK(properties, GetCommandQueueInfo, handle, CLSPEC_CL_QUEUE_PROPERTIES))
        return 0;
    facts->profiles = (properties & CLSPEC_CL_QUEUE_PROFILING_ENABLE) != 0;
    return 1;
}

cl_int CL_API_CALL clspec_capture_GetCommandQueueInfo(cl_command_queue handle, cl_uint what, size_t size, void *value,
                                                      size_t *size_ret)
{
    clspec_queue queue = clspec_queue_record(handle);
    size_t length;
    cl_int status;
    if (queue.hides_profiling && what == CLSPEC_CL_QUEUE_PROPERTIES_ARRAY &&
        clspec_next()->GetCommandQueueInfo(handle, what, 0, NULL, &length) == CL_SUCCESS)
        return clspec_answer(queue.given, queue.given_count * sizeof *queue.given, size, value, size_ret);
    status = clspec_next()->GetCommandQueueInfo(handle, what, size, value, size_ret);
    if (status == CL_SUCCESS && value && queue.hides_profiling && what == CLSPEC_CL_QUEUE_PROPERTIES)
        *(uint64_t *)value &= ~(uint64_t)CLSPEC_CL_QUEUE_PROFILING_ENABLE;
    if (status == CL_SUCCESS && value && queue.references && what == CLSPEC_CL_QUEUE_REFERENCE_COUNT)
        --*(cl_uint *)value;
    return status;
}

cl_int CL_API_CALL clspec_capture_GetEventProfilingInfo(cl_event handle, cl_uint what, size_t size, void *value,
                                                        size_t *size_ret)
{
    cl_command_queue queue;
    clspec_collect_times(); /* The application may have polled for its launch to end. */
    if (handle && CLSPEC_ASK(queue, GetEventInfo, handle, CLSPEC_CL_EVENT_COMMAND_QUEUE) && queue &&
        clspec_queue_record(queue).hides_profiling)
        return CLSPEC_CL_PROFILING_INFO_NOT_AVAILABLE;
    return clspec_next()->GetEventProfilingInfo(handle, what, size, value, size_ret);
}
