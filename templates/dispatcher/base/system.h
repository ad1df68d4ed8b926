/* Locks, the environment, files and page protection. system_posix.c and system_windows.c implement it.
   Paths are UTF-8. */

#pragma once

#include "base/buffer.h"

#ifdef _WIN32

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

typedef HANDLE clspec_file;
#define CLSPEC_NO_FILE INVALID_HANDLE_VALUE

#define CLSPEC_PATH_LENGTH 2048

/* Converts a path to UTF-16. An application's own paths may be in the ANSI code page. */
CLSPEC_INTERNAL const wchar_t *clspec_widen(const char *path, wchar_t wide[CLSPEC_PATH_LENGTH]);

/* Takes what a call wrote to an array of CLSPEC_PATH_LENGTH, given the length that it returned. */
CLSPEC_INTERNAL int clspec_append_wide(clspec_buffer *into, const wchar_t *wide, DWORD length);

/* Stores 4 bytes or a word that may be read-only, and leaves the page as it was. */
CLSPEC_INTERNAL int clspec_overwrite(void *at, uintptr_t value, size_t size);

#else

#include <pthread.h>

typedef pthread_mutex_t clspec_mutex;
#define CLSPEC_UNLOCKED PTHREAD_MUTEX_INITIALIZER
#define clspec_open_mutex(mutex) pthread_mutex_init(mutex, NULL)
#define clspec_close_mutex pthread_mutex_destroy
#define clspec_lock pthread_mutex_lock
#define clspec_unlock pthread_mutex_unlock

typedef int clspec_file;
#define CLSPEC_NO_FILE (-1)

#endif

CLSPEC_INTERNAL uint64_t clspec_process_id(void);

CLSPEC_INTERNAL uintptr_t clspec_thread_id(void);

/* Work for another thread. A larger structure starts with one. */
typedef struct clspec_task {
    void (*run)(struct clspec_task *task);
} clspec_task;

/* Runs the task on a new thread, which nothing joins. Returns 0 if there can be none. */
CLSPEC_INTERNAL int clspec_start_task(clspec_task *task);

/* Writes to stderr. */
CLSPEC_INTERNAL void clspec_print(const char *text);

/* Appends the variable's value, and tells whether it has one. */
CLSPEC_INTERNAL int clspec_environment(const char *name, clspec_buffer *into);

/* Appends the directory for this user's caches, and tells whether there is one. */
CLSPEC_INTERNAL int clspec_user_caches(clspec_buffer *into);

CLSPEC_INTERNAL void clspec_current_directory(clspec_buffer *into);
CLSPEC_INTERNAL int clspec_is_absolute(const char *path);

/* Creates a file that only this user can read. It must not exist yet. */
CLSPEC_INTERNAL clspec_file clspec_open_new(const char *path);

CLSPEC_INTERNAL clspec_file clspec_open_to_append(const char *path);

/* Opens a regular file; with `own`, only one that no other user can have written. */
CLSPEC_INTERNAL clspec_file clspec_open_to_read(const char *path, int own);

CLSPEC_INTERNAL long clspec_read(clspec_file file, void *into, size_t count);

/* One write, so that appends from several processes do not mix. */
CLSPEC_INTERNAL int clspec_write(clspec_file file, const void *bytes, size_t count);

CLSPEC_INTERNAL void clspec_close(clspec_file file);

CLSPEC_INTERNAL void clspec_make_directory(const char *path);
CLSPEC_INTERNAL int clspec_rename(const char *from, const char *to);
CLSPEC_INTERNAL void clspec_remove(const char *path);
CLSPEC_INTERNAL void clspec_touch(const char *path);

typedef void (*clspec_file_visitor)(void *state, const char *name, uint64_t size, uint64_t modified);

CLSPEC_INTERNAL void clspec_list_files(const char *directory, clspec_file_visitor visit, void *state);

/* Whether a driver's dispatch table can be at this address. */
CLSPEC_INTERNAL int clspec_is_native(uintptr_t address);

/* Stores a word that may be read-only, and leaves its page as it was. */
CLSPEC_INTERNAL int clspec_patch(uintptr_t *word, uintptr_t value);
