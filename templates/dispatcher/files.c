/* Whole files and paths, on either system. */

#define CLSPEC_MAX_FILE ((size_t)256 << 20)

static int clspec_read_whole(const char *path, int own, clspec_buffer *into)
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

static int clspec_read_file(const char *path, clspec_buffer *into)
{
    return clspec_read_whole(path, 0, into);
}

/* Writes to a file that was just opened, or could not be, and closes it. */
static int clspec_write_and_close(clspec_file file, const void *bytes, size_t count)
{
    int written;
    if (file == CLSPEC_NO_FILE)
        return 0;
    written = clspec_write(file, bytes, count);
    clspec_close(file);
    return written;
}

/* Opens the file anew each time: the application may close descriptors that it does not know. */
static int clspec_append_to_file(const char *path, const char *text)
{
    return clspec_write_and_close(clspec_open_to_append(path), text, strlen(text));
}

/* Makes the directories above a file. `path` is changed and restored. */
static void clspec_make_parents(char *path)
{
    char *at;
    for (at = path + 1; *at; at++) {
        char separator = *at;
        if (separator != '/' && separator != '\\')
            continue;
        *at = 0;
        clspec_make_directory(path);
        *at = separator;
    }
}

static const char *clspec_text_of(const clspec_buffer *buffer)
{
    return buffer->data ? buffer->data : "";
}

static void clspec_append_hex(clspec_buffer *buffer, const unsigned char digest[32])
{
    int i;
    for (i = 0; i < 64; i++)
        clspec_append(buffer, &"0123456789abcdef"[(digest[i / 2] >> (i % 2 ? 0 : 4)) & 15], 1);
}

/* Hashes one of several fields, so that no two lists of fields hash alike. */
static void clspec_hash_field(clspec_hash *hash, const void *bytes, size_t count)
{
    uint64_t length = count;
    clspec_hash_add(hash, &length, sizeof length);
    clspec_hash_add(hash, bytes, count);
}

static void clspec_hash_text(clspec_hash *hash, const char *text)
{
    clspec_hash_field(hash, text, strlen(text));
}

static void clspec_digest_of(const void *bytes, size_t count, unsigned char digest[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_add(&hash, bytes, count);
    clspec_hash_finish(&hash, digest);
}
