/* The dispatcher as its process sees it. Every way in, whether an entry point, a layer's table or a patched
   import, leads to one of the leader's intercepts, which calls the handler clspec_on_NAME. */

#pragma once

#include "driver/functions.h"
#include "driver/opencl.h"
#include "source/members.h"

typedef struct {
    const char *version; /* Only dispatchers of one version join. */
    void (*add_member)(clspec_member *member);
    void (*become_layer)(const uintptr_t *table, size_t length);
    size_t (*sizes)(const char *kernel, size_t (*sizes)[3], size_t capacity);
    int (*prepare)(cl_kernel kernel, cl_device_id device, unsigned work_dim, const size_t *local);
    int (*describe)(cl_program origin, const char *options, unsigned char key[32]);
    void (*adopt)(cl_program program, cl_program origin);
#ifdef _WIN32
    uintptr_t (*function_named)(const char *name); /* where an entry point leads, or 0 */
    int (*has_started)(void);
#endif
    CLSPEC_SERVED(CLSPEC_FIELD)
} clspec_dispatcher;

/* The intercept for an OpenCL function, or 0. */
CLSPEC_INTERNAL uintptr_t clspec_intercept_named(const char *wanted);

/* This copy of clspec.c, whether it leads or not. */
CLSPEC_INTERNAL const clspec_dispatcher *clspec_own_dispatcher(void);

#if defined(_WIN32) && !defined(CLSPEC_DROP_IN)
/* Has the log say so at exit if no call came. */
CLSPEC_INTERNAL void clspec_expect_calls(void);
#endif
