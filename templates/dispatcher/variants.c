/* A variant is the application's program built again with the `kernel` keywords redefined to carry an
   attribute. It serves every kernel of that program that had no required size. */

#define CLSPEC_LIVE_VARIANTS 16 /* for each program, and routes to them for each kernel */
#define CLSPEC_KNOWN_VARIANTS 256
#define CLSPEC_BROKEN_VARIANTS 4 /* failed builds, without a good one, after which none is tried */
#define CLSPEC_FEW_KERNELS 8

#define CLSPEC_REGISTERS_PER_BLOCK_NV 0x4002
#define CLSPEC_NO_SOURCE                                                                                   \
    "clspec did not see its program built from source; add the size to clspec.toml and build the binary again, " \
    "or clear the application's own cache of binaries"
#define CLSPEC_WITNESS "/* a clspec variant: "
/* A kernel that has a required size of its own draws a warning, which -Werror would make an error. */
#define CLSPEC_QUIET " -w"

typedef struct {
    char attribute[96], option[48];
    clspec_key required; /* 0 if it serves a range of sizes */
    int guarded;
} clspec_form;

static void clspec_exact_form(clspec_key key, clspec_form *form)
{
    memset(form, 0, sizeof *form);
    form->required = key & ~CLSPEC_GUARDED;
    form->guarded = key != form->required;
    snprintf(form->attribute, sizeof form->attribute, "__attribute__((reqd_work_group_size(%u,%u,%u)))",
             (unsigned)clspec_extent(key, 0), (unsigned)clspec_extent(key, 1), (unsigned)clspec_extent(key, 2));
}

/* One variant for all sizes with the same register budget, where the driver has a way to say so. Both vendors
   hand out registers to 128 work-items at a time, and AMD's first cut comes above 512. */
static int clspec_range_form(clspec_key key, cl_device_id device, clspec_form *form)
{
    unsigned items = (unsigned)((clspec_items(key) + 127) / 128 * 128);
    cl_uint vendor = clspec_vendor_of(device), registers;
    memset(form, 0, sizeof *form);
    form->guarded = (key & CLSPEC_GUARDED) != 0;
    if (vendor == CLSPEC_AMD)
        snprintf(form->attribute, sizeof form->attribute, "__attribute__((amdgpu_flat_work_group_size(1,%u)))",
                 items < 512 ? 512 : items);
    else if (vendor == CLSPEC_NVIDIA && CLSPEC_ASK(registers, GetDeviceInfo, device, CLSPEC_REGISTERS_PER_BLOCK_NV))
        snprintf(form->option, sizeof form->option, " -cl-nv-maxrregcount=%u", registers / items / 8 * 8);
    return form->attribute[0] || form->option[0];
}

static const char *clspec_why_no_variants(const clspec_kernel *kernel, clspec_recipe *recipe, cl_device_id device)
{
    if (!recipe || recipe->step == CLSPEC_COMPILE || kernel->generation != clspec_load(&kernel->program->generation))
        return CLSPEC_NO_SOURCE;
    if (recipe->only_key)
        return NULL; /* The cache may have some, and they passed these checks. */
    if (!recipe->complete)
        return "a file that its program includes was not found, so a variant could differ; add the size to clspec.toml";
    if (clspec_has_variables(kernel->program->handle, recipe, device))
        return "its program has variables that a variant would not share; add the size to clspec.toml";
    return NULL;
}

/* What a variant is built from. */
static void clspec_variant_contents(const clspec_recipe *recipe, const clspec_form *form, unsigned char digest[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, recipe->key, 32);
    clspec_hash_text(&hash, form->attribute);
    clspec_hash_text(&hash, form->option);
    clspec_hash_text(&hash, clspec_switches_of(recipe, form->guarded));
    clspec_hash_finish(&hash, digest);
}

/* The digest is in the text because drivers' own caches may not look at included files. */
static void clspec_write_prefix(const clspec_form *form, const unsigned char contents[32], clspec_buffer *prefix)
{
    clspec_append_text(prefix, CLSPEC_WITNESS);
    clspec_append_hex(prefix, contents);
    clspec_append_text(prefix, " */\n");
    if (form->attribute[0]) {
        clspec_append_text(prefix,
                           "#undef kernel\n#undef __kernel\n#define kernel __kernel\n#define __kernel __kernel ");
        clspec_append_text(prefix, form->attribute);
    }
    clspec_append_text(prefix, "\n#line 1\n");
}

static void clspec_compile_variant(clspec_variant *variant, const clspec_kernel *kernel, const clspec_recipe *recipe,
                                   const clspec_form *form, cl_device_id device)
{
    clspec_buffer prefix = CLSPEC_EMPTY_BUFFER;
    char options[sizeof form->option + sizeof CLSPEC_QUIET];
    clspec_repeat repeat = {kernel->program->context, 1, &device, NULL, options, form->guarded, 0, CLSPEC_EMPTY_BUFFER};
    snprintf(options, sizeof options, CLSPEC_QUIET "%s", form->option);
    clspec_write_prefix(form, variant->contents, &prefix);
    repeat.prefix = prefix.data;
    clspec_log("building a variant for '%s': %s%s", kernel->name.data, form->attribute, form->option);
    if (!prefix.failed)
        variant->handle = clspec_repeat_recipe(recipe, &repeat);
    if (repeat.stale)
        variant->failure = "a file that its program includes has changed since the program was built; build it again";
    else if (!variant->handle)
        clspec_log("it did not build: %s", clspec_text_of(&repeat.log));
    free(prefix.data);
    free(repeat.log.data);
}

/* A binary must be built with the options that it was made with, or with NULL, which stands for those. But some
   drivers generate code only then, and do not recall them. */
static cl_program clspec_load_variant(const unsigned char key[32], cl_context context, cl_device_id device,
                                      const clspec_recipe *recipe, const clspec_form *form)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    cl_program handle;
    if (recipe->step == CLSPEC_BUILD && !recipe->only_key) {
        clspec_append_text(&options, recipe->options.data);
        clspec_append_text(&options, clspec_switches_of(recipe, form->guarded));
        clspec_append_text(&options, CLSPEC_QUIET);
    }
    if (form->option[0])
        clspec_append_text(&options, form->option);
    handle = options.failed ? NULL : clspec_load_cached(key, context, device, options.data);
    free(options.data);
    return handle;
}

/* PoCL generates a kernel's code at its first launch, but every kernel's when it is asked for the binary: minutes,
   for a large program. Its own cache serves the next process, unless that will have a binary and no source. */
static int clspec_is_worth_storing(const clspec_variant *variant, const clspec_recipe *recipe)
{
    size_t kernels = 0;
    return !clspec_is_pocl(variant->device) || clspec_binary_was_read(recipe) ||
           (CLSPEC_ASK(kernels, GetProgramInfo, variant->handle, CL_PROGRAM_NUM_KERNELS) &&
            kernels <= CLSPEC_FEW_KERNELS);
}

static void clspec_make_variant(clspec_variant *variant, const clspec_kernel *kernel, clspec_recipe *recipe,
                                const clspec_form *form)
{
    clspec_program *program = kernel->program;
    unsigned char key[32];
    clspec_cache_key(variant->contents, variant->device, key);
    variant->failure = "its variant does not build; CLSPEC_LOG=1 shows the compiler's messages";
    if ((variant->handle = clspec_load_variant(key, program->context, variant->device, recipe, form)) != NULL) {
        clspec_log("loaded a variant for '%s' from the cache: %s%s", kernel->name.data, form->attribute, form->option);
    } else if (recipe->only_key) {
        variant->failure = CLSPEC_NO_SOURCE;
    } else if (program->variants_made || program->variants_broken < CLSPEC_BROKEN_VARIANTS) {
        clspec_compile_variant(variant, kernel, recipe, form, variant->device);
        if (variant->handle && clspec_is_worth_storing(variant, recipe))
            clspec_store_cached(key, variant->handle, variant->device, CLSPEC_WITNESS);
    }
    if (variant->handle && !clspec_swap(&recipe->has_variants, 1))
        clspec_publish_binaries(recipe);
    if (variant->handle)
        program->variants_made++;
    else
        program->variants_broken++;
}

/* Hidden kernels keep an evicted variant alive in the driver until their own routes go. */
static void clspec_trim_variants(clspec_program *program)
{
    clspec_variant **link = &program->variants;
    size_t live = 0, known = 0;
    while (*link)
        if (++known > CLSPEC_KNOWN_VARIANTS || ((*link)->handle && ++live > CLSPEC_LIVE_VARIANTS))
            clspec_unlink_variant(link);
        else
            link = &(*link)->next;
}

/* Takes the variant out of the program's list, if it is there. */
static clspec_variant *clspec_take_variant(clspec_program *program, const unsigned char contents[32],
                                           cl_device_id device)
{
    clspec_variant **link = &program->variants, *variant;
    while (*link && ((*link)->device != device || memcmp((*link)->contents, contents, 32)))
        link = &(*link)->next;
    if ((variant = *link) != NULL)
        *link = variant->next;
    return variant;
}

/* A new hidden kernel from the variant of this form; or NULL, and why. The variant is made if the program
   has made fewer than `allowance`. */
static cl_kernel clspec_variant_kernel(const clspec_kernel *kernel, clspec_recipe *recipe, const clspec_form *form,
                                       cl_device_id device, size_t allowance, const char **why)
{
    clspec_program *program = kernel->program;
    clspec_variant *variant;
    cl_kernel handle = NULL;
    unsigned char contents[32];
    clspec_variant_contents(recipe, form, contents);
    clspec_lock(&program->lock);
    variant = clspec_take_variant(program, contents, device);
    if (!variant && program->variants_made < allowance &&
        (variant = (clspec_variant *)calloc(1, sizeof *variant)) != NULL) {
        memcpy(variant->contents, contents, 32);
        variant->device = device;
        clspec_make_variant(variant, kernel, recipe, form);
    }
    if (variant) {
        variant->next = program->variants;
        program->variants = variant;
        *why = variant->handle ? "the attribute did not reach it; add the size to clspec.toml" : variant->failure;
        if (variant->handle)
            handle = clspec_create_hidden(kernel, variant->handle, form->guarded ? CLSPEC_GUARDED : 0);
        clspec_trim_variants(program);
    }
    clspec_unlock(&program->lock);
    if (handle && clspec_required_size(handle, device) != form->required) {
        clspec_next.ReleaseKernel(handle);
        handle = NULL;
    }
    return handle;
}
