/* Locks, files and page protection on Windows. Paths are UTF-8. */

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/system.h"

#ifdef _WIN32

uint64_t clspec_process_id(void)
{
    return (uint64_t)GetCurrentProcessId();
}

uintptr_t clspec_thread_id(void)
{
    return GetCurrentThreadId();
}

static DWORD WINAPI clspec_run_task(void *task)
{
    ((clspec_task *)task)->run((clspec_task *)task);
    return 0;
}

int clspec_start_task(clspec_task *task)
{
    const SIZE_T stack = (SIZE_T)8 << 20; /* A task may run a compiler. */
    HANDLE thread = CreateThread(NULL, stack, clspec_run_task, task, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (thread)
        CloseHandle(thread);
    return thread != NULL;
}

/* A program without a console has no stderr, so a debugger gets the text too. */
void clspec_print(const char *text)
{
    fputs(text, stderr);
    fflush(stderr);
    OutputDebugStringA(text);
}

/* An application's own paths may be in the ANSI code page instead. */
const wchar_t *clspec_widen(const char *path, wchar_t wide[CLSPEC_PATH_LENGTH])
{
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, CLSPEC_PATH_LENGTH) &&
        !MultiByteToWideChar(CP_ACP, 0, path, -1, wide, CLSPEC_PATH_LENGTH))
        wide[0] = 0;
    return wide;
}

int clspec_append_wide(clspec_buffer *into, const wchar_t *wide, DWORD length)
{
    char text[3 * CLSPEC_PATH_LENGTH];
    if (!length || length >= CLSPEC_PATH_LENGTH)
        return 0;
    clspec_append(into, text,
                  (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, text, sizeof text, NULL, NULL));
    return !into->failed;
}

int clspec_environment(const char *name, clspec_buffer *into)
{
    wchar_t wide_name[CLSPEC_PATH_LENGTH], value[CLSPEC_PATH_LENGTH];
    DWORD length = GetEnvironmentVariableW(clspec_widen(name, wide_name), value, CLSPEC_PATH_LENGTH);
    return clspec_append_wide(into, value, length);
}

int clspec_user_caches(clspec_buffer *into)
{
    return clspec_environment("LOCALAPPDATA", into);
}

void clspec_current_directory(clspec_buffer *into)
{
    wchar_t path[CLSPEC_PATH_LENGTH];
    DWORD length = GetCurrentDirectoryW(CLSPEC_PATH_LENGTH, path);
    if (!clspec_append_wide(into, path, length))
        clspec_append_text(into, ".");
}

int clspec_is_absolute(const char *path)
{
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

void clspec_close(clspec_file file)
{
    CloseHandle(file);
}

static clspec_file clspec_open(const char *path, DWORD access, DWORD creation)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    return CreateFileW(clspec_widen(path, wide), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                       creation, FILE_ATTRIBUTE_NORMAL, NULL);
}

clspec_file clspec_open_new(const char *path)
{
    return clspec_open(path, GENERIC_WRITE, CREATE_NEW);
}

clspec_file clspec_open_to_append(const char *path)
{
    return clspec_open(path, FILE_APPEND_DATA, OPEN_ALWAYS);
}

/* Files inherit their directory's access list, and LOCALAPPDATA's admits only its user. */
clspec_file clspec_open_to_read(const char *path, int own)
{
    (void)own;
    return clspec_open(path, GENERIC_READ, OPEN_EXISTING);
}

long clspec_read(clspec_file file, void *into, size_t count)
{
    DWORD done;
    return ReadFile(file, into, (DWORD)count, &done, NULL) ? (long)done : -1;
}

int clspec_write(clspec_file file, const void *bytes, size_t count)
{
    DWORD done;
    return WriteFile(file, bytes, (DWORD)count, &done, NULL) && done == count;
}

void clspec_make_directory(const char *path)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    CreateDirectoryW(clspec_widen(path, wide), NULL);
}

int clspec_rename(const char *from, const char *to)
{
    wchar_t wide_from[CLSPEC_PATH_LENGTH], wide_to[CLSPEC_PATH_LENGTH];
    return MoveFileExW(clspec_widen(from, wide_from), clspec_widen(to, wide_to), MOVEFILE_REPLACE_EXISTING);
}

void clspec_remove(const char *path)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    DeleteFileW(clspec_widen(path, wide));
}

void clspec_touch(const char *path)
{
    clspec_file file = clspec_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING);
    FILETIME now;
    if (file == CLSPEC_NO_FILE)
        return;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void clspec_list_files(const char *directory, clspec_file_visitor visit, void *state)
{
    char pattern[CLSPEC_PATH_LENGTH];
    wchar_t wide[CLSPEC_PATH_LENGTH];
    WIN32_FIND_DATAW found;
    HANDLE search;
    if ((size_t)snprintf(pattern, sizeof pattern, "%s/*", directory) >= sizeof pattern)
        return;
    search = FindFirstFileW(clspec_widen(pattern, wide), &found);
    if (search == INVALID_HANDLE_VALUE)
        return;
    do {
        clspec_buffer name = CLSPEC_EMPTY_BUFFER;
        if (!(found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) &&
            clspec_append_wide(&name, found.cFileName, (DWORD)lstrlenW(found.cFileName)))
            visit(state, name.data, (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow,
                  (uint64_t)found.ftLastWriteTime.dwHighDateTime << 32 | found.ftLastWriteTime.dwLowDateTime);
        clspec_free_buffer(&name);
    } while (FindNextFileW(search, &found));
    FindClose(search);
}

/* Whether a driver's dispatch table can be at this address. Under Wine it belongs to the host's driver,
   whose functions have another calling convention, and lies outside the memory that Windows knows. */
int clspec_is_native(uintptr_t address)
{
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery((void *)address, &region, sizeof region) && region.State == MEM_COMMIT &&
           (region.Type == MEM_IMAGE || region.Protect == PAGE_READWRITE);
}

int clspec_overwrite(void *at, uintptr_t value, size_t size)
{
    const DWORD executable = PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY;
    MEMORY_BASIC_INFORMATION region;
    DWORD before;
    if (!VirtualQuery(at, &region, sizeof region) ||
        !VirtualProtect(at, size, region.Protect & executable ? PAGE_EXECUTE_READWRITE : PAGE_READWRITE, &before))
        return 0;
    if (size == sizeof(uintptr_t))
        clspec_store((clspec_atomic *)at, value);
    else
        *(volatile DWORD *)at = (DWORD)value;
    VirtualProtect(at, size, before, &before);
    return 1;
}

int clspec_patch(uintptr_t *word, uintptr_t value)
{
    return clspec_overwrite(word, value, sizeof(uintptr_t));
}

#endif
