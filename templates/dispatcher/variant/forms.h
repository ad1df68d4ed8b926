/* The forms of a variant: what is added to a program, when it is built again, so that it runs a refused launch. */

#pragma once

#include "base/buffer.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/traits.h"

typedef enum {
    CLSPEC_RANGE_FORM, /* one variant for all sizes with the same register budget, where the driver has a way to say so
                        */
    CLSPEC_EXACT_FORM, /* every kernel requires one size */
    CLSPEC_REMAP_FORM, /* the program with its remapped copies */
    CLSPEC_FORM_COUNT
} clspec_form_kind;

typedef struct {
    clspec_form_kind kind;
    char attribute[96]; /* for every kernel */
    char option[48];
    unsigned range;      /* the most items that amdgpu_flat_work_group_size allows in it, or 0 */
    clspec_key required; /* the size that its kernels then require, or 0 */
} clspec_form;

/* A comment that starts every variant's source. */
#define CLSPEC_VARIANT_MARK "/* a clspec variant: "

/* Fills in the form of this kind for a size. Returns 0 if the driver has none. Both vendors hand out registers to 128
   work-items at a time, and AMD's first cut comes above 512. */
CLSPEC_INTERNAL int clspec_make_form(clspec_form_kind kind, clspec_key key, const clspec_traits *traits,
                                     cl_device_id device, clspec_form *form);

/* Hashes all that a variant is built from. */
CLSPEC_INTERNAL void clspec_variant_contents(const clspec_build *build, const clspec_form *form,
                                             unsigned char digest[32]);

/* The text that goes before the source. The digest is in it because drivers' caches may not look at included files. */
CLSPEC_INTERNAL void clspec_write_prefix(const clspec_build *build, const clspec_form *form,
                                         const unsigned char contents[32], clspec_buffer *prefix);
