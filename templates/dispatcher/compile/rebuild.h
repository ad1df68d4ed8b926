/* Does a recorded build again, in a program that the application never sees. */

#pragma once

#include "base/buffer.h"
#include "compile/builds.h"
#include "driver/opencl.h"

typedef struct {
    cl_context context;
    cl_uint device_count;
    const cl_device_id *devices;
    const char *prefix, *options; /* put before each source, and after its options */
    int with_copies;              /* under the build's switches */
    int stale;                    /* set if the compiler would no longer read what it read then */
    clspec_buffer log;            /* of the step that failed */
    int may_differ;               /* the result will not run, so it is built even if that happens */
} clspec_rebuild;

CLSPEC_INTERNAL cl_program clspec_program_from(cl_context context, const clspec_buffer *source);

/* Builds or compiles a program that holds the record's source, and waits for that. */
CLSPEC_INTERNAL cl_int clspec_run_compiler(const clspec_build *build, const clspec_rebuild *rebuild, cl_program program,
                                           const char *options);

/* Returns the new program, or NULL on failure. The caller frees the log. */
CLSPEC_INTERNAL cl_program clspec_build_again(const clspec_build *build, clspec_rebuild *rebuild);
