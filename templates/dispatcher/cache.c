/* Variants' binaries on disk. An entry is the SHA-256 of its key and content, then the content; it is written
   under another name and renamed. Whatever goes wrong here only costs a build. */

#define CLSPEC_CACHE_SUFFIX ".variant"

/* The program's binary for one of its devices. */
static int clspec_fetch_binary(cl_program handle, cl_device_id device, clspec_buffer *into)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER, sizes = CLSPEC_EMPTY_BUFFER;
    char **binaries = NULL;
    size_t count = 0, i;
    int found = 0;
    if (CLSPEC_FETCH(&devices, GetProgramInfo, handle, CL_PROGRAM_DEVICES) &&
        CLSPEC_FETCH(&sizes, GetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES) &&
        CLSPEC_COUNT(sizes, size_t) >= CLSPEC_COUNT(devices, cl_device_id) &&
        (binaries = (char **)calloc(CLSPEC_COUNT(sizes, size_t) + 1, sizeof *binaries)) != NULL)
        count = CLSPEC_COUNT(devices, cl_device_id);
    for (i = 0; i < count && (binaries[i] = (char *)malloc(CLSPEC_ITEMS(sizes, size_t)[i] + 1)) != NULL; i++)
        continue; /* Not every driver accepts NULL for the other devices. */
    if (count && i == count &&
        clspec_next.GetProgramInfo(handle, CL_PROGRAM_BINARIES, count * sizeof *binaries, binaries, NULL) == CL_SUCCESS)
        for (i = 0; i < count && !found; i++)
            if (count == 1 || CLSPEC_ITEMS(devices, cl_device_id)[i] == device) {
                clspec_append(into, binaries[i], CLSPEC_ITEMS(sizes, size_t)[i]);
                found = into->size && !into->failed;
            }
    for (i = 0; i < count; i++)
        free(binaries[i]);
    free(binaries);
    free(devices.data);
    free(sizes.data);
    return found;
}

/* Adds the device, its driver, and what drivers append to build options on their own. */
static void clspec_cache_key(const unsigned char contents[32], cl_device_id device, unsigned char key[32])
{
    static const cl_uint facts[] = {CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION, CL_DEVICE_VENDOR_ID};
    static const char *const variables[] = {"AMD_OCL_BUILD_OPTIONS", "AMD_OCL_BUILD_OPTIONS_APPEND",
                                            "POCL_EXTRA_BUILD_FLAGS", "OCLGRIND_BUILD_OPTIONS"};
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    clspec_hash hash;
    size_t i;
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, CLSPEC_VERSION, sizeof CLSPEC_VERSION);
    clspec_hash_field(&hash, contents, 32);
    for (i = 0; i < sizeof facts / sizeof *facts; i++)
        if (CLSPEC_FETCH(&text, GetDeviceInfo, device, facts[i]))
            clspec_hash_field(&hash, text.data, text.size);
    clspec_hash_text(&hash, clspec_platform_text(device, CL_PLATFORM_VERSION, &text));
    for (i = 0; i < sizeof variables / sizeof *variables; i++)
        clspec_hash_text(&hash, clspec_setting(variables[i], &text));
    clspec_hash_finish(&hash, key);
    free(text.data);
}

static int clspec_cache_path(const unsigned char key[32], clspec_buffer *path)
{
    if (!clspec_settings.cache.size)
        return 0;
    clspec_append_text(path, clspec_settings.cache.data);
    clspec_append_text(path, "/");
    clspec_append_hex(path, key);
    clspec_append_text(path, CLSPEC_CACHE_SUFFIX);
    return !path->failed;
}

static void clspec_cache_seal(const unsigned char key[32], const void *binary, size_t size, unsigned char seal[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_add(&hash, key, 32);
    clspec_hash_add(&hash, binary, size);
    clspec_hash_finish(&hash, seal);
}

/* What the entry holds, which lies in `entry` and runs to its end; or NULL. */
static const unsigned char *clspec_read_cached(const unsigned char key[32], clspec_buffer *entry)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    unsigned char seal[32];
    int whole = clspec_cache_path(key, &path) && clspec_read_whole(path.data, 1, entry) && entry->size > 32;
    if (whole)
        clspec_cache_seal(key, entry->data + 32, entry->size - 32, seal);
    if ((whole = whole && !memcmp(seal, entry->data, 32)) != 0)
        clspec_touch(path.data);
    free(path.data);
    return whole ? (const unsigned char *)entry->data + 32 : NULL;
}

/* A built program, or NULL. */
static cl_program clspec_load_cached(const unsigned char key[32], cl_context context, cl_device_id device,
                                     const char *options)
{
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    const unsigned char *binary = clspec_read_cached(key, &entry);
    size_t size = entry.size - 32;
    cl_program handle =
        binary ? clspec_next.CreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL) : NULL;
    if (handle && clspec_next.BuildProgram(handle, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        clspec_next.ReleaseProgram(handle);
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
        strncmp(name + 64, CLSPEC_CACHE_SUFFIX, sizeof CLSPEC_CACHE_SUFFIX - 1) || strlen(name) >= sizeof file.name)
        return;
    memcpy(file.name, name, strlen(name));
    clspec_append((clspec_buffer *)files, &file, sizeof file);
}

static int clspec_newest_first(const void *a, const void *b)
{
    uint64_t x = ((const clspec_cache_file *)a)->modified, y = ((const clspec_cache_file *)b)->modified;
    return (x < y) - (x > y);
}

/* Removes the entries that were used longest ago, until `needed` more bytes fit. */
static void clspec_trim_cache(uint64_t needed)
{
    clspec_buffer files = CLSPEC_EMPTY_BUFFER;
    size_t i;
    clspec_list_files(clspec_settings.cache.data, clspec_note_cache_file, &files);
    if (files.size)
        qsort(files.data, CLSPEC_COUNT(files, clspec_cache_file), sizeof(clspec_cache_file), clspec_newest_first);
    for (i = 0; i < CLSPEC_COUNT(files, clspec_cache_file); i++) {
        const clspec_cache_file *file = &CLSPEC_ITEMS(files, clspec_cache_file)[i];
        char path[4096];
        if ((needed += file->size) > clspec_settings.cache_limit &&
            (size_t)snprintf(path, sizeof path, "%s/%s", clspec_settings.cache.data, file->name) < sizeof path)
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

static int clspec_write_cached(const unsigned char key[32], const void *bytes, size_t size)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER, entry = CLSPEC_EMPTY_BUFFER;
    unsigned char seal[32];
    int stored;
    clspec_cache_seal(key, bytes, size, seal);
    clspec_append(&entry, seal, 32);
    clspec_append(&entry, bytes, size);
    stored = !entry.failed && entry.size <= clspec_settings.cache_limit && clspec_cache_path(key, &path) &&
             clspec_write_entry(path.data, &entry);
    free(path.data);
    free(entry.data);
    return stored;
}

/* `witness` is text from the program's source. Some drivers put the source in the binary: that is not stored. */
static void clspec_store_cached(const unsigned char key[32], cl_program handle, cl_device_id device,
                                const char *witness)
{
    clspec_buffer binary = CLSPEC_EMPTY_BUFFER;
    int stored;
    if (!clspec_settings.cache.size)
        return;
    stored = clspec_fetch_binary(handle, device, &binary) &&
             clspec_find(binary.data, binary.size, 0, witness) == binary.size &&
             clspec_write_cached(key, binary.data, binary.size);
    clspec_log("%s the variant in %s", stored ? "stored" : "did not store", clspec_settings.cache.data);
    free(binary.data);
}
