/* The dispatcher with its allocations and locks counted. It prints both at exit.
   FAIL_AT=N makes allocation N fail. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long allocations, locks;

static int may_allocate(void)
{
    return ++allocations != strtoul(getenv("FAIL_AT") ? getenv("FAIL_AT") : "0", NULL, 10);
}

#define malloc(size) (may_allocate() ? malloc(size) : NULL)
#define calloc(count, size) (may_allocate() ? calloc(count, size) : NULL)
#define realloc(block, size) (may_allocate() ? realloc(block, size) : NULL)
#define pthread_mutex_lock(mutex) (locks++, pthread_mutex_lock(mutex))

#include "clspec.c"

__attribute__((destructor)) static void print_counts(void)
{
    printf("%lu %lu\n", allocations, locks);
}
