/* One launch with its arguments, and its memory before and after. */

#pragma once

#include "launch/launch.h"
#include "observe/outcomes.h"
#include "observe/queues.h"
#include "observe/snapshot.h"

typedef struct {
    clspec_batch batch; /* its failure is the sample's */
    clspec_memory_reader reader;
    clspec_buffer kinds;   /* clspec_parameter_kind, for each argument */
    clspec_buffer regions; /* clspec_region: of the arguments that have one, in order, then of the indirect pointers */
    clspec_buffer blocks;  /* clspec_block */
    clspec_buffer before;  /* each block's objects as a JSON list, NUL-terminated */
    uint64_t size;
} clspec_sample;

/* Pauses the application and reads the launch's memory. Returns why that failed; or NULL, and then
   clspec_finish_sample must follow the launch. */
CLSPEC_INTERNAL const char *clspec_start_sample(clspec_sample *sample, const clspec_launch *launch,
                                                const clspec_queue_facts *queue, clspec_share share);

/* Waits for the launch, if it has an event, reads its memory and lets the application go on. Appends the fields of a
   `sample` record but `kind` and `launch`. Returns why the record must not be written, or NULL. */
CLSPEC_INTERNAL const char *clspec_finish_sample(clspec_sample *sample, const clspec_launch *launch,
                                                 clspec_ending ending, cl_event event, clspec_buffer *json);
