/* A variant is the application's program, built again in one of the forms of forms.h. It serves every kernel of that
   program that had no required size. A set holds one program's variants. */

#pragma once

#include "base/system.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "variant/forms.h"

#define CLSPEC_LIVE_VARIANTS 16 /* for each program, and routes to them for each kernel */

typedef enum {
    CLSPEC_VARIANT_MADE,
    CLSPEC_VARIANT_NOT_TRIED, /* the program has made as many as were allowed */
    CLSPEC_VARIANT_NO_SOURCE,
    CLSPEC_VARIANT_STALE, /* the compiler would not read what it read for the original */
    CLSPEC_VARIANT_BROKEN /* it does not build */
} clspec_variant_state;

typedef struct clspec_variant {
    struct clspec_variant *next;
    unsigned char contents[32];
    cl_device_id device;
    cl_program handle; /* NULL unless it was made */
    clspec_variant_state state;
} clspec_variant;

/* Only this module looks inside. Its lock is held while a variant is made. */
typedef struct {
    clspec_mutex lock;
    struct clspec_variant *variants; /* last used first */
    size_t made, broken;
} clspec_variant_set;

typedef struct {
    clspec_build *build; /* complete, or a key only */
    cl_context context;
    cl_device_id device;
    const clspec_form *form;
    const char *kernel; /* the name to create */
    size_t allowance;   /* no variant is made once the set has made this many */
} clspec_variant_request;

CLSPEC_INTERNAL void clspec_open_variants(clspec_variant_set *set);

CLSPEC_INTERNAL void clspec_close_variants(clspec_variant_set *set);

/* A new kernel from the requested variant, which is made if need be; or NULL. `state` is the variant's. */
CLSPEC_INTERNAL cl_kernel clspec_create_from_variant(clspec_variant_set *set, const clspec_variant_request *request,
                                                     clspec_variant_state *state);

/* Notes in the cache that this variant did not serve the kernel, so that later processes try the other forms first. */
CLSPEC_INTERNAL void clspec_note_failed_variant(const clspec_variant_request *request);

CLSPEC_INTERNAL int clspec_variant_failed_before(const clspec_variant_request *request);
