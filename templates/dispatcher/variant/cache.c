#include "variant/cache.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "source/table.h"

#define CLSPEC_CACHE_SUFFIX ".variant"
#define CLSPEC_KEPT_SUFFIX ".kept" /* after the first */

void clspec_cache_key(const unsigned char contents[32], cl_device_id device, unsigned char key[32])
{
    static const cl_uint facts[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_DEVICE_VENDOR_ID};
    /* These change the code that AMD's compiler makes, and no query shows them. */
    static const char *const modes[] = {"GPU_ENABLE_WAVE32_MODE", "GPU_ENABLE_WGP_MODE", "GPU_ENABLE_LC",
                                        "GPU_FORCE_64BIT_PTR"};
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    clspec_hash hash;
    size_t i;
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, CLSPEC_VERSION, sizeof CLSPEC_VERSION);
    clspec_hash_field(&hash, contents, 32);
    for (i = 0; i < sizeof facts / sizeof *facts; i++)
        if (CLSPEC_FETCH(&text, GetDeviceInfo, device, facts[i]))
            clspec_hash_field(&hash, text.data, text.size);
    for (i = 0; i < sizeof modes / sizeof *modes; i++)
        clspec_hash_text(&hash, clspec_setting(modes[i], &text));
    clspec_hash_text(&hash, clspec_platform_text(device, CL_PLATFORM_VERSION, &text));
    clspec_hash_finish(&hash, key);
    free(text.data);
}

static int clspec_cache_path(const unsigned char key[32], clspec_buffer *path)
{
    if (!clspec_settings()->cache.size)
        return 0;
    clspec_append_text(path, clspec_settings()->cache.data);
    clspec_append_text(path, "/");
    clspec_append_hex(path, key);
    clspec_append_text(path, CLSPEC_CACHE_SUFFIX);
    return !path->failed;
}

static void clspec_entry_checksum(const unsigned char key[32], const void *binary, size_t size,
                                  unsigned char checksum[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_add(&hash, key, 32);
    clspec_hash_add(&hash, binary, size);
    clspec_hash_finish(&hash, checksum);
}

const unsigned char *clspec_read_cached(const unsigned char key[32], clspec_buffer *entry)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    unsigned char checksum[32];
    int whole = clspec_cache_path(key, &path) && clspec_read_whole(path.data, 1, entry);
    if (!whole && path.size && !entry->size) {
        clspec_append_text(&path, CLSPEC_KEPT_SUFFIX);
        whole = !path.failed && clspec_read_whole(path.data, 1, entry);
    }
    if ((whole = whole && entry->size > 32) != 0)
        clspec_entry_checksum(key, entry->data + 32, entry->size - 32, checksum);
    if ((whole = whole && !memcmp(checksum, entry->data, 32)) != 0)
        clspec_touch(path.data);
    free(path.data);
    return whole ? (const unsigned char *)entry->data + 32 : NULL;
}

void clspec_keep_cached(const unsigned char key[32])
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER, kept = CLSPEC_EMPTY_BUFFER;
    if (clspec_cache_path(key, &path)) {
        clspec_append_text(&kept, path.data);
        clspec_append_text(&kept, CLSPEC_KEPT_SUFFIX);
        if (!kept.failed)
            clspec_rename(path.data, kept.data);
    }
    free(path.data);
    free(kept.data);
}

cl_program clspec_load_cached(const unsigned char key[32], cl_context context, cl_device_id device, const char *options)
{
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    const unsigned char *binary = clspec_read_cached(key, &entry);
    size_t size = entry.size - 32;
    cl_program handle =
        binary ? clspec_next()->CreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL) : NULL;
    if (handle && clspec_next()->BuildProgram(handle, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        clspec_next()->ReleaseProgram(handle);
        handle = NULL;
    }
    free(entry.data);
    return handle;
}

typedef struct {
    uint64_t modified, size;
    char name[128];
} clspec_cache_file;

/* Takes entries, and what a crash left of unfinished ones, but nothing that clspec did not write. */
static void clspec_note_cache_file(void *files, const char *name, uint64_t size, uint64_t modified)
{
    clspec_cache_file file = {modified, size, {0}};
    if (strspn(name, "0123456789abcdef") != 64 ||
        strncmp(name + 64, CLSPEC_CACHE_SUFFIX, sizeof CLSPEC_CACHE_SUFFIX - 1) != 0 ||
        strlen(name) >= sizeof file.name)
        return;
    memcpy(file.name, name, strlen(name));
    clspec_append((clspec_buffer *)files, &file, sizeof file);
}

/* Kept entries first, and then the newest. */
static int clspec_by_worth(const void *a, const void *b)
{
    const clspec_cache_file *x = (const clspec_cache_file *)a, *y = (const clspec_cache_file *)b;
    int order = (strstr(y->name, CLSPEC_KEPT_SUFFIX) != NULL) - (strstr(x->name, CLSPEC_KEPT_SUFFIX) != NULL);
    return order ? order : (x->modified < y->modified) - (x->modified > y->modified);
}

/* Removes the entries that were used longest ago, until `needed` more bytes fit. */
static void clspec_trim_cache(uint64_t needed)
{
    clspec_buffer files = CLSPEC_EMPTY_BUFFER;
    size_t i;
    clspec_list_files(clspec_settings()->cache.data, clspec_note_cache_file, &files);
    if (files.size)
        qsort(files.data, CLSPEC_COUNT(files, clspec_cache_file), sizeof(clspec_cache_file), clspec_by_worth);
    for (i = 0; i < CLSPEC_COUNT(files, clspec_cache_file); i++) {
        const clspec_cache_file *file = &CLSPEC_ITEMS(files, clspec_cache_file)[i];
        char path[4096];
        if ((needed += file->size) > clspec_settings()->cache_limit &&
            (size_t)snprintf(path, sizeof path, "%s/%s", clspec_settings()->cache.data, file->name) < sizeof path)
            clspec_remove(path);
    }
    free(files.data);
}

static int clspec_write_entry(char *path, const clspec_buffer *entry)
{
    static clspec_atomic serial;
    clspec_buffer draft = CLSPEC_EMPTY_BUFFER;
    clspec_file file;
    int stored = 0;
    clspec_append_text(&draft, path);
    clspec_append_text(&draft, ".");
    clspec_append_number(&draft, clspec_process_id() * 1000 + clspec_add(&serial, 1) % 1000);
    clspec_make_parents(path);
    clspec_trim_cache(entry->size);
    if (!draft.failed && (file = clspec_open_new(draft.data)) != CLSPEC_NO_FILE) {
        stored = clspec_write_and_close(file, entry->data, entry->size) && clspec_rename(draft.data, path);
        if (!stored)
            clspec_remove(draft.data);
    }
    free(draft.data);
    return stored;
}

int clspec_write_cached(const unsigned char key[32], const void *bytes, size_t size)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER, entry = CLSPEC_EMPTY_BUFFER;
    unsigned char checksum[32];
    int stored;
    clspec_entry_checksum(key, bytes, size, checksum);
    clspec_append(&entry, checksum, 32);
    clspec_append(&entry, bytes, size);
    stored = !entry.failed && entry.size <= clspec_settings()->cache_limit && clspec_cache_path(key, &path) &&
             clspec_write_entry(path.data, &entry);
    free(path.data);
    free(entry.data);
    return stored;
}

void clspec_store_cached(const unsigned char key[32], cl_program handle, cl_device_id device, const char *mark)
{
    clspec_buffer binary = CLSPEC_EMPTY_BUFFER;
    int stored;
    if (!clspec_settings()->cache.size)
        return;
    stored = clspec_fetch_binary(handle, device, &binary) &&
             clspec_find(binary.data, binary.size, 0, mark) == binary.size &&
             clspec_write_cached(key, binary.data, binary.size);
    clspec_log("%s the variant in %s", stored ? "stored" : "did not store", clspec_settings()->cache.data);
    free(binary.data);
}
