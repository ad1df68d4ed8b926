/* A record of one build, compile or link as the application asked for it, kept so that it can be done again. Once it
   is finished, only its atomic members change. */

#pragma once

#include "base/atomic.h"
#include "base/buffer.h"
#include "driver/opencl.h"
#include "driver/traits.h"
#include "source/identity.h"
#include "source/includes.h"
#include "source/members.h"

/* The option that compiles the remapped copies for launches with no local size. */
#define CLSPEC_SWITCH_PAD " -DCLSPEC_PAD"

typedef enum { CLSPEC_BUILD, CLSPEC_COMPILE, CLSPEC_LINK } clspec_build_kind;

typedef struct clspec_build {
    clspec_atomic holders;
    clspec_build_kind kind;
    clspec_traits traits;
    const clspec_member *splicer; /* whose copies were added to the source, if anyone's */
    clspec_buffer source, options, directory;
    clspec_buffer driver_options; /* what the driver takes from the environment */
    clspec_buffer switches;       /* the options that compile the copies that hold for this build */
    clspec_buffer overrun_limits; /* those that hold for it, as source/overruns.h describes them */
    clspec_buffer headers;        /* of a compile: each one's name and text, NUL-terminated */
    struct clspec_build **parts;  /* of a link */
    cl_uint header_count, part_count;
    int complete;            /* everything that went into it is known */
    int is_key_only;         /* nothing else is: an earlier process saw the build, and cached variants under its key */
    int may_hold_copies;     /* in its source or in a file that it includes */
    int declares_variables;  /* its text seems to have some at program scope */
    int has_own_range;       /* its text has amdgpu_flat_work_group_size */
    clspec_atomic variables; /* at program scope: 1 for none, 2 for some, 0 until that is asked */
    clspec_atomic has_variants;
    clspec_atomic observed; /* a block of observe/'s, which is freed with the record */
    char identity[CLSPEC_IDENTITY_SIZE];
    unsigned char digest[32]; /* of the source and the files that it included */
    unsigned char key[32];    /* of the whole record */
} clspec_build;

/* Adds a holder. The record may be NULL, as it may in the next function. */
CLSPEC_INTERNAL clspec_build *clspec_hold_build(clspec_build *build);

CLSPEC_INTERNAL void clspec_drop_build(clspec_build *build);

/* A record with one holder, for the caller to fill in and finish; or NULL. */
CLSPEC_INTERNAL clspec_build *clspec_new_build(clspec_build_kind kind, const char *options,
                                               const clspec_traits *traits);

/* What the compiler got in a build or compile. It points into the record. */
CLSPEC_INTERNAL clspec_unit clspec_unit_of(const clspec_build *build);

/* Reads the files that the source includes, as they are now, and works out which copies hold for them. */
CLSPEC_INTERNAL void clspec_examine_build(clspec_build *build);

/* Returns the record; or drops it and returns NULL if memory ran out while it was written. */
CLSPEC_INTERNAL clspec_build *clspec_finish_build(clspec_build *build);

/* Whether the options of the build, or of any part, pass the test. */
CLSPEC_INTERNAL int clspec_any_options(const clspec_build *build, int (*test)(const char *options));

/* The rule by which the driver chooses poor groups for this build, which may be NULL; unknown if padding may not
   gain. Where a last group may be partial, AMD's driver chooses well by itself. */
CLSPEC_INTERNAL clspec_group_rule clspec_padding_rule(const clspec_build *build, const clspec_traits *traits);

/* Whether the program, which was made by this build, has variables at program scope. */
CLSPEC_INTERNAL int clspec_has_variables(clspec_build *build, cl_program handle, cl_device_id device);
