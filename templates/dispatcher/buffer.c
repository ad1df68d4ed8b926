/* A growing array of bytes. A failed allocation is remembered, so callers check once at the end. */

typedef struct {
    char *data; /* NUL-terminated once anything was appended */
    size_t size, capacity;
    int failed;
} clspec_buffer;

#define CLSPEC_EMPTY_BUFFER {NULL, 0, 0, 0}

static void clspec_append(clspec_buffer *buffer, const void *bytes, size_t count)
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

static void clspec_append_text(clspec_buffer *buffer, const char *text)
{
    clspec_append(buffer, text, strlen(text));
}

static void clspec_append_number(clspec_buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + number % 10);
    while (number /= 10);
    clspec_append(buffer, digits + at, sizeof digits - at);
}

static void clspec_free_buffer(clspec_buffer *buffer)
{
    free(buffer->data);
    memset(buffer, 0, sizeof *buffer);
}
