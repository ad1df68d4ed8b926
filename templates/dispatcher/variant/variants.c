#include "variant/variants.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/messages.h"
#include "base/system.h"
#include "compile/builds.h"
#include "compile/rebuild.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "source/splice.h"
#include "variant/binaries.h"
#include "variant/cache.h"
#include "variant/forms.h"

#define CLSPEC_KNOWN_VARIANTS 256
#define CLSPEC_BROKEN_VARIANTS 4 /* failed builds, without a good one, after which none is tried */
#define CLSPEC_FEW_KERNELS 8

/* A kernel that has a required size of its own draws a warning, which -Werror would make an error. */
#define CLSPEC_QUIET " -w"

void clspec_open_variants(clspec_variant_set *set)
{
    memset(set, 0, sizeof *set);
    clspec_open_mutex(&set->lock);
}

static void clspec_unlink_variant(clspec_variant **link)
{
    clspec_variant *variant = *link;
    *link = variant->next;
    if (variant->handle)
        clspec_next()->ReleaseProgram(variant->handle);
    free(variant);
}

void clspec_close_variants(clspec_variant_set *set)
{
    while (set->variants)
        clspec_unlink_variant(&set->variants);
    clspec_close_mutex(&set->lock);
}

static void clspec_compile_variant(clspec_variant *variant, const clspec_variant_request *request)
{
    const clspec_form *form = request->form;
    clspec_buffer prefix = CLSPEC_EMPTY_BUFFER;
    char options[sizeof form->option + sizeof CLSPEC_QUIET];
    clspec_rebuild rebuild = {
        request->context,    1, &request->device, NULL, options, form->kind == CLSPEC_REMAP_FORM, 0,
        CLSPEC_EMPTY_BUFFER, 0};
    snprintf(options, sizeof options, CLSPEC_QUIET "%s", form->option);
    clspec_write_prefix(request->build, form, variant->contents, &prefix);
    rebuild.prefix = prefix.data;
    clspec_log("building a variant for '%s': %s%s", request->kernel, form->attribute, form->option);
    if (!prefix.failed)
        variant->handle = clspec_build_again(request->build, &rebuild);
    if (rebuild.stale)
        variant->state = CLSPEC_VARIANT_STALE;
    else if (!variant->handle)
        clspec_log("it did not build: %s", clspec_text_of(&rebuild.log));
    free(prefix.data);
    free(rebuild.log.data);
}

/* A binary must be built with the options that it was made with, or with NULL, which stands for those. But some
   drivers generate code only then, and do not recall them. */
static cl_program clspec_load_variant(const unsigned char key[32], const clspec_variant_request *request)
{
    const clspec_build *build = request->build;
    int is_remap = request->form->kind == CLSPEC_REMAP_FORM,
        has_options = build->kind == CLSPEC_BUILD && !build->is_key_only;
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    cl_program handle;
    if (has_options) {
        clspec_append_text(&options, build->options.data);
        clspec_append_text(&options, is_remap ? clspec_text_of(&build->switches) : CLSPEC_SWITCH_OFF);
        clspec_append_text(&options, CLSPEC_QUIET);
    }
    if (request->form->option[0] && (has_options || !is_remap))
        clspec_append_text(&options, request->form->option);
    handle = options.failed ? NULL : clspec_load_cached(key, request->context, request->device, options.data);
    free(options.data);
    return handle;
}

/* PoCL generates a kernel's code at its first launch, but every kernel's when it is asked for the binary: minutes,
   for a large program. Its own cache serves the next process, unless that will have a binary and no source. */
static int clspec_is_worth_storing(const clspec_variant *variant, const clspec_build *build)
{
    size_t kernels = 0;
    return !build->traits.compiles_for_binary || clspec_binary_was_read(build) ||
           (CLSPEC_ASK(kernels, GetProgramInfo, variant->handle, CL_PROGRAM_NUM_KERNELS) &&
            kernels <= CLSPEC_FEW_KERNELS);
}

static void clspec_make_variant(clspec_variant_set *set, clspec_variant *variant, const clspec_variant_request *request)
{
    clspec_build *build = request->build;
    unsigned char key[32];
    clspec_cache_key(variant->contents, variant->device, key);
    variant->state = CLSPEC_VARIANT_BROKEN;
    if ((variant->handle = clspec_load_variant(key, request)) != NULL) {
        clspec_log("loaded a variant for '%s' from the cache: %s%s", request->kernel, request->form->attribute,
                   request->form->option);
    } else if (build->is_key_only) {
        variant->state = CLSPEC_VARIANT_NO_SOURCE;
    } else if (set->made || set->broken < CLSPEC_BROKEN_VARIANTS || request->form->kind == CLSPEC_REMAP_FORM) {
        clspec_compile_variant(variant, request);
        if (variant->handle && clspec_is_worth_storing(variant, build))
            clspec_store_cached(key, variant->handle, variant->device, CLSPEC_VARIANT_MARK);
    }
    if (!variant->handle) {
        set->broken++;
        return;
    }
    if (build->is_key_only || clspec_binary_was_read(build))
        clspec_keep_cached(key);
    variant->state = CLSPEC_VARIANT_MADE;
    set->made += request->form->kind != CLSPEC_REMAP_FORM;
    if (!clspec_swap(&build->has_variants, 1))
        clspec_publish_binaries(build);
}

/* Hidden kernels keep an evicted variant alive in the driver until their own routes go. */
static void clspec_trim_variants(clspec_variant_set *set)
{
    clspec_variant **link = &set->variants;
    size_t live = 0, known = 0;
    while (*link)
        if (++known > CLSPEC_KNOWN_VARIANTS || ((*link)->handle && ++live > CLSPEC_LIVE_VARIANTS))
            clspec_unlink_variant(link);
        else
            link = &(*link)->next;
}

/* Takes the variant out of the set's list, if it is there. */
static clspec_variant *clspec_take_variant(clspec_variant_set *set, const unsigned char contents[32],
                                           cl_device_id device)
{
    clspec_variant **link = &set->variants, *variant;
    while (*link && ((*link)->device != device || memcmp((*link)->contents, contents, 32) != 0))
        link = &(*link)->next;
    if ((variant = *link) != NULL)
        *link = variant->next;
    return variant;
}

cl_kernel clspec_create_from_variant(clspec_variant_set *set, const clspec_variant_request *request,
                                     clspec_variant_state *state)
{
    clspec_variant *variant;
    cl_kernel handle = NULL;
    unsigned char contents[32];
    clspec_variant_contents(request->build, request->form, contents);
    clspec_lock(&set->lock);
    variant = clspec_take_variant(set, contents, request->device);
    if (!variant && set->made < request->allowance &&
        (variant = (clspec_variant *)calloc(1, sizeof *variant)) != NULL) {
        memcpy(variant->contents, contents, 32);
        variant->device = request->device;
        clspec_make_variant(set, variant, request);
    }
    *state = variant ? variant->state : CLSPEC_VARIANT_NOT_TRIED;
    if (variant) {
        variant->next = set->variants;
        set->variants = variant;
        if (variant->handle)
            handle = clspec_next()->CreateKernel(variant->handle, request->kernel, NULL);
        clspec_trim_variants(set);
    }
    clspec_unlock(&set->lock);
    return handle;
}

static void clspec_failure_key(const clspec_variant_request *request, unsigned char key[32])
{
    unsigned char contents[32];
    clspec_hash hash;
    clspec_variant_contents(request->build, request->form, contents);
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, contents, 32);
    clspec_hash_text(&hash, request->kernel);
    clspec_hash_finish(&hash, contents);
    clspec_cache_key(contents, request->device, key);
}

void clspec_note_failed_variant(const clspec_variant_request *request)
{
    unsigned char key[32];
    clspec_failure_key(request, key);
    clspec_write_cached(key, "", 1);
}

int clspec_variant_failed_before(const clspec_variant_request *request)
{
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    unsigned char key[32];
    int failed;
    clspec_failure_key(request, key);
    failed = clspec_read_cached(key, &entry) != NULL;
    free(entry.data);
    return failed;
}
