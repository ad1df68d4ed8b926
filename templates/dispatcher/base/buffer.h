/* A growing array of bytes. A failed allocation is remembered, so callers check once at the end. */

#pragma once

#include "base/common.h"

typedef struct {
    char *data; /* NUL-terminated once anything was appended */
    size_t size, capacity;
    int failed;
} clspec_buffer;

#define CLSPEC_EMPTY_BUFFER {NULL, 0, 0, 0}

/* A buffer as an array of another type. */
#define CLSPEC_COUNT(buffer, type) ((buffer).size / sizeof(type))
#define CLSPEC_ITEMS(buffer, type) ((type *)(void *)(buffer).data)

CLSPEC_INTERNAL void clspec_append(clspec_buffer *buffer, const void *bytes, size_t count);

CLSPEC_INTERNAL void clspec_append_text(clspec_buffer *buffer, const char *text);

CLSPEC_INTERNAL void clspec_append_number(clspec_buffer *buffer, uint64_t number);

CLSPEC_INTERNAL void clspec_free_buffer(clspec_buffer *buffer);

/* Makes `buffer` hold `size` zero bytes, and a NUL after them. */
CLSPEC_INTERNAL int clspec_make_room(clspec_buffer *buffer, size_t size);

CLSPEC_INTERNAL const char *clspec_text_of(const clspec_buffer *buffer);

/* A list of texts keeps each one's NUL. */
CLSPEC_INTERNAL void clspec_list_text(clspec_buffer *list, const char *text);

CLSPEC_INTERNAL const char *clspec_after_text(const char *text);

/* The offset of the first `needle` at or after `from`, or `length`. */
CLSPEC_INTERNAL size_t clspec_find(const char *source, size_t length, size_t from, const char *needle);
