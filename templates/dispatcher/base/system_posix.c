/* Locks, files and page protection on POSIX. It uses only what headers declare in strict C99, because a
   precompiled header may have come before any feature macro. */

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/system.h"

#ifndef _WIN32

#include <dirent.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utime.h>

uint64_t clspec_process_id(void)
{
    return (uint64_t)getpid();
}

uintptr_t clspec_thread_id(void)
{
    return (uintptr_t)pthread_self();
}

static void *clspec_run_task(void *task)
{
    ((clspec_task *)task)->run((clspec_task *)task);
    return NULL;
}

int clspec_start_task(clspec_task *task)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, clspec_run_task, task))
        return 0;
    pthread_detach(thread);
    return 1;
}

void clspec_print(const char *text)
{
    fputs(text, stderr);
}

int clspec_environment(const char *name, clspec_buffer *into)
{
    const char *value = getuid() == geteuid() && getgid() == getegid() ? getenv(name) : NULL;
    if (!value || !*value)
        return 0;
    clspec_append_text(into, value);
    return !into->failed;
}

int clspec_user_caches(clspec_buffer *into)
{
    if (clspec_environment("XDG_CACHE_HOME", into))
        return 1;
    if (!clspec_environment("HOME", into))
        return 0;
    clspec_append_text(into, "/.cache");
    return 1;
}

void clspec_current_directory(clspec_buffer *into)
{
    char path[4096];
    clspec_append_text(into, getcwd(path, sizeof path) ? path : ".");
}

int clspec_is_absolute(const char *path)
{
    return path[0] == '/';
}

void clspec_close(clspec_file file)
{
    close(file);
}

static clspec_file clspec_open(const char *path, int flags, mode_t mode)
{
    clspec_file file = open(path, flags | O_NONBLOCK, mode); /* A FIFO must not block the application. */
    if (file >= 0)
        fcntl(file, F_SETFD, FD_CLOEXEC);
    return file;
}

clspec_file clspec_open_new(const char *path)
{
    return clspec_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
}

clspec_file clspec_open_to_append(const char *path)
{
    return clspec_open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
}

clspec_file clspec_open_to_read(const char *path, int own)
{
    struct stat facts;
    clspec_file file = clspec_open(path, O_RDONLY, 0);
    if (file < 0)
        return file;
    if (!fstat(file, &facts) && S_ISREG(facts.st_mode) &&
        (!own || (facts.st_uid == geteuid() && !(facts.st_mode & 022))))
        return file;
    close(file);
    return CLSPEC_NO_FILE;
}

long clspec_read(clspec_file file, void *into, size_t count)
{
    return (long)read(file, into, count);
}

/* One write, so that appends from several processes do not mix. Passing the size limit would be fatal. */
int clspec_write(clspec_file file, const void *bytes, size_t count)
{
    struct rlimit limit;
    struct stat facts;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur != RLIM_INFINITY && !fstat(file, &facts) &&
        (uint64_t)facts.st_size + count > (uint64_t)limit.rlim_cur)
        return 0;
    return (size_t)write(file, bytes, count) == count;
}

void clspec_make_directory(const char *path)
{
    mkdir(path, 0700);
}

int clspec_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

void clspec_remove(const char *path)
{
    unlink(path);
}

void clspec_touch(const char *path)
{
    utime(path, NULL);
}

void clspec_list_files(const char *directory, clspec_file_visitor visit, void *state)
{
    DIR *stream = opendir(directory);
    struct dirent *entry;
    if (!stream)
        return;
    while ((entry = readdir(stream)) != NULL) {
        char path[4096];
        struct stat facts;
        if ((size_t)snprintf(path, sizeof path, "%s/%s", directory, entry->d_name) < sizeof path &&
            !stat(path, &facts) && S_ISREG(facts.st_mode))
            visit(state, entry->d_name, (uint64_t)facts.st_size, (uint64_t)facts.st_mtime);
    }
    closedir(stream);
}

/* The PROT_ flags of the page that holds `address`, or 0 if they cannot be found. */
static int clspec_protection(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    unsigned long start, end;
    char rights[5];
    int flags = 0;
    if (!maps)
        return 0;
    while (fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3 && start <= address)
        if (address < end)
            flags = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                    (rights[2] == 'x' ? PROT_EXEC : 0);
    fclose(maps);
    return flags;
}

int clspec_is_native(uintptr_t address)
{
    return address != 0;
}

int clspec_patch(uintptr_t *word, uintptr_t value)
{
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    void *page = (void *)((uintptr_t)word & ~(uintptr_t)(page_size - 1));
    int flags = clspec_protection((uintptr_t)word), closed = !(flags & PROT_WRITE);
    if (!flags || (closed && mprotect(page, page_size, flags | PROT_WRITE)))
        return 0;
    clspec_store(word, value);
    if (closed)
        mprotect(page, page_size, flags);
    return 1;
}

#endif
