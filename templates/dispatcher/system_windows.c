/* Locks, files and page protection on Windows. Paths are UTF-8. */

#ifndef WIN32_LEAN_AND_MEAN
#define WIN32_LEAN_AND_MEAN
#endif
#include <windows.h>

typedef SRWLOCK clspec_mutex;
#define CLSPEC_UNLOCKED SRWLOCK_INIT
#define clspec_open_mutex InitializeSRWLock
#define clspec_close_mutex(mutex) (void)(mutex)
#define clspec_lock AcquireSRWLockExclusive
#define clspec_unlock ReleaseSRWLockExclusive

#define clspec_process_id() ((uint64_t)GetCurrentProcessId())

/* A program without a console has no stderr, so a debugger gets the text too. */
static void clspec_print(const char *text)
{
    fputs(text, stderr);
    fflush(stderr);
    OutputDebugStringA(text);
}

#define CLSPEC_PATH_LENGTH 2048

/* An application's own paths may be in the ANSI code page instead. */
static const wchar_t *clspec_widen(const char *path, wchar_t wide[CLSPEC_PATH_LENGTH])
{
    if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, CLSPEC_PATH_LENGTH) &&
        !MultiByteToWideChar(CP_ACP, 0, path, -1, wide, CLSPEC_PATH_LENGTH))
        wide[0] = 0;
    return wide;
}

/* Takes what a call wrote to an array of CLSPEC_PATH_LENGTH, given the length that it returned. */
static int clspec_append_wide(clspec_buffer *into, const wchar_t *wide, DWORD length)
{
    char text[3 * CLSPEC_PATH_LENGTH];
    if (!length || length >= CLSPEC_PATH_LENGTH)
        return 0;
    clspec_append(into, text,
                  (size_t)WideCharToMultiByte(CP_UTF8, 0, wide, (int)length, text, sizeof text, NULL, NULL));
    return !into->failed;
}

/* Appends the variable's value, and tells whether it has one. */
static int clspec_environment(const char *name, clspec_buffer *into)
{
    wchar_t wide_name[CLSPEC_PATH_LENGTH], value[CLSPEC_PATH_LENGTH];
    DWORD length = GetEnvironmentVariableW(clspec_widen(name, wide_name), value, CLSPEC_PATH_LENGTH);
    return clspec_append_wide(into, value, length);
}

#define clspec_user_caches(into) clspec_environment("LOCALAPPDATA", into)

static void clspec_current_directory(clspec_buffer *into)
{
    wchar_t path[CLSPEC_PATH_LENGTH];
    DWORD length = GetCurrentDirectoryW(CLSPEC_PATH_LENGTH, path);
    if (!clspec_append_wide(into, path, length))
        clspec_append_text(into, ".");
}

static int clspec_is_absolute(const char *path)
{
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

typedef HANDLE clspec_file;
#define CLSPEC_NO_FILE INVALID_HANDLE_VALUE
#define clspec_close CloseHandle

static clspec_file clspec_open(const char *path, DWORD access, DWORD creation)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    return CreateFileW(clspec_widen(path, wide), access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE,
                       NULL, creation, FILE_ATTRIBUTE_NORMAL, NULL);
}

#define clspec_open_new(path) clspec_open(path, GENERIC_WRITE, CREATE_NEW)
#define clspec_open_to_append(path) clspec_open(path, FILE_APPEND_DATA, OPEN_ALWAYS)
/* Files inherit their directory's access list, and LOCALAPPDATA's admits only its user. */
#define clspec_open_to_read(path, own) ((void)(own), clspec_open(path, GENERIC_READ, OPEN_EXISTING))

static long clspec_read(clspec_file file, void *into, size_t count)
{
    DWORD done;
    return ReadFile(file, into, (DWORD)count, &done, NULL) ? (long)done : -1;
}

/* One write, so that appends from several processes do not mix. */
static int clspec_write(clspec_file file, const void *bytes, size_t count)
{
    DWORD done;
    return WriteFile(file, bytes, (DWORD)count, &done, NULL) && done == count;
}

static void clspec_make_directory(const char *path)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    CreateDirectoryW(clspec_widen(path, wide), NULL);
}

static int clspec_rename(const char *from, const char *to)
{
    wchar_t wide_from[CLSPEC_PATH_LENGTH], wide_to[CLSPEC_PATH_LENGTH];
    return MoveFileExW(clspec_widen(from, wide_from), clspec_widen(to, wide_to), MOVEFILE_REPLACE_EXISTING);
}

static void clspec_remove(const char *path)
{
    wchar_t wide[CLSPEC_PATH_LENGTH];
    DeleteFileW(clspec_widen(path, wide));
}

static void clspec_touch(const char *path)
{
    clspec_file file = clspec_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING);
    FILETIME now;
    if (file == CLSPEC_NO_FILE)
        return;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

typedef void (*clspec_file_visitor)(void *state, const char *name, uint64_t size, uint64_t modified);

static void clspec_list_files(const char *directory, clspec_file_visitor visit, void *state)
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
static int clspec_is_native(uintptr_t address)
{
    MEMORY_BASIC_INFORMATION region;
    return VirtualQuery((void *)address, &region, sizeof region) && region.State == MEM_COMMIT &&
           (region.Type == MEM_IMAGE || region.Protect == PAGE_READWRITE);
}

/* Stores 4 bytes or a word that may be read-only, and leaves the page as it was. */
static int clspec_overwrite(void *at, uintptr_t value, size_t size)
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

#define clspec_patch(word, value) clspec_overwrite(word, value, sizeof(uintptr_t))
