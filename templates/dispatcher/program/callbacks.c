#include "program/callbacks.h"

#include "base/system.h"
#include "driver/opencl.h"

static clspec_mutex clspec_callbacks_lock = CLSPEC_UNLOCKED;
static clspec_callback *clspec_due_callbacks;
static uintptr_t clspec_last_ticket;

void *clspec_expect_callback(clspec_callback *callback)
{
    uintptr_t ticket;
    clspec_lock(&clspec_callbacks_lock);
    callback->ticket = ticket = ++clspec_last_ticket;
    callback->thread = clspec_thread_id();
    callback->arrival = CLSPEC_NOT_CALLED;
    callback->has_returned = 0;
    callback->next = clspec_due_callbacks;
    clspec_due_callbacks = callback;
    clspec_unlock(&clspec_callbacks_lock);
    return (void *)ticket;
}

static clspec_callback **clspec_find_callback(uintptr_t ticket)
{
    clspec_callback **link = &clspec_due_callbacks;
    while (*link && (*link)->ticket != ticket)
        link = &(*link)->next;
    return link;
}

void CL_API_CALL clspec_receive_callback(cl_program handle, void *ticket)
{
    clspec_callback **link, *callback, *late = NULL;
    (void)handle;
    clspec_lock(&clspec_callbacks_lock);
    link = clspec_find_callback((uintptr_t)ticket);
    if ((callback = *link) != NULL && callback->has_returned) {
        *link = callback->next;
        late = callback;
    } else if (callback) {
        callback->arrival = callback->thread == clspec_thread_id() ? CLSPEC_CALLED_HERE : CLSPEC_CALLED_ELSEWHERE;
    }
    clspec_unlock(&clspec_callbacks_lock);
    if (late)
        late->task.run(&late->task);
}

clspec_arrival clspec_call_returned(clspec_callback *callback, int keeps_waiting)
{
    clspec_arrival arrival;
    clspec_lock(&clspec_callbacks_lock);
    arrival = callback->arrival;
    callback->has_returned = 1;
    if (arrival != CLSPEC_NOT_CALLED || !keeps_waiting)
        *clspec_find_callback(callback->ticket) = callback->next;
    clspec_unlock(&clspec_callbacks_lock);
    return arrival;
}

void clspec_deliver(clspec_callback *callback, clspec_arrival arrival)
{
    if (arrival == CLSPEC_CALLED_HERE || !clspec_start_task(&callback->task))
        callback->task.run(&callback->task);
}
