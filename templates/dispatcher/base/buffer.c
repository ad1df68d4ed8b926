#include "base/buffer.h"

void clspec_append(clspec_buffer *buffer, const void *bytes, size_t count)
{
    if (buffer->failed)
        return;
    if (buffer->size + count >= buffer->capacity) {
        size_t capacity = 2 * buffer->capacity + count + 64;
        char *data = (char *)realloc(buffer->data, capacity);
        if (!data) {
            buffer->failed = 1;
            return;
        }
        buffer->data = data;
        buffer->capacity = capacity;
    }
    if (count)
        memcpy(buffer->data + buffer->size, bytes, count);
    buffer->size += count;
    buffer->data[buffer->size] = 0;
}

void clspec_append_text(clspec_buffer *buffer, const char *text)
{
    clspec_append(buffer, text, strlen(text));
}

void clspec_append_number(clspec_buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    clspec_append(buffer, digits + at, sizeof digits - at);
}

void clspec_free_buffer(clspec_buffer *buffer)
{
    free(buffer->data);
    memset(buffer, 0, sizeof *buffer);
}

int clspec_make_room(clspec_buffer *buffer, size_t size)
{
    clspec_free_buffer(buffer);
    buffer->data = (char *)calloc(1, size + 1);
    if (buffer->data)
        buffer->size = size, buffer->capacity = size + 1;
    return buffer->data != NULL;
}

const char *clspec_text_of(const clspec_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

void clspec_list_text(clspec_buffer *list, const char *text)
{
    clspec_append(list, text, strlen(text) + 1);
}

const char *clspec_after_text(const char *text)
{
    return text + strlen(text) + 1;
}

size_t clspec_find(const char *source, size_t length, size_t from, const char *needle)
{
    size_t size = strlen(needle);
    while (from + size <= length) {
        const char *at = (const char *)memchr(source + from, needle[0], length - size + 1 - from);
        if (!at)
            break;
        if (!memcmp(at, needle, size))
            return (size_t)(at - source);
        from = (size_t)(at - source) + 1;
    }
    return length;
}
