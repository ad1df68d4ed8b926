#include "observe/timing.h"

#include "base/atomic.h"
#include "base/system.h"
#include "driver/queries.h"

#define CLSPEC_TIMED_EVENTS 4096
#define CLSPEC_TIMING_BATCH 64 /* An application that never waits has its times read after so many. */
#define CLSPEC_TIMING_MISSES \
    4 /* Unfinished launches that end a pass. Each goes to the back, so none blocks the rest. */

typedef struct {
    cl_event event;
    clspec_time_receiver receive;
    void *owner;
    uint64_t weight;
} clspec_timed;

static clspec_mutex clspec_timing_lock = CLSPEC_UNLOCKED;
static struct {
    clspec_timed *ring;
    size_t first;
    clspec_atomic count, added;
} clspec_timing;

static void clspec_push_timed(const clspec_timed *timed)
{
    size_t count;
    int kept;
    clspec_lock(&clspec_timing_lock);
    if (!clspec_timing.ring)
        clspec_timing.ring = (clspec_timed *)malloc(CLSPEC_TIMED_EVENTS * sizeof *timed);
    count = clspec_load(&clspec_timing.count);
    kept = clspec_timing.ring && count < CLSPEC_TIMED_EVENTS;
    if (kept) {
        clspec_timing.ring[(clspec_timing.first + count) % CLSPEC_TIMED_EVENTS] = *timed;
        clspec_store(&clspec_timing.count, count + 1);
    }
    clspec_unlock(&clspec_timing_lock);
    if (!kept)
        clspec_next()->ReleaseEvent(timed->event);
}

static int clspec_pop_timed(clspec_timed *timed)
{
    size_t count;
    clspec_lock(&clspec_timing_lock);
    if ((count = clspec_load(&clspec_timing.count)) != 0) {
        *timed = clspec_timing.ring[clspec_timing.first];
        clspec_timing.first = (clspec_timing.first + 1) % CLSPEC_TIMED_EVENTS;
        clspec_store(&clspec_timing.count, count - 1);
    }
    clspec_unlock(&clspec_timing_lock);
    return count != 0;
}

int clspec_duration_of(cl_event event, uint64_t *nanoseconds)
{
    uint64_t start, end;
    if (!CLSPEC_ASK(start, GetEventProfilingInfo, event, CLSPEC_CL_PROFILING_COMMAND_START) ||
        !CLSPEC_ASK(end, GetEventProfilingInfo, event, CLSPEC_CL_PROFILING_COMMAND_END) || end < start)
        return 0;
    *nanoseconds = end - start;
    return 1;
}

void clspec_collect_times(void)
{
    size_t left = clspec_load(&clspec_timing.count), misses = 0;
    clspec_timed timed;
    for (; left && misses < CLSPEC_TIMING_MISSES && clspec_pop_timed(&timed); left--) {
        uint64_t nanoseconds;
        cl_int state = -1;
        if (CLSPEC_ASK(state, GetEventInfo, timed.event, CLSPEC_CL_EVENT_COMMAND_EXECUTION_STATUS) && state > 0) {
            clspec_push_timed(&timed);
            misses++;
            continue;
        }
        if (state == 0 && clspec_duration_of(timed.event, &nanoseconds))
            timed.receive(timed.owner, timed.weight, nanoseconds);
        clspec_next()->ReleaseEvent(timed.event);
    }
}

int clspec_can_time(void)
{
    if (clspec_add(&clspec_timing.added, 1) % CLSPEC_TIMING_BATCH == 0)
        clspec_collect_times();
    return clspec_load(&clspec_timing.count) < CLSPEC_TIMED_EVENTS;
}

void clspec_time_later(cl_event event, clspec_time_receiver receive, void *owner, uint64_t weight)
{
    clspec_timed timed;
    timed.event = event;
    timed.receive = receive;
    timed.owner = owner;
    timed.weight = weight;
    clspec_push_timed(&timed);
}
