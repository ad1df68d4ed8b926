/* A call can pass the dispatcher's entry points by: through a dlopen'ed pointer, another library or a second
   loader. But every handle of an ICD driver starts with a pointer to its dispatch table, and every loader
   calls through that. So the watched calls' slots in it are pointed here. */

#define CLSPEC_DRIVER_LIMIT 32

/* With cl_khr_icd 2.0, this fills the table's first slot, and the handle's second word names the loader's
   own table. */
#define CLSPEC_ICD2_TAG (uintptr_t)(sizeof(void *) == 8 ? UINT64_C(0x4F50454E434C3331) : 0x434C3331)

typedef struct {
    clspec_atomic table;
    clspec_functions own;
    int failed;
    int on_our_way; /* 1 or 0: whether calls to `clspec_next` arrive; -1 until tried */
} clspec_driver;

static clspec_driver clspec_drivers[CLSPEC_DRIVER_LIMIT];
static clspec_mutex clspec_watch_lock = CLSPEC_UNLOCKED;

CLSPEC_HOT uintptr_t *clspec_table_of(const void *handle)
{
    uintptr_t *const *words = (uintptr_t *const *)handle;
    return words[0][0] == CLSPEC_ICD2_TAG && words[1] ? words[1] : words[0];
}

/* The entry for a table, or else the first free one, or else the last. */
CLSPEC_HOT clspec_driver *clspec_driver_at(const uintptr_t *table)
{
    clspec_driver *driver = clspec_drivers;
    uintptr_t known;
    while ((known = clspec_load(&driver->table)) != (uintptr_t)table && known &&
           driver < clspec_drivers + CLSPEC_DRIVER_LIMIT - 1)
        driver++;
    return driver;
}

/* A call at the door came through one of the handle's tables, so one of them is known. */
CLSPEC_HOT const clspec_functions *clspec_driver_of(const void *handle)
{
    const uintptr_t *first = *(const uintptr_t *const *)handle;
    const clspec_driver *driver = clspec_driver_at(clspec_table_of(handle));
    return &(clspec_load(&driver->table) ? driver : clspec_driver_at(first))->own;
}

#define CLSPEC_DEFINE_DOOR(result, name, slot, parameters, arguments, lacking)                             \
    static CLSPEC_FAST result CL_API_CALL clspec_door_##name parameters                                    \
    {                                                                                                      \
        return clspec_see_##name(clspec_driver_of(handle), CLSPEC_UNWRAP arguments);                       \
    }

CLSPEC_WATCHED(CLSPEC_DEFINE_DOOR)
CLSPEC_BUILDERS(CLSPEC_DEFINE_DOOR)

#define CLSPEC_KEEP_OWN(result, name, slot, parameters, arguments, lacking)                                \
    driver->own.name = slot < length ? (clspec_##name##_call)table[slot] : NULL;
#define CLSPEC_SET_DOOR(result, name, slot, parameters, arguments, lacking)                                \
    if (driver->own.name && !clspec_patch(&table[slot], (uintptr_t)clspec_door_##name))                    \
        driver->failed = 1;

/* A table is only as long as its driver's version of OpenCL needs. */
static void clspec_watch_table(clspec_driver *driver, uintptr_t *table, int version)
{
    int length = version >= 20 ? 137 : version >= 12 ? 109 : 66;
    CLSPEC_WATCHED(CLSPEC_KEEP_OWN)
    CLSPEC_BUILDERS(CLSPEC_KEEP_OWN)
    driver->on_our_way = -1;
    clspec_store(&driver->table, table);
    CLSPEC_WATCHED(CLSPEC_SET_DOOR)
    CLSPEC_BUILDERS(CLSPEC_SET_DOOR)
}

static clspec_driver *clspec_watch_once(uintptr_t *table, int version)
{
    clspec_driver *driver;
    clspec_lock(&clspec_watch_lock);
    driver = clspec_driver_at(table);
    if (!clspec_load(&driver->table))
        clspec_watch_table(driver, table, version);
    clspec_unlock(&clspec_watch_lock);
    return clspec_load(&driver->table) == (uintptr_t)table && !driver->failed ? driver : NULL;
}

/* Watches the tables of an ICD handle. Returns the entry of the one that new loaders use; NULL on failure. */
static clspec_driver *clspec_watch(const void *handle, int version)
{
    return clspec_watch_once(*(uintptr_t *const *)handle, version) ? clspec_watch_once(clspec_table_of(handle), version)
                                                                   : NULL;
}

static int clspec_icd_version(cl_device_id device)
{
    clspec_buffer answer = CLSPEC_EMPTY_BUFFER;
    int version = 0;
    if (strstr(clspec_platform_text(device, CL_PLATFORM_EXTENSIONS, &answer), "cl_khr_icd")) {
        const char *text = clspec_platform_text(device, CL_PLATFORM_VERSION, &answer); /* "OpenCL 1.2 ..." */
        version = strlen(text) >= 10 && text[8] == '.' ? 10 * (text[7] - '0') + text[9] - '0' : 10;
    }
    free(answer.data);
    return version;
}

static clspec_atomic clspec_is_layer; /* A loader hands over every call, however it was reached. */

/* Fills in how the calls on a program, which is not yet entered, will be seen. */
static void clspec_watch_program(clspec_program *program)
{
    static clspec_mutex trial = CLSPEC_UNLOCKED;
    clspec_driver *driver;
    int version = clspec_icd_version(clspec_device_at(program, 0));
    if (!version || !clspec_is_native(*(const uintptr_t *)program->handle))
        return;
    if ((driver = clspec_watch(program->handle, version)) == NULL) {
        program->unseen = !clspec_load(&clspec_is_layer);
        return;
    }
    program->icd_version = version;
    clspec_lock(&trial);
    if (driver->on_our_way < 0) { /* They do not if the driver was linked or preloaded directly. */
        clspec_store(&clspec_awaited, program->handle);
        clspec_next.RetainProgram(program->handle);
        driver->on_our_way = !clspec_swap(&clspec_awaited, 0);
        clspec_next.ReleaseProgram(program->handle);
    }
    program->watched = driver->on_our_way;
    clspec_unlock(&trial);
}
