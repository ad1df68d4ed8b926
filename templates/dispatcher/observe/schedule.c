#include "observe/schedule.h"

#include "base/hash.h"

#define CLSPEC_MOST_SAMPLES 10
#define CLSPEC_MOST_FAILURES 24
#define CLSPEC_SAMPLE_SPACING 8 /* How long a run will be is not known, so samples thin out by this factor. */
#define CLSPEC_FAR_RANGE 4      /* A range this many times larger or smaller than any sample's gets its own. */

#define CLSPEC_ALL_TIMED 32       /* the first launches */
#define CLSPEC_TIMED_ONE_IN 32    /* of the rest, unless they are long */
#define CLSPEC_LONG_LAUNCH 200000 /* nanoseconds, beside which an event costs nothing */

int clspec_start_sampling(clspec_schedule *schedule, uint64_t launch, uint64_t items)
{
    int is_far = items / CLSPEC_FAR_RANGE > schedule->most || items < schedule->least / CLSPEC_FAR_RANGE;
    if (schedule->is_done || schedule->is_sampling || launch < schedule->not_before ||
        (launch < schedule->due && !is_far))
        return 0;
    return schedule->is_sampling = 1;
}

void clspec_end_sampling(clspec_schedule *schedule, uint64_t launch, uint64_t items, clspec_sampling_result result)
{
    schedule->is_sampling = 0;
    if (result == CLSPEC_NOT_SAVED) { /* The next three are tried, and then ever fewer. */
        schedule->not_before = launch + ((uint64_t)1 << ++schedule->failures) / 8;
        schedule->is_done = schedule->failures == CLSPEC_MOST_FAILURES;
        return;
    }
    schedule->least = !schedule->samples || items < schedule->least ? items : schedule->least;
    schedule->most = items > schedule->most ? items : schedule->most;
    schedule->due = launch == 1 ? 2 : CLSPEC_SAMPLE_SPACING;
    while (schedule->due <= launch)
        schedule->due *= CLSPEC_SAMPLE_SPACING;
    schedule->is_done = ++schedule->samples == CLSPEC_MOST_SAMPLES || result == CLSPEC_SAVED_REFUSAL;
}

/* The choice is scattered, so that it does not fall in step with a pattern of the application's. */
int clspec_is_worth_timing(uint64_t launch, uint64_t mean)
{
    return launch <= CLSPEC_ALL_TIMED || mean >= CLSPEC_LONG_LAUNCH ||
           clspec_scatter(launch) <= UINTPTR_MAX / CLSPEC_TIMED_ONE_IN;
}

uint64_t clspec_weigh_timing(clspec_schedule *schedule, uint64_t launch)
{
    uint64_t weight = launch > schedule->last_timed ? launch - schedule->last_timed : 1;
    schedule->last_timed += weight;
    return weight;
}
