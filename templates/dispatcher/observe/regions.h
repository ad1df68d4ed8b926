/* Where in memory a launch's arguments lie, and which of them overlap. */

#pragma once

#include "base/buffer.h"
#include "driver/opencl.h"

typedef struct {
    cl_uint type, order, channel_type;
    size_t element_size, width, height, depth, array_size, row_pitch;
    int from_buffer;
} clspec_image;

/* The memory that one argument can reach. */
typedef struct {
    cl_mem handle;       /* to read it through; NULL for shared virtual memory */
    uintptr_t owner;     /* the buffer, image or allocation that it is a part of */
    size_t origin, size; /* in that owner */
    uintptr_t host;      /* where the application's own memory holds it, or 0 */
    uint64_t flags;      /* of the argument's object */
    int is_hidden;       /* the host may not read `handle` */
    clspec_image image;  /* its type is 0 for other memory */
    size_t block;        /* set by clspec_gather_blocks */
} clspec_region;

/* A run of one owner's bytes that regions cover without a gap. */
typedef struct {
    uintptr_t owner;
    size_t origin, size;
    int is_shared_virtual;
} clspec_block;

/* Each returns why the memory cannot be saved, or NULL. */
CLSPEC_INTERNAL const char *clspec_region_of_buffer(cl_mem handle, clspec_region *region);
CLSPEC_INTERNAL const char *clspec_region_of_image(cl_mem handle, clspec_region *region);
CLSPEC_INTERNAL const char *clspec_region_of_pointer(const void *pointer, clspec_region *region);
CLSPEC_INTERNAL const char *clspec_gather_blocks(clspec_region *regions, size_t count, clspec_buffer *blocks);

/* An image's rows and slices. The layers of an array are one or the other. */
CLSPEC_INTERNAL size_t clspec_image_rows(const clspec_image *image);
CLSPEC_INTERNAL size_t clspec_image_slices(const clspec_image *image);
