#include "hook/modules_windows.h"

#ifdef _WIN32

#define CLSPEC_MODULE_LIMIT 2048
#define CLSPEC_IN(module, type, offset) ((type *)(void *)((char *)(module) + (offset)))

clspec_function clspec_system_function(const wchar_t *library, const char *name)
{
    HMODULE module = GetModuleHandleW(library);
    return module ? (clspec_function)GetProcAddress(module, name) : NULL;
}

void clspec_each_module(clspec_module_visitor visit, void *state)
{
    typedef BOOL(WINAPI * lister)(HANDLE, HMODULE *, DWORD, DWORD *);
    lister list = (lister)clspec_system_function(L"kernel32.dll", "K32EnumProcessModules");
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

/* The start of LDR_DLL_LOADED_NOTIFICATION_DATA, which no header of the SDK declares. */
typedef struct {
    ULONG flags;
    const void *path, *name;
    HMODULE module;
} clspec_load_notice;

static void NTAPI clspec_on_module(ULONG reason, const clspec_load_notice *notice, void *visit)
{
    enum { LOADED = 1 };
    DWORD error = GetLastError();
    if (reason == LOADED)
        ((clspec_module_visitor)(uintptr_t)visit)(notice->module, NULL);
    SetLastError(error);
}

void clspec_each_later_module(clspec_module_visitor visit)
{
    typedef LONG(NTAPI * registrar)(ULONG, void(NTAPI *)(ULONG, const clspec_load_notice *, void *), void *, void **);
    registrar enrol = (registrar)clspec_system_function(L"ntdll.dll", "LdrRegisterDllNotification");
    void *cookie;
    if (enrol)
        enrol(0, clspec_on_module, (void *)(uintptr_t)visit, &cookie);
}

HMODULE clspec_pin_module(const volatile void *address)
{
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                       (LPCWSTR)(uintptr_t)address, &module);
    return module;
}

wchar_t *clspec_module_path(HMODULE module, wchar_t path[CLSPEC_PATH_LENGTH])
{
    DWORD length = GetModuleFileNameW(module, path, CLSPEC_PATH_LENGTH);
    if (!length || length >= CLSPEC_PATH_LENGTH)
        return NULL;
    while (length && path[length - 1] != L'\\')
        length--;
    return path + length;
}

static IMAGE_NT_HEADERS *clspec_headers_of(HMODULE module)
{
    return CLSPEC_IN(module, IMAGE_NT_HEADERS, CLSPEC_IN(module, IMAGE_DOS_HEADER, 0)->e_lfanew);
}

/* Empty in a .NET module with a header for another word size. */
static const IMAGE_DATA_DIRECTORY *clspec_directory_of(HMODULE module, DWORD kind)
{
    static const IMAGE_DATA_DIRECTORY none = {0, 0};
    const IMAGE_OPTIONAL_HEADER *header = &clspec_headers_of(module)->OptionalHeader;
    return header->Magic == IMAGE_NT_OPTIONAL_HDR_MAGIC && kind < header->NumberOfRvaAndSizes
               ? &header->DataDirectory[kind]
               : &none;
}

const void *clspec_section(HMODULE module, const char *name, size_t *size)
{
    IMAGE_NT_HEADERS *headers = clspec_headers_of(module);
    const IMAGE_SECTION_HEADER *section = IMAGE_FIRST_SECTION(headers),
                               *end = section + headers->FileHeader.NumberOfSections;
    while (section < end && strncmp((const char *)section->Name, name, sizeof section->Name) != 0)
        section++;
    *size = section < end ? section->Misc.VirtualSize : 0;
    return section < end ? CLSPEC_IN(module, void, section->VirtualAddress) : NULL;
}

void clspec_each_export(HMODULE module, clspec_export_visitor visit, void *state)
{
    DWORD directory = clspec_directory_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT)->VirtualAddress, i;
    const IMAGE_EXPORT_DIRECTORY *exports = CLSPEC_IN(module, IMAGE_EXPORT_DIRECTORY, directory);
    for (i = 0; directory && i < exports->NumberOfNames; i++) {
        const char *name = CLSPEC_IN(module, char, CLSPEC_IN(module, DWORD, exports->AddressOfNames)[i]);
        WORD number = CLSPEC_IN(module, WORD, exports->AddressOfNameOrdinals)[i];
        if (visit(module, name, CLSPEC_IN(module, DWORD, exports->AddressOfFunctions) + number, state))
            return;
    }
}

typedef struct {
    const char *name;
    uintptr_t address;
} clspec_export_search;

static int clspec_match_export(HMODULE module, const char *name, DWORD *offset, void *state)
{
    clspec_export_search *search = (clspec_export_search *)state;
    const IMAGE_DATA_DIRECTORY *directory;
    if (strcmp(name, search->name) != 0)
        return 0;
    directory = clspec_directory_of(module, IMAGE_DIRECTORY_ENTRY_EXPORT);
    if (*offset - directory->VirtualAddress < directory->Size) /* It is forwarded to another library. */
        search->address = (uintptr_t)GetProcAddress(module, name);
    else
        search->address = (uintptr_t)module + *offset;
    return 1;
}

uintptr_t clspec_export(HMODULE module, const char *name)
{
    clspec_export_search search = {NULL, 0};
    search.name = name;
    clspec_each_export(module, clspec_match_export, &search);
    return search.address;
}

static void clspec_each_slot(HMODULE module, DWORD library, DWORD names, DWORD slots, clspec_import_visitor visit)
{
    const uintptr_t *name = CLSPEC_IN(module, uintptr_t, names);
    uintptr_t *slot = CLSPEC_IN(module, uintptr_t, slots);
    for (; *slot; slot++, name++) {
        int is_named = names && !IMAGE_SNAP_BY_ORDINAL(*name);
        visit(CLSPEC_IN(module, char, library), is_named ? CLSPEC_IN(module, char, *name + sizeof(WORD)) : "", slot);
    }
}

/* IMAGE_DELAYLOAD_DESCRIPTOR, which older SDKs lack. */
typedef struct {
    DWORD has_offsets, library, handle, slots, names, rest[3];
} clspec_delayed_import;

void clspec_each_import(HMODULE module, clspec_import_visitor visit)
{
    DWORD plain = clspec_directory_of(module, IMAGE_DIRECTORY_ENTRY_IMPORT)->VirtualAddress,
          late = clspec_directory_of(module, IMAGE_DIRECTORY_ENTRY_DELAY_IMPORT)->VirtualAddress;
    const IMAGE_IMPORT_DESCRIPTOR *import = CLSPEC_IN(module, IMAGE_IMPORT_DESCRIPTOR, plain);
    const clspec_delayed_import *delayed = CLSPEC_IN(module, clspec_delayed_import, late);
    for (; plain && import->Name; import++) /* The first field leads to the names. */
        clspec_each_slot(module, import->Name, *(const DWORD *)import, import->FirstThunk, visit);
    for (; late && delayed->has_offsets == 1 && delayed->library; delayed++)
        clspec_each_slot(module, delayed->library, delayed->names, delayed->slots, visit);
}

#endif
