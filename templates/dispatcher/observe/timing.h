/* The events of launches whose device time is still to be read. It is read after the application has waited for
   something, and never at exit, when the driver may be gone. */

#pragma once

#include "driver/opencl.h"

/* Gets the time of one launch, which stands for `weight` of them. */
typedef void (*clspec_time_receiver)(void *owner, uint64_t weight, uint64_t nanoseconds);

/* Whether another event can be kept. */
CLSPEC_INTERNAL int clspec_can_time(void);

/* Takes over a reference to the event. */
CLSPEC_INTERNAL void clspec_time_later(cl_event event, clspec_time_receiver receive, void *owner, uint64_t weight);

/* Reads the times of the launches that have ended. It never waits. */
CLSPEC_INTERNAL void clspec_collect_times(void);

/* Tells whether an event that is complete has a time. */
CLSPEC_INTERNAL int clspec_duration_of(cl_event event, uint64_t *nanoseconds);
