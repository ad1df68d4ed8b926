/* For LD_PRELOAD: a disk on which no file of a capture grows past FULL_DISK_BYTES. A write fills what is left. */

#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's names are reserved. */
ssize_t write(int file, const void *bytes, size_t count)
{
    char link[64], path[4096] = "";
    const char *limit = getenv("FULL_DISK_BYTES");
    struct stat facts;
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    if (limit && readlink(link, path, sizeof path - 1) > 0 && strstr(path, ".capture/") && !fstat(file, &facts)) {
        long room = strtol(limit, NULL, 10) - facts.st_size;
        if (room <= 0 && count) {
            errno = ENOSPC;
            return -1;
        }
        count = count < (size_t)room ? count : (size_t)room;
    }
    return syscall(SYS_write, file, bytes, count);
}
