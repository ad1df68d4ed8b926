/* Finding OpenCL's loaders on Windows, whenever they arrive, and putting the dispatcher in front of them.
 *
 * Each DLL has its own imports, so those of every module are pointed at the intercepts. So are a loader's exports, for
 * GetProcAddress and delay-loading. Much of this runs under the system loader's lock, where no library may be loaded.
 */

#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "hook/intercept.h"
#include "hook/modules_windows.h"
#include "hook/process.h"

#ifdef _WIN32

#define CLSPEC_REDIRECT_LIMIT 512

typedef struct {
    uintptr_t original, intercept;
} clspec_redirect;

/* The lock guards the rest. No call that takes the system loader's lock is made under it. */
static clspec_mutex clspec_loaders_lock = CLSPEC_UNLOCKED;
static HMODULE clspec_first_loader;
static int clspec_has_plain_loader; /* one that is called OpenCL.dll */
static clspec_redirect clspec_redirects[CLSPEC_REDIRECT_LIMIT];
static size_t clspec_redirect_count;

static void clspec_redirect_import(const char *library, const char *name, uintptr_t *slot)
{
    size_t i;
    (void)name;
    if (_strnicmp(library, "OpenCL", 6) != 0)
        return;
    for (i = 0; i < clspec_redirect_count; i++)
        if (*slot == clspec_redirects[i].original)
            clspec_patch(slot, clspec_redirects[i].intercept);
}

#ifdef _WIN64

#define CLSPEC_JUMP_SIZE 16
#define CLSPEC_JUMPS_SIZE ((size_t)CLSPEC_JUMP_SIZE * CLSPEC_REDIRECT_LIMIT)

/* An export is a 32-bit offset from its library, so it leads to a jump that lies within 2 GiB above. Returns one jump
   for each redirect, or NULL. Control Flow Guard takes every address of newly executable memory for a valid target. */
static unsigned char *clspec_make_jumps(HMODULE library)
{
#if defined(_M_ARM64) || defined(__aarch64__)
    static const unsigned char code[8] = {0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6}; /* ldr x16, +8; br x16 */
#else
    static const unsigned char code[8] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}; /* jmp [rip + 2] */
#endif
    uintptr_t at = (uintptr_t)library;
    unsigned char *jumps = NULL;
    DWORD before;
    size_t i;
    while (!jumps && (at += 0x10000) - (uintptr_t)library < 0x7fff0000)
        jumps = (unsigned char *)VirtualAlloc((void *)at, CLSPEC_JUMPS_SIZE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    for (i = 0; jumps && i < clspec_redirect_count; i++) {
        memcpy(jumps + CLSPEC_JUMP_SIZE * i, code, 8);
        memcpy(jumps + CLSPEC_JUMP_SIZE * i + 8, &clspec_redirects[i].intercept, 8);
    }
    if (!jumps || !VirtualProtect(jumps, CLSPEC_JUMPS_SIZE, PAGE_EXECUTE_READ, &before))
        return NULL;
    FlushInstructionCache(GetCurrentProcess(), jumps, CLSPEC_JUMPS_SIZE);
    return jumps;
}

#define CLSPEC_EXPORTED(jumps, i) ((jumps) ? (uintptr_t)(jumps) + CLSPEC_JUMP_SIZE * (i) : 0)
#else
#define clspec_make_jumps(library) NULL
#define CLSPEC_EXPORTED(jumps, i) ((void)(jumps), clspec_redirects[i].intercept)
#endif

static int clspec_redirect_export(HMODULE library, const char *name, DWORD *offset, void *jumps)
{
    uintptr_t intercept = clspec_intercept_named(name), target = 0;
    size_t i;
    for (i = 0; intercept && i < clspec_redirect_count; i++)
        if (clspec_redirects[i].intercept == intercept)
            target = CLSPEC_EXPORTED(jumps, i);
    if (target)
        clspec_overwrite(offset, target - (uintptr_t)library, sizeof *offset);
    return 0;
}

#define CLSPEC_NOTE_REDIRECT(result, name, slot, parameters, arguments, missing) \
    clspec_note_redirect((uintptr_t)own->name, clspec_intercept_named("cl" #name));

static void clspec_note_redirect(uintptr_t original, uintptr_t intercept)
{
    if (original && intercept && clspec_redirect_count < CLSPEC_REDIRECT_LIMIT) {
        clspec_redirects[clspec_redirect_count].original = original;
        clspec_redirects[clspec_redirect_count++].intercept = intercept;
    }
}

/* Whether it passes calls to ICD drivers. Any other library of the name may stand in front of one, or behind. */
static int clspec_is_icd_loader(HMODULE library)
{
    static const char wanted[] = "clIcdGetPlatformIDsKHR";
    size_t size, at;
    const char *constants = (const char *)clspec_section(library, ".rdata", &size);
    for (at = 0; at + sizeof wanted <= size; at++)
        if (!memcmp(constants + at, wanted, sizeof wanted))
            return 1;
    return 0;
}

/* All calls go on to the first loader, since any loader can serve any handle. They must not come back from there, so a
   later one is redirected only if it is surely independent of the first. */
static void clspec_take_loader(HMODULE library, int is_plain, const clspec_functions *own)
{
    if (!clspec_first_loader) {
        clspec_first_loader = library;
        if (!clspec_next()->SetKernelArg)
            clspec_set_next(own);
    } else if (library == clspec_first_loader || (is_plain && clspec_has_plain_loader) ||
               !clspec_is_icd_loader(clspec_first_loader) || !clspec_is_icd_loader(library))
        return;
    clspec_has_plain_loader |= is_plain;
    if (clspec_is_disabled())
        return;
    CLSPEC_SERVED(CLSPEC_NOTE_REDIRECT)
    clspec_each_export(library, clspec_redirect_export, clspec_make_jumps(library));
}

#define CLSPEC_BIND(result, name, slot, parameters, arguments, missing) \
    own.name = (clspec_##name##_call)clspec_export(module, "cl" #name);

/* A loader is OpenCL.dll, or a Python wheel's own copy, opencl-HASH.dll. One that holds a clspec.c is the drop-in. */
static void clspec_look_for_loader(HMODULE module, void *unused)
{
    wchar_t path[CLSPEC_PATH_LENGTH];
    const wchar_t *name = clspec_module_path(module, path);
    int is_plain = name && !_wcsicmp(name, L"OpenCL.dll");
    clspec_functions own;
    (void)unused;
    if (!name || (!is_plain && _wcsnicmp(name, L"opencl-", 7) != 0) || clspec_holds_dispatcher(module))
        return;
    CLSPEC_CALLED(CLSPEC_BIND)
    if (!own.SetKernelArg || !clspec_pin_module(module))
        return;
    clspec_lock(&clspec_loaders_lock);
    clspec_take_loader(module, is_plain, &own);
    clspec_unlock(&clspec_loaders_lock);
}

static void clspec_redirect_imports(HMODULE module, void *unused)
{
    (void)unused;
    clspec_lock(&clspec_loaders_lock);
    clspec_each_import(module, clspec_redirect_import);
    clspec_unlock(&clspec_loaders_lock);
}

/* Windows may fill a module's imports before it announces the loader that they come from. */
static void clspec_greet_module(HMODULE module, void *unused)
{
    clspec_look_for_loader(module, unused);
    clspec_redirect_imports(module, unused);
}

static int clspec_load_loader(const wchar_t *path)
{
    HMODULE library = LoadLibraryW(path);
    return library && !clspec_holds_dispatcher(library);
}

/* Looks where an import of this module would: beside it, then by name. If that is the drop-in, the system's is next. */
static void clspec_load_any_loader(void)
{
    static const wchar_t file[] = L"OpenCL.dll";
    wchar_t path[CLSPEC_PATH_LENGTH + sizeof file];
    wchar_t *name = clspec_module_path(clspec_pin_module(&clspec_first_loader), path);
    UINT length;
    if (name) {
        memcpy(name, file, sizeof file);
        if (clspec_load_loader(path))
            return;
    }
    if (clspec_load_loader(file) || (length = GetSystemDirectoryW(path, MAX_PATH)) == 0 || length >= MAX_PATH)
        return;
    path[length] = L'\\';
    memcpy(path + length + 1, file, sizeof file);
    clspec_load_loader(path);
}

static HMODULE clspec_bound_loader(void)
{
    HMODULE library;
    clspec_lock(&clspec_loaders_lock);
    library = clspec_first_loader;
    clspec_unlock(&clspec_loaders_lock);
    return library;
}

static void clspec_visit_modules(void)
{
    clspec_each_module(clspec_look_for_loader, NULL);
    clspec_each_module(clspec_redirect_imports, NULL);
}

void clspec_bind(int load)
{
    if (!load) {
        if (!clspec_is_disabled())
            clspec_each_later_module(clspec_greet_module);
        clspec_visit_modules();
        return;
    }
    if (!clspec_bound_loader())
        clspec_visit_modules();
    if (!clspec_bound_loader())
        clspec_load_any_loader();
    if (!clspec_bound_loader())
        clspec_visit_modules();
}

uintptr_t clspec_library_function(const char *name)
{
    HMODULE library;
    clspec_bind(1);
    library = clspec_bound_loader();
    return library ? (uintptr_t)GetProcAddress(library, name) : 0;
}

#endif
