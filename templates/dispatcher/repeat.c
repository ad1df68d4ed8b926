/* Does a recipe again, in a program that the application never sees. */

typedef struct {
    cl_context context;
    cl_uint device_count;
    const cl_device_id *devices;
    const char *prefix, *options; /* put before each source, and after its options */
    int with_copies;
    int stale;         /* set if an included file is no longer what it was */
    clspec_buffer log; /* of the step that failed */
} clspec_repeat;

static cl_program clspec_program_from(cl_context context, const clspec_buffer *source)
{
    const char *text = source->data;
    return source->failed ? NULL : clspec_next.CreateProgramWithSource(context, 1, &text, &source->size, NULL);
}

static cl_program clspec_repeat_source(const clspec_recipe *recipe, const clspec_repeat *repeat)
{
    clspec_buffer spliced = CLSPEC_EMPTY_BUFFER, whole = CLSPEC_EMPTY_BUFFER;
    const clspec_buffer *source = &recipe->source;
    cl_program program;
    size_t mark;
    if (repeat->with_copies && recipe->splicer && recipe->splicer->splice(source->data, source->size, &spliced))
        source = &spliced;
    mark = clspec_byte_order_mark(source->data, source->size);
    clspec_append_text(&whole, repeat->prefix);
    clspec_append(&whole, source->data + mark, source->size - mark);
    program = clspec_program_from(repeat->context, &whole);
    if (recipe->splicer)
        recipe->splicer->discard(&spliced);
    free(whole.data);
    return program;
}

static void clspec_release_programs(cl_program *programs, cl_uint count)
{
    while (count--)
        clspec_next.ReleaseProgram(programs[count]);
    free(programs);
}

static cl_int clspec_repeat_compile(const clspec_recipe *recipe, const clspec_repeat *repeat, cl_program program,
                                    const char *options)
{
    cl_uint count = recipe->header_count, made;
    cl_program *headers = (cl_program *)calloc(count + 1, sizeof(cl_program));
    const char **names = (const char **)calloc(count + 1, sizeof *names), *at = recipe->headers.data;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    for (made = 0; headers && names && made < count; made++, at = clspec_after_text(at)) {
        const char *text;
        names[made] = at;
        at = clspec_after_text(at);
        text = *at ? at : "\n";
        if ((headers[made] = clspec_next.CreateProgramWithSource(repeat->context, 1, &text, NULL, NULL)) == NULL)
            break;
    }
    if (made == count)
        status = clspec_next.CompileProgram(program, repeat->device_count, repeat->devices, options, count,
                                            count ? headers : NULL, count ? names : NULL, NULL, NULL);
    clspec_release_programs(headers, made);
    free((void *)names);
    return status;
}

/* Keeps a program that was made; of any other, only the log. */
static cl_program clspec_repeat_outcome(clspec_repeat *repeat, cl_program program, cl_int status)
{
    if (!program || (status == CL_SUCCESS && !repeat->stale))
        return program;
    if (!repeat->device_count ||
        !CLSPEC_FETCH(&repeat->log, GetProgramBuildInfo, program, repeat->devices[0], CL_PROGRAM_BUILD_LOG))
        clspec_free_buffer(&repeat->log);
    clspec_next.ReleaseProgram(program);
    return NULL;
}

static cl_program clspec_repeat_translation(const clspec_recipe *recipe, clspec_repeat *repeat)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    cl_program program = NULL;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    size_t own;
    if (clspec_is_current(recipe, recipe->options.data)) {
        clspec_append_text(&options, recipe->options.data);
    } else { /* The application may only have changed its directory. */
        clspec_anchor_options(&options, recipe->directory.data, recipe->options.data);
        repeat->stale |= !clspec_is_current(recipe, clspec_text_of(&options));
    }
    own = options.size;
    clspec_append_text(&options, clspec_switches_of(recipe, repeat->with_copies));
    clspec_append_text(&options, repeat->options);
    if (!repeat->stale && !options.failed && (program = clspec_repeat_source(recipe, repeat)) != NULL) {
        status = recipe->step == CLSPEC_COMPILE ? clspec_repeat_compile(recipe, repeat, program, options.data)
                                                : clspec_next.BuildProgram(program, repeat->device_count,
                                                                           repeat->devices, options.data, NULL, NULL);
        options.data[own] = 0;
        repeat->stale |= !clspec_is_current(recipe, options.data); /* edited while the compiler ran */
    }
    free(options.data);
    return clspec_repeat_outcome(repeat, program, status);
}

/* The recipe must be complete. Returns NULL on failure. */
static cl_program clspec_repeat_recipe(const clspec_recipe *recipe, clspec_repeat *repeat)
{
    cl_program *parts, program = NULL;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_uint made = 0;
    if (recipe->step != CLSPEC_LINK)
        return clspec_repeat_translation(recipe, repeat);
    parts = (cl_program *)calloc(recipe->part_count, sizeof(cl_program));
    while (parts && made < recipe->part_count &&
           (parts[made] = clspec_repeat_recipe(recipe->parts[made], repeat)) != NULL)
        made++;
    if (made == recipe->part_count)
        program = clspec_next.LinkProgram(repeat->context, repeat->device_count, repeat->devices,
                                          recipe->options.data, made, parts, NULL, NULL, &status);
    clspec_release_programs(parts, made);
    return clspec_repeat_outcome(repeat, program, status);
}
