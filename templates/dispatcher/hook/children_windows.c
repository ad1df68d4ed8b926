#include "hook/children_windows.h"

#include "hook/modules_windows.h"

#if defined(_WIN32) && defined(CLSPEC_DROP_IN)

/* CreateProcessA and CreateProcessW differ only in what their pointers lead to. */
typedef BOOL(WINAPI *clspec_creator)(const void *, void *, void *, void *, BOOL, DWORD, void *, const void *, void *,
                                     PROCESS_INFORMATION *);

static wchar_t clspec_own_path[CLSPEC_PATH_LENGTH];
static clspec_creator clspec_creators[2]; /* A, W */

/* Whether the child has kernel32.dll where this process has it. On ARM, one machine's name stands for two kinds. */
static int clspec_is_alike(HANDLE child)
{
    typedef BOOL(WINAPI * asker)(HANDLE, USHORT *, USHORT *);
    enum { ARM64 = 0xAA64 };
    asker ask = (asker)clspec_system_function(L"kernelbase.dll", "IsWow64Process2");
    USHORT ours, theirs, native;
    return ask && ask(GetCurrentProcess(), &ours, &native) && ask(child, &theirs, &native) && ours == theirs &&
           native != ARM64;
}

/* The child's first thread makes the call when the libraries that it imports have started, before its own code. */
static void clspec_queue_load(const PROCESS_INFORMATION *child)
{
    size_t size = ((size_t)lstrlenW(clspec_own_path) + 1) * sizeof *clspec_own_path;
    void *path = VirtualAllocEx(child->hProcess, NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    if (path && WriteProcessMemory(child->hProcess, path, clspec_own_path, size, NULL))
        QueueUserAPC((PAPCFUNC)clspec_system_function(L"kernel32.dll", "LoadLibraryW"), child->hThread,
                     (ULONG_PTR)path);
}

static BOOL clspec_enter_child(const PROCESS_INFORMATION *child, DWORD flags)
{
    if (clspec_is_alike(child->hProcess))
        clspec_queue_load(child);
    if (!(flags & CREATE_SUSPENDED))
        ResumeThread(child->hThread);
    return TRUE;
}

#define CLSPEC_DEFINE_CREATOR(name, is_wide)                                                                  \
    static BOOL WINAPI name(const void *program, void *command, void *process, void *thread, BOOL inherit,    \
                            DWORD flags, void *environment, const void *directory, void *start,               \
                            PROCESS_INFORMATION *child)                                                       \
    {                                                                                                         \
        return clspec_creators[is_wide](program, command, process, thread, inherit, flags | CREATE_SUSPENDED, \
                                        environment, directory, start, child) &&                              \
               clspec_enter_child(child, flags);                                                              \
    }

CLSPEC_DEFINE_CREATOR(clspec_create_process_a, 0)
CLSPEC_DEFINE_CREATOR(clspec_create_process_w, 1)

static void clspec_redirect_creator(const char *library, const char *name, uintptr_t *slot)
{
    (void)library;
    if (!strcmp(name, "CreateProcessA"))
        clspec_patch(slot, (uintptr_t)clspec_create_process_a);
    else if (!strcmp(name, "CreateProcessW"))
        clspec_patch(slot, (uintptr_t)clspec_create_process_w);
}

static void clspec_redirect_creators(HMODULE module, void *unused)
{
    (void)unused;
    clspec_each_import(module, clspec_redirect_creator);
}

/* kernel32.dll only passes these calls on to kernelbase.dll, so its imports are redirected like any other's. */
void clspec_follow_children(void)
{
    if (!GetEnvironmentVariableW(L"CLSPEC_FOLLOW_CHILDREN", NULL, 0))
        return;
    clspec_creators[0] = (clspec_creator)clspec_system_function(L"kernelbase.dll", "CreateProcessA");
    clspec_creators[1] = (clspec_creator)clspec_system_function(L"kernelbase.dll", "CreateProcessW");
    if (!clspec_creators[0] || !clspec_creators[1] ||
        !clspec_module_path(clspec_pin_module(clspec_own_path), clspec_own_path))
        return;
    clspec_each_later_module(clspec_redirect_creators);
    clspec_each_module(clspec_redirect_creators, NULL);
}

#endif
