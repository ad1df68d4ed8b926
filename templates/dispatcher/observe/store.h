/* The capture's folder: its objects, and the bound on its size. docs/capture.md has the format.
 *
 * Objects are added in batches. A batch waits in pending/ and is moved into objects/ whole or not at all, so a
 * sample that fails leaves nothing behind. Processes share the bound through the file `usage`, to which each
 * appends one byte for every block of the disk that it takes.
 */

#pragma once

#include "base/buffer.h"

#define CLSPEC_STORE_BLOCK 4096

/* HASH-SIZE, or empty. */
typedef struct {
    char text[40];
} clspec_object;

/* How many eighths of the bound the capture may hold after a write. What is needed most can be written longest. */
typedef enum { CLSPEC_FOR_LATER_SAMPLES = 2, CLSPEC_FOR_FIRST_SAMPLES = 7, CLSPEC_FOR_RECORDS = 8 } clspec_share;

typedef struct {
    clspec_share share;
    uintptr_t number;      /* among this process's batches; 0 until it has a new object */
    uint64_t blocks, room; /* that its new objects take, and may take */
    const char *shortage;  /* the failure, should they take more */
    clspec_buffer staged;  /* clspec_object */
    const char *failure;   /* why it cannot be committed, or NULL */
} clspec_batch;

/* Makes the folder a capture, or joins the one that it is. Returns why it cannot, or NULL. */
CLSPEC_INTERNAL const char *clspec_open_store(const char *folder, uint64_t limit);

/* Appends the path of a file or folder of the capture. */
CLSPEC_INTERNAL void clspec_append_store_path(clspec_buffer *into, const char *name);

/* Counts blocks against the bound. Returns why they may not be written, or NULL. */
CLSPEC_INTERNAL const char *clspec_reserve_blocks(uint64_t blocks, clspec_share share);

CLSPEC_INTERNAL void clspec_start_batch(clspec_batch *batch, clspec_share share);

/* Adds the bytes to the batch unless the capture has them, and returns their name. */
CLSPEC_INTERNAL clspec_object clspec_stage(clspec_batch *batch, const void *bytes, size_t count);

/* Commits the batch, or removes its files if it has a failure. Returns that, or NULL. */
CLSPEC_INTERNAL const char *clspec_finish_batch(clspec_batch *batch);

/* Whether a failure of this module says that space has run out. */
CLSPEC_INTERNAL int clspec_is_shortage(const char *failure);

#define CLSPEC_NO_MEMORY "memory ran out"
#define CLSPEC_NOT_WRITTEN "the capture's files could not be written; the disk may be full"
