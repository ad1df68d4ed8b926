#include "observe/host.h"

#ifndef _WIN32

#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/time.h>

uint64_t clspec_milliseconds(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_usec / 1000;
}

uint64_t clspec_back_off(uint64_t start)
{
    uint64_t now = clspec_milliseconds(), waited = now > start ? now - start : 0;
    if (waited < 2)
        sched_yield();
    else
        poll(NULL, 0, 1);
    return waited;
}

uint64_t clspec_file_size(const char *path)
{
    struct stat facts;
    return stat(path, &facts) ? CLSPEC_NO_SIZE : (uint64_t)facts.st_size;
}

int clspec_disk_space(const char *path, uint64_t *available, uint64_t *total)
{
    struct statvfs facts;
    if (statvfs(path, &facts) || !facts.f_blocks)
        return 0;
    *available = (uint64_t)facts.f_bavail * facts.f_frsize;
    *total = (uint64_t)facts.f_blocks * facts.f_frsize;
    return 1;
}

void clspec_make_private_directory(const char *path)
{
    clspec_make_directory(path);
}

#endif
