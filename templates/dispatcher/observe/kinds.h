/* The kinds of launch that this process has made, and their records in the capture. A kind lasts as long as the
   process. Any thread may call these. */

#pragma once

#include "launch/launch.h"
#include "observe/outcomes.h"
#include "observe/schedule.h"
#include "observe/store.h"

typedef struct clspec_kind clspec_kind;

/* What is to be done with one launch. */
typedef struct {
    clspec_kind *kind; /* NULL if there are too many */
    uint64_t number;   /* among its kind's launches, from 1 */
    int is_sampled, is_first_sample, is_timed;
} clspec_launch_plan;

CLSPEC_INTERNAL clspec_launch_plan clspec_plan_launch(const clspec_launch *launch, const clspec_object *program,
                                                      cl_device_id device);

/* Returns how many launches its time stands for, if it is timed. */
CLSPEC_INTERNAL uint64_t clspec_count_in_kind(const clspec_launch_plan *plan, const clspec_launch *launch,
                                              clspec_ending ending);

/* The application has asked for the CL_KERNEL_WORK_GROUP_SIZE of a kernel with this name. */
CLSPEC_INTERNAL void clspec_note_limit_query(const char *kernel);

/* A clspec_time_receiver, whose owner is a kind. */
CLSPEC_INTERNAL void clspec_add_time(void *owner, uint64_t weight, uint64_t nanoseconds);

/* Starts the record of a planned sample. */
CLSPEC_INTERNAL void clspec_start_sample_record(const clspec_launch_plan *plan, clspec_buffer *json);

/* Ends a planned sample, once its launch is counted: writes the record, or if there is a failure, that. */
CLSPEC_INTERNAL void clspec_write_sample(const clspec_launch_plan *plan, const clspec_launch *launch,
                                         clspec_ending ending, clspec_buffer *json, const char *failure);

/* Writes the totals that are not yet written, and from now on writes them at each launch. */
CLSPEC_INTERNAL void clspec_finish_kinds(void);
