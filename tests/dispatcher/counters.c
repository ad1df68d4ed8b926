/* The dispatcher with its allocations and locks counted. It prints both at exit. */

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long allocations, locks;

#define malloc(size) (allocations++, malloc(size))
#define calloc(count, size) (allocations++, calloc(count, size))
#define realloc(block, size) (allocations++, realloc(block, size))
#define pthread_mutex_lock(mutex) (locks++, pthread_mutex_lock(mutex))

#include "clspec.c"

__attribute__((destructor)) static void print_counts(void)
{
    printf("%lu %lu\n", allocations, locks);
}
