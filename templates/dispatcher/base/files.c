#include "base/files.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/system.h"

#define CLSPEC_MAX_FILE ((size_t)256 << 20)

int clspec_read_whole(const char *path, int own, clspec_buffer *into)
{
    clspec_file file = clspec_open_to_read(path, own);
    char block[8192];
    long count;
    if (file == CLSPEC_NO_FILE)
        return 0;
    do {
        count = clspec_read(file, block, sizeof block);
        clspec_append(into, block, count > 0 ? (size_t)count : 0);
    } while (count > 0 && !into->failed && into->size <= CLSPEC_MAX_FILE);
    clspec_close(file);
    return count == 0 && !into->failed;
}

int clspec_read_file(const char *path, clspec_buffer *into)
{
    return clspec_read_whole(path, 0, into);
}

int clspec_write_and_close(clspec_file file, const void *bytes, size_t count)
{
    int written;
    if (file == CLSPEC_NO_FILE)
        return 0;
    written = clspec_write(file, bytes, count);
    clspec_close(file);
    return written;
}

int clspec_append_to_file(const char *path, const char *text)
{
    return clspec_write_and_close(clspec_open_to_append(path), text, strlen(text));
}

int clspec_is_separator(char c)
{
    return c == '/' || c == '\\';
}

void clspec_make_parents(char *path)
{
    char *at;
    for (at = path + 1; *at; at++) {
        char separator = *at;
        if (!clspec_is_separator(separator))
            continue;
        *at = 0;
        clspec_make_directory(path);
        *at = separator;
    }
}

uint64_t clspec_place_of(const char *path)
{
    const char *end = path + strlen(path);
    uint64_t place = 0, ups = 0;
    while (end > path) {
        const char *start = end;
        size_t size;
        while (start > path && !clspec_is_separator(start[-1]))
            start--;
        size = (size_t)(end - start);
        if (size == 2 && !memcmp(start, "..", 2))
            ups++;
        else if (size && (size > 1 || *start != '.') && !(ups && ups--))
            place = 31 * place + clspec_fingerprint(start, size);
        end = start > path ? start - 1 : path;
    }
    return place + 2 * ups + (uint64_t)clspec_is_separator(*path);
}

void clspec_append_path(clspec_buffer *into, const char *directory, size_t size, const char *path)
{
    if (size && !clspec_is_absolute(path)) {
        clspec_append(into, directory, size);
        clspec_append_text(into, "/");
    }
    clspec_append_text(into, path);
}
