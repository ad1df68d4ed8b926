/* What only a capture needs of the operating system: a clock, the disk, and files that are private. */

#pragma once

#include "base/system.h"

#if defined(_WIN32)
#define CLSPEC_SYSTEM_NAME "windows"
#elif defined(__APPLE__)
#define CLSPEC_SYSTEM_NAME "macos"
#else
#define CLSPEC_SYSTEM_NAME "linux"
#endif

/* Since 1970. */
CLSPEC_INTERNAL uint64_t clspec_milliseconds(void);

/* Lets other threads run. A wait that began at `start` sleeps once it has lasted a while. Returns how long it has. */
CLSPEC_INTERNAL uint64_t clspec_back_off(uint64_t start);

#define CLSPEC_NO_SIZE (~(uint64_t)0)

/* CLSPEC_NO_SIZE if there is no such file. */
CLSPEC_INTERNAL uint64_t clspec_file_size(const char *path);

/* Tells whether the disk's free and total bytes are known. */
CLSPEC_INTERNAL int clspec_disk_space(const char *path, uint64_t *available, uint64_t *total);

/* Only this user can read it, and what is later put in it. */
CLSPEC_INTERNAL void clspec_make_private_directory(const char *path);
