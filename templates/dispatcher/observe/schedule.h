/* Which launches of a kind are sampled, and which are timed. The caller keeps threads apart. */

#pragma once

#include "base/common.h"

/* All 0 at first. */
typedef struct {
    uint64_t due;         /* the launch from which the next sample is wanted */
    uint64_t not_before;  /* after a failure */
    uint64_t least, most; /* the items of the samples so far */
    uint64_t last_timed;  /* a launch */
    unsigned samples, failures;
    int is_sampling, is_done;
} clspec_schedule;

/* `launch` counts from 1. If the answer is yes, clspec_end_sampling must follow. */
CLSPEC_INTERNAL int clspec_start_sampling(clspec_schedule *schedule, uint64_t launch, uint64_t items);

typedef enum { CLSPEC_NOT_SAVED, CLSPEC_SAVED, CLSPEC_SAVED_REFUSAL } clspec_sampling_result;

CLSPEC_INTERNAL void clspec_end_sampling(clspec_schedule *schedule, uint64_t launch, uint64_t items,
                                         clspec_sampling_result result);

/* Whether to time this launch, given the mean of those so far in nanoseconds. */
CLSPEC_INTERNAL int clspec_is_worth_timing(uint64_t launch, uint64_t mean);

/* Notes that the launch is timed. Returns how many it stands for: itself and those since the last. */
CLSPEC_INTERNAL uint64_t clspec_weigh_timing(clspec_schedule *schedule, uint64_t launch);
