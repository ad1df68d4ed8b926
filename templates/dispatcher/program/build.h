/* clBuildProgram and clCompileProgram. If a program fails with its copies, it is made again without them. */

#pragma once

#include "compile/builds.h"
#include "driver/opencl.h"
#include "program/registry.h"

typedef struct {
    clspec_build_kind kind;
    cl_program handle;
    cl_uint device_count;
    const cl_device_id *devices;
    const char *options;
    cl_uint header_count;
    const cl_program *headers;
    const char **names;
    clspec_notify notify;
    void *data;
} clspec_build_call;

/* `verb` is what failed: build, compile or link. */
CLSPEC_INTERNAL void clspec_say_copies_broke(const char *verb);

/* The record of a call on a program that has source, for the caller to drop; or NULL. */
CLSPEC_INTERNAL clspec_build *clspec_record_build(const clspec_program *program, const clspec_build_call *call);

CLSPEC_INTERNAL cl_int clspec_on_BuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                                              const char *options, clspec_notify notify, void *data);

CLSPEC_INTERNAL cl_int clspec_on_CompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                                                const char *options, cl_uint header_count, const cl_program *headers,
                                                const char **names, clspec_notify notify, void *data);
