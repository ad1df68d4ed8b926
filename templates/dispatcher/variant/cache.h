/* Variants' binaries on disk. An entry is the SHA-256 of its key and content, then the content; it is written
   under another name and renamed. Whatever goes wrong here costs a build, which needs the source. */

#pragma once

#include "base/buffer.h"
#include "driver/opencl.h"

/* The key for contents on a device, under this driver and this version of clspec. */
CLSPEC_INTERNAL void clspec_cache_key(const unsigned char contents[32], cl_device_id device, unsigned char key[32]);

/* What the entry holds, which lies in `entry` and runs to its end; or NULL. */
CLSPEC_INTERNAL const unsigned char *clspec_read_cached(const unsigned char key[32], clspec_buffer *entry);

/* A built program, or NULL. */
CLSPEC_INTERNAL cl_program clspec_load_cached(const unsigned char key[32], cl_context context, cl_device_id device,
                                              const char *options);

/* Stores an entry, and tells whether that worked. */
CLSPEC_INTERNAL int clspec_write_cached(const unsigned char key[32], const void *bytes, size_t size);

/* The entry serves an application that keeps binaries, and so may never give the source to make it again. Such
   entries are the last to be evicted. */
CLSPEC_INTERNAL void clspec_keep_cached(const unsigned char key[32]);

/* `mark` is text from the program's source. Some drivers put the source in the binary: that is not stored. */
CLSPEC_INTERNAL void clspec_store_cached(const unsigned char key[32], cl_program handle, cl_device_id device,
                                         const char *mark);
