/* Finding OpenCL.dll, and the process's other copies of clspec.c, on Windows. Each DLL has its own imports,
   so those of every module are pointed at the intercepts, and so are OpenCL.dll's exports, for later modules and
   GetProcAddress. Much of this runs under the loader's lock, where no library may be loaded. */

#include "base/atomic.h"
#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "hook/intercept.h"
#include "hook/process.h"
#include "source/table.h"

#ifdef _WIN32

#define CLSPEC_MODULE_LIMIT 2048

/* Every module with a clspec.c has this section. In the leader's, one word points to its dispatcher. */
#ifdef _MSC_VER
#pragma section(".clspec", read, write)
__declspec(allocate(".clspec")) static clspec_atomic clspec_leader_word = 0;
#else
__attribute__((section(".clspec"), used)) static clspec_atomic clspec_leader_word = 0;
#endif

#define CLSPEC_IN(module, type, offset) ((type *)(void *)((char *)(module) + (offset)))

static IMAGE_NT_HEADERS *clspec_headers_of(HMODULE module)
{
    return CLSPEC_IN(module, IMAGE_NT_HEADERS, CLSPEC_IN(module, IMAGE_DOS_HEADER, 0)->e_lfanew);
}

static DWORD clspec_directory_of(HMODULE module, int kind)
{
    return clspec_headers_of(module)->OptionalHeader.DataDirectory[kind].VirtualAddress;
}

static const IMAGE_SECTION_HEADER *clspec_section_of(HMODULE module)
{
    IMAGE_NT_HEADERS *headers = clspec_headers_of(module);
    const IMAGE_SECTION_HEADER *section = IMAGE_FIRST_SECTION(headers),
                               *end = section + headers->FileHeader.NumberOfSections;
    while (section < end && memcmp(section->Name, ".clspec", 8))
        section++;
    return section < end ? section : NULL;
}

/* Each module is held while it is visited. */
static void clspec_each_module(void (*visit)(HMODULE module, void *state), void *state)
{
    typedef BOOL(WINAPI * lister)(HANDLE, HMODULE *, DWORD, DWORD *);
    lister list = (lister)(uintptr_t)GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "K32EnumProcessModules");
    HMODULE modules[CLSPEC_MODULE_LIMIT], module;
    DWORD size = 0, i;
    if (!list || !list(GetCurrentProcess(), modules, sizeof modules, &size))
        return;
    for (i = 0; i < size / sizeof *modules && i < CLSPEC_MODULE_LIMIT; i++)
        if (GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS, (LPCWSTR)(void *)modules[i], &module)) {
            visit(module, state);
            FreeLibrary(module);
        }
}

static void clspec_pin_module(const volatile void *address)
{
    HMODULE module;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (LPCWSTR)(uintptr_t)address, &module);
}

void clspec_pin(void)
{
    clspec_pin_module(&clspec_leader_word);
}

static void clspec_find_leader(HMODULE module, void *leader)
{
    const IMAGE_SECTION_HEADER *section = clspec_section_of(module);
    DWORD at;
    for (at = 0; section && at + sizeof(uintptr_t) <= section->Misc.VirtualSize; at += sizeof(uintptr_t)) {
        const clspec_dispatcher *found = *CLSPEC_IN(module, const clspec_dispatcher *, section->VirtualAddress + at);
        if (found && !strcmp(found->version, CLSPEC_VERSION))
            *(const clspec_dispatcher **)leader = found;
    }
}

const clspec_dispatcher *clspec_choose_leader(void)
{
    const clspec_dispatcher *leader = clspec_own_dispatcher();
    clspec_each_module(clspec_find_leader, (void *)&leader);
    if (leader == clspec_own_dispatcher())
        clspec_store(&clspec_leader_word, leader);
    return leader;
}

/* An OpenCL.dll that holds a clspec.c is the drop-in. The real one is then the system's. */
HMODULE clspec_open_library(int load)
{
    HMODULE library = load ? LoadLibraryW(L"OpenCL.dll") : GetModuleHandleW(L"OpenCL.dll");
    wchar_t path[MAX_PATH + 16];
    UINT length;
    if (!library || !clspec_section_of(library))
        return library;
    if (!load || (length = GetSystemDirectoryW(path, MAX_PATH)) == 0 || length >= MAX_PATH)
        return NULL;
    memcpy(path + length, L"\\OpenCL.dll", sizeof L"\\OpenCL.dll");
    library = LoadLibraryW(path);
    return library && !clspec_section_of(library) ? library : NULL;
}

#define CLSPEC_MATCH_FUNCTION(result, name, slot, parameters, arguments, missing) \
    if (function == (uintptr_t)clspec_next()->name)                               \
        return (uintptr_t)clspec_own_dispatcher()->name;

static uintptr_t clspec_intercept_for(uintptr_t function)
{
    CLSPEC_SERVED(CLSPEC_MATCH_FUNCTION)
    return 0;
}

static void clspec_redirect_imports(HMODULE module, void *unused)
{
    DWORD directory = clspec_directory_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT);
    const IMAGE_IMPORT_DESCRIPTOR *import = CLSPEC_IN(module, IMAGE_IMPORT_DESCRIPTOR, directory);
    uintptr_t *slot;
    (void)unused;
    for (; directory && import->Name; import++)
        if (!lstrcmpiA(CLSPEC_IN(module, char, import->Name), "OpenCL.dll"))
            for (slot = CLSPEC_IN(module, uintptr_t, import->FirstThunk); *slot; slot++)
                if (clspec_intercept_for(*slot))
                    clspec_patch(slot, clspec_intercept_for(*slot));
}

#ifdef _WIN64

#define CLSPEC_JUMP_SIZE 16
#define CLSPEC_JUMPS_SIZE 4096

/* An export is a 32-bit offset from its library, so jumps to the intercepts must lie within 2 GiB above it. */
static unsigned char *clspec_allocate_jumps(HMODULE library)
{
    uintptr_t at = (uintptr_t)library;
    void *jumps = NULL;
    while (!jumps && (at += 0x10000) - (uintptr_t)library < 0x7fff0000)
        jumps = VirtualAlloc((void *)at, CLSPEC_JUMPS_SIZE, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    return (unsigned char *)jumps;
}

#define CLSPEC_WRITE_JUMP(result, name, slot, parameters, arguments, missing) \
    intercept = (uintptr_t)clspec_own_dispatcher()->name;                     \
    memcpy(jumps + CLSPEC_JUMP_SIZE * slot, code, 8);                         \
    memcpy(jumps + CLSPEC_JUMP_SIZE * slot + 8, &intercept, 8);

/* One jump for each intercept, at its slot; each reads its target from the 8 bytes after it. */
static uintptr_t clspec_make_jumps(HMODULE library)
{
#if defined(_M_ARM64) || defined(__aarch64__)
    static const unsigned char code[8] = {0x50, 0, 0, 0x58, 0, 0x02, 0x1f, 0xd6}; /* ldr x16, +8; br x16 */
#else
    static const unsigned char code[8] = {0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc}; /* jmp [rip + 2] */
#endif
    unsigned char *jumps = clspec_allocate_jumps(library);
    uintptr_t intercept;
    DWORD before;
    if (!jumps)
        return 0;
    CLSPEC_SERVED(CLSPEC_WRITE_JUMP)
    if (!VirtualProtect(jumps, CLSPEC_JUMPS_SIZE, PAGE_EXECUTE_READ, &before))
        return 0;
    FlushInstructionCache(GetCurrentProcess(), jumps, CLSPEC_JUMPS_SIZE);
    return (uintptr_t)jumps;
}

#define CLSPEC_EXPORTED_INTERCEPT(name, slot) (jumps + CLSPEC_JUMP_SIZE * slot)
#else
#define clspec_make_jumps(library) 1
#define CLSPEC_EXPORTED_INTERCEPT(name, slot) (uintptr_t)clspec_own_dispatcher()->name
#endif

static void clspec_redirect_export(HMODULE library, const char *name, uintptr_t intercept)
{
    DWORD directory = clspec_directory_of(library, IMAGE_DIRECTORY_ENTRY_EXPORT), i;
    const IMAGE_EXPORT_DIRECTORY *exports = CLSPEC_IN(library, IMAGE_EXPORT_DIRECTORY, directory);
    for (i = 0; directory && i < exports->NumberOfNames; i++)
        if (!strcmp(CLSPEC_IN(library, char, CLSPEC_IN(library, DWORD, exports->AddressOfNames)[i]), name))
            clspec_overwrite(CLSPEC_IN(library, DWORD, exports->AddressOfFunctions) +
                                 CLSPEC_IN(library, WORD, exports->AddressOfNameOrdinals)[i],
                             intercept - (uintptr_t)library, sizeof(DWORD));
}

#define CLSPEC_BIND(result, name, slot, parameters, arguments, missing) \
    next.name = (clspec_##name##_call)(uintptr_t)GetProcAddress(library, "cl" #name);
#define CLSPEC_REDIRECT(result, name, slot, parameters, arguments, missing) \
    clspec_redirect_export(library, "cl" #name, CLSPEC_EXPORTED_INTERCEPT(name, slot));

void clspec_bind(int load)
{
    HMODULE library = clspec_open_library(load);
    uintptr_t jumps;
    if (!library)
        return;
    clspec_pin_module(library);
    clspec_functions next;
    CLSPEC_CALLED(CLSPEC_BIND)
    clspec_set_next(&next);
    if (clspec_is_disabled())
        return;
    if ((jumps = clspec_make_jumps(library)) != 0) {
        CLSPEC_SERVED(CLSPEC_REDIRECT)
    }
    clspec_each_module(clspec_redirect_imports, NULL);
}

#endif
