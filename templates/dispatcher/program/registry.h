/* What the dispatcher knows about each of the application's programs. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/traits.h"
#include "driver/watch.h"
#include "program/catalogue.h"
#include "source/members.h"
#include "variant/variants.h"

/* The build that the program was last made by, for one device or (NULL) for all. */
typedef struct clspec_device_build {
    struct clspec_device_build *next;
    cl_device_id device;
    clspec_build *build;
} clspec_device_build;

typedef struct {
    /* Fixed before the record is registered. */
    cl_program handle;
    cl_context context;
    clspec_buffer devices; /* of the context */
    clspec_buffer names;   /* of those, as a list of texts: some programs create a kernel for each launch */
    clspec_traits traits;  /* of the first of them */
    clspec_buffer source;  /* the application's own; empty for a binary or a link */
    const clspec_member *splicer;
    clspec_visibility visibility;
    int is_counted; /* it was created in sight, so `references` counts the application's */

    clspec_atomic generation; /* moves if the program is rebuilt under living kernels */
    clspec_variant_set variants;
    void *observed; /* a block of observe/'s, which is freed with the record */

    /* Private to the registry, under its lock. The record is in the map while it has references or kernels. */
    size_t references, kernels, builders;
    int built_elsewhere;
    struct clspec_device_build *builds; /* newest first */
    clspec_catalogue *catalogue;
} clspec_program;

/* The record that the caller's reference to the program keeps alive, or NULL. Others last only as long as
   their kernels do. */
CLSPEC_INTERNAL clspec_program *clspec_find_counted_program(cl_program handle);

CLSPEC_HOT size_t clspec_device_count(const clspec_program *program);

CLSPEC_INTERNAL cl_device_id clspec_device_at(const clspec_program *program, size_t index);

/* The device whose build of the program a queue runs: a sub-device outside the context uses its parent's. */
CLSPEC_INTERNAL cl_device_id clspec_device_of(const clspec_program *program, cl_command_queue queue);

/* The program's catalogue if it holds copies, for the caller to drop. With `to_use`, only if the dispatcher has
   checked them against the program's options. */
CLSPEC_INTERNAL clspec_catalogue *clspec_hold_catalogue(clspec_program *program, int to_use);

/* Notes that the build now makes the program for these devices, or for all. Older builds are kept until
   `clspec_settle_build`, since the driver may still reject the call. */
CLSPEC_INTERNAL void clspec_note_build(clspec_program *program, clspec_build *build, cl_uint count,
                                       const cl_device_id *devices);

/* Forgets the builds that this one replaces; or this one, if the driver did not accept the call. */
CLSPEC_INTERNAL void clspec_settle_build(clspec_program *program, const clspec_build *build, int accepted);

/* The build for this device, for the caller to drop; or NULL. With no device, the one for all of them. */
CLSPEC_INTERNAL clspec_build *clspec_build_for(clspec_program *program, cl_device_id device);

/* A build has reached the driver. One that the dispatcher did not start had options that it does not know, and no
   check that the copies suit them. */
CLSPEC_INTERNAL void clspec_notice_build(cl_program handle);

/* Follows a retain (1) or a release (-1) by the application. */
CLSPEC_INTERNAL void clspec_count_reference(clspec_program *program, int change);

/* Keeps the record, if there is one, until `clspec_end_building`: a callback may release the program. */
CLSPEC_INTERNAL clspec_program *clspec_begin_building(cl_program handle);

CLSPEC_INTERNAL void clspec_end_building(clspec_program *program);

/* Registers a program that the application is about to get. Takes over `source`, if there is one. */
CLSPEC_INTERNAL clspec_program *clspec_register_program(cl_program handle, clspec_buffer *source,
                                                        const clspec_member *splicer);

/* Counts one more kernel of a program, and registers the program if it was created out of sight or from IL. */
CLSPEC_INTERNAL clspec_program *clspec_count_kernel(cl_program handle);

CLSPEC_INTERNAL void clspec_uncount_kernel(clspec_program *program);

CLSPEC_INTERNAL int clspec_has_kernels(clspec_program *program);
