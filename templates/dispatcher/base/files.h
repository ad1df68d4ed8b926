/* Whole files and paths, on either system. */

#pragma once

#include "base/buffer.h"
#include "base/system.h"

CLSPEC_INTERNAL int clspec_read_whole(const char *path, int own, clspec_buffer *into);

CLSPEC_INTERNAL int clspec_read_file(const char *path, clspec_buffer *into);

/* Writes to a file that was just opened, or could not be, and closes it. */
CLSPEC_INTERNAL int clspec_write_and_close(clspec_file file, const void *bytes, size_t count);

/* Opens the file anew each time: the application may close descriptors that it does not know. */
CLSPEC_INTERNAL int clspec_append_to_file(const char *path, const char *text);

CLSPEC_INTERNAL int clspec_is_separator(char c);

/* Makes the directories above a file. `path` is changed and restored. */
CLSPEC_INTERNAL void clspec_make_parents(char *path);

/* The same for `a/b.h` and `./a/../a/b.h`, so that files that include each other are read once. */
CLSPEC_INTERNAL uint64_t clspec_place_of(const char *path);

/* Appends the path as seen from the first `size` bytes of `directory`. */
CLSPEC_INTERNAL void clspec_append_path(clspec_buffer *into, const char *directory, size_t size, const char *path);
