#include "observe/snapshot.h"

#include "driver/functions.h"
#include "observe/json.h"

#define CLSPEC_PIECE ((size_t)4 << 20)

void clspec_open_reader(clspec_memory_reader *reader, clspec_batch *batch, cl_context context, cl_device_id device,
                        size_t largest)
{
    memset(reader, 0, sizeof *reader);
    reader->batch = batch;
    reader->context = context;
    reader->capacity = largest < CLSPEC_PIECE ? largest + 1 : CLSPEC_PIECE;
    if ((reader->piece = (char *)malloc(reader->capacity)) == NULL)
        batch->failure = CLSPEC_NO_MEMORY;
    else if ((reader->queue = clspec_next()->CreateCommandQueue(context, device, 0, NULL)) == NULL)
        batch->failure = "the driver gave no queue to read its memory on";
}

void clspec_close_reader(clspec_memory_reader *reader)
{
    if (reader->staging)
        clspec_next()->ReleaseMemObject(reader->staging);
    if (reader->queue)
        clspec_next()->ReleaseCommandQueue(reader->queue);
    free(reader->piece);
}

static void clspec_store_piece(clspec_memory_reader *reader, clspec_buffer *json)
{
    if (reader->used) {
        clspec_object object = clspec_stage(reader->batch, reader->piece, reader->used);
        clspec_json_text(json, NULL, object.text);
    }
    reader->used = 0;
}

/* Counts `size` more bytes in the piece, if their read went well. */
static void clspec_take_bytes(clspec_memory_reader *reader, cl_int status, size_t size)
{
    reader->used += size;
    if (status != CL_SUCCESS && !reader->batch->failure)
        reader->batch->failure = "the driver would not read its memory";
}

static cl_mem clspec_staging_of(clspec_memory_reader *reader)
{
    if (!reader->staging)
        reader->staging =
            clspec_next()->CreateBuffer(reader->context, CLSPEC_CL_MEM_READ_WRITE, reader->capacity, NULL, NULL);
    return reader->staging;
}

static cl_int clspec_read_buffer(clspec_memory_reader *reader, cl_mem handle, size_t at, size_t size)
{
    return clspec_next()->EnqueueReadBuffer(reader->queue, handle, 1, at, size, reader->piece + reader->used, 0, NULL,
                                            NULL);
}

static cl_int clspec_read_bytes(clspec_memory_reader *reader, const clspec_region *region, size_t at, size_t size)
{
    cl_int status;
    if (!region->handle)
        return clspec_next()->EnqueueSVMMemcpy(reader->queue, 1, reader->piece + reader->used,
                                               (const char *)region->host + at, size, 0, NULL, NULL);
    if (!region->is_hidden)
        return clspec_read_buffer(reader, region->handle, at, size);
    status = clspec_next()->EnqueueCopyBuffer(reader->queue, region->handle, clspec_staging_of(reader), at, 0, size, 0,
                                              NULL, NULL);
    return status == CL_SUCCESS ? clspec_read_buffer(reader, reader->staging, 0, size) : status;
}

/* Reads the region from `at` to its end. */
static void clspec_read_region(clspec_memory_reader *reader, const clspec_region *region, size_t at,
                               clspec_buffer *json)
{
    while (at < region->size && !reader->batch->failure) {
        size_t room = reader->capacity - reader->used, size = region->size - at < room ? region->size - at : room;
        clspec_take_bytes(reader, clspec_read_bytes(reader, region, at, size), size);
        at += size;
        if (size == room)
            clspec_store_piece(reader, json);
    }
}

static cl_int clspec_read_rows(clspec_memory_reader *reader, const clspec_region *region, size_t row, size_t slice,
                               size_t rows)
{
    size_t origin[3] = {0, 0, 0}, extent[3] = {1, 1, 1};
    cl_int status;
    origin[1] = row;
    origin[2] = slice;
    extent[0] = region->image.width;
    extent[1] = rows;
    if (!region->is_hidden)
        return clspec_next()->EnqueueReadImage(reader->queue, region->handle, 1, origin, extent, 0, 0,
                                               reader->piece + reader->used, 0, NULL, NULL);
    status = clspec_next()->EnqueueCopyImageToBuffer(reader->queue, region->handle, clspec_staging_of(reader), origin,
                                                     extent, 0, 0, NULL, NULL);
    return status == CL_SUCCESS ? clspec_read_buffer(reader, reader->staging, 0, rows * region->image.row_pitch)
                                : status;
}

static void clspec_read_image(clspec_memory_reader *reader, const clspec_region *region, clspec_buffer *json)
{
    size_t pitch = region->image.row_pitch, height = clspec_image_rows(&region->image), done = 0;
    if (pitch > reader->capacity && !reader->batch->failure)
        reader->batch->failure = "one of its images has rows of more than 4 MiB";
    while (done < height * clspec_image_slices(&region->image) && !reader->batch->failure) {
        size_t row = done % height, fit = (reader->capacity - reader->used) / pitch;
        size_t rows = height - row < fit ? height - row : fit;
        if (rows)
            clspec_take_bytes(reader, clspec_read_rows(reader, region, row, done / height, rows), rows * pitch);
        else
            clspec_store_piece(reader, json);
        done += rows;
    }
}

/* Each part is read through an argument's own handle, since the application may have released their parent. */
void clspec_read_block(clspec_memory_reader *reader, const clspec_block *block, const clspec_region *regions,
                       size_t count, clspec_buffer *json)
{
    size_t at = block->origin, i = 0;
    clspec_append_text(json, "[");
    while (i < count) {
        const clspec_region *region = &regions[i++];
        if (region->owner != block->owner || region->origin > at || region->origin + region->size <= at ||
            at == block->origin + block->size)
            continue;
        if (region->image.type && !region->image.from_buffer)
            clspec_read_image(reader, region, json);
        else
            clspec_read_region(reader, region, at - region->origin, json);
        at = region->origin + region->size;
        i = 0;
    }
    clspec_store_piece(reader, json);
    clspec_append_text(json, "]");
}
