/* Reads device memory into a batch of objects, a piece at a time, so that a large buffer needs no large copy. */

#pragma once

#include "observe/regions.h"
#include "observe/store.h"

typedef struct {
    clspec_batch *batch; /* gets the objects, and any failure */
    cl_context context;
    cl_command_queue queue; /* its own: the application's may hold what another thread has just enqueued */
    cl_mem staging;         /* for memory that the host may not read */
    char *piece;
    size_t capacity, used;
} clspec_memory_reader;

/* `largest` is the size of the largest block that will be read. */
CLSPEC_INTERNAL void clspec_open_reader(clspec_memory_reader *reader, clspec_batch *batch, cl_context context,
                                        cl_device_id device, size_t largest);

/* Appends the block's objects as a JSON list. `regions` are those that the block was gathered from. */
CLSPEC_INTERNAL void clspec_read_block(clspec_memory_reader *reader, const clspec_block *block,
                                       const clspec_region *regions, size_t count, clspec_buffer *json);

CLSPEC_INTERNAL void clspec_close_reader(clspec_memory_reader *reader);
