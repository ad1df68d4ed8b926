#include "driver/watch.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"

#define CLSPEC_DRIVER_LIMIT 32

/* With cl_khr_icd 2.0, this fills the table's first slot, and the handle's second word names the loader's
   own table. */
#define CLSPEC_ICD2_TAG (uintptr_t)(sizeof(void *) == 8 ? UINT64_C(0x4F50454E434C3331) : 0x434C3331)

typedef struct {
    clspec_atomic table;
    clspec_functions own;
    int failed;
    int sees_own_calls; /* 1 or 0: whether calls to `clspec_next()` reach the watchers; -1 until tried */
} clspec_driver;

static clspec_driver clspec_drivers[CLSPEC_DRIVER_LIMIT];
static clspec_mutex clspec_watch_lock = CLSPEC_UNLOCKED;
static const clspec_functions *clspec_watchers;
static int clspec_is_layer;          /* A loader hands over every call, however it was reached. */
static clspec_atomic clspec_awaited; /* a program whose retain would prove that the watch works */
static clspec_atomic clspec_any_unwatched;

void clspec_set_watchers(const clspec_functions *watchers, int is_layer)
{
    clspec_lock(&clspec_watch_lock);
    clspec_watchers = watchers;
    clspec_is_layer = is_layer;
    clspec_unlock(&clspec_watch_lock);
}

CLSPEC_HOT int clspec_is_all_watched(void)
{
    return !clspec_load(&clspec_any_unwatched);
}

void clspec_note_watched_retain(cl_program handle)
{
    if (clspec_load(&clspec_awaited) == (uintptr_t)handle)
        clspec_store(&clspec_awaited, 0);
}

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

CLSPEC_HOT const clspec_functions *clspec_driver_of(const void *handle)
{
    const uintptr_t *first = *(const uintptr_t *const *)handle;
    const clspec_driver *driver = clspec_driver_at(clspec_table_of(handle));
    return &(clspec_load(&driver->table) ? driver : clspec_driver_at(first))->own;
}

#define CLSPEC_KEEP_OWN(result, name, slot, parameters, arguments, missing) \
    driver->own.name = (slot) < length ? (clspec_##name##_call)table[slot] : NULL;
#define CLSPEC_SET_WATCHER(result, name, slot, parameters, arguments, missing)             \
    if (driver->own.name && !clspec_patch(&table[slot], (uintptr_t)clspec_watchers->name)) \
        driver->failed = 1;

/* A table is only as long as its driver's version of OpenCL needs. */
static void clspec_watch_table(clspec_driver *driver, uintptr_t *table, int version)
{
    int length = version >= 20 ? 137 : version >= 12 ? 109 : 66;
    CLSPEC_WATCHED(CLSPEC_KEEP_OWN)
    CLSPEC_BUILDERS(CLSPEC_KEEP_OWN)
    driver->sees_own_calls = -1;
    clspec_store(&driver->table, table);
    CLSPEC_WATCHED(CLSPEC_SET_WATCHER)
    CLSPEC_BUILDERS(CLSPEC_SET_WATCHER)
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
static clspec_driver *clspec_watch_handle(const void *handle, int version)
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

static int clspec_sees_own_calls(clspec_driver *driver, cl_program handle)
{
    static clspec_mutex trial = CLSPEC_UNLOCKED;
    int seen;
    clspec_lock(&trial);
    if (driver->sees_own_calls < 0) { /* It does not if the driver was linked or preloaded directly. */
        clspec_store(&clspec_awaited, handle);
        clspec_next()->RetainProgram(handle);
        driver->sees_own_calls = !clspec_swap(&clspec_awaited, 0);
        clspec_next()->ReleaseProgram(handle);
    }
    seen = driver->sees_own_calls;
    clspec_unlock(&trial);
    return seen;
}

clspec_visibility clspec_watch_program(cl_program handle, cl_device_id device)
{
    clspec_visibility visibility = {0, 0, 0};
    int version = clspec_icd_version(device);
    if (version && clspec_is_native(*(const uintptr_t *)handle)) {
        clspec_driver *driver = clspec_watch_handle(handle, version);
        visibility.is_unseen = !driver && !clspec_is_layer;
        visibility.icd_version = driver ? version : 0;
        visibility.is_watched = driver && clspec_sees_own_calls(driver, handle);
    }
    if (!visibility.is_watched)
        clspec_store(&clspec_any_unwatched, 1);
    return visibility;
}

int clspec_watch_kernel(cl_kernel handle, const clspec_visibility *visibility)
{
    return !visibility->is_unseen && (!visibility->icd_version || clspec_watch_handle(handle, visibility->icd_version));
}
