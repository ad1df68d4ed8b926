/* Build, compile and link. Where copies may be in the way, the driver gets no callback and so blocks: only
   then is a failure known in time to try again without them. */

typedef struct {
    clspec_step step;
    cl_program handle;
    cl_uint device_count;
    const cl_device_id *devices;
    const char *options;
    cl_uint header_count;
    const cl_program *headers;
    const char **names;
    clspec_notify notify;
    void *data;
} clspec_request;

static void clspec_say_copies_broke(const char *step)
{
    clspec_say("a program does not %s with its copies, so it was made without them; `clspec check` tells why", step);
}

/* Whether the call got as far as the compiler. */
static int clspec_was_accepted(cl_int status)
{
    return status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE;
}

static cl_int clspec_forward_request(const clspec_request *request, const char *options, int with_callback)
{
    clspec_notify notify = with_callback ? request->notify : NULL;
    void *data = with_callback ? request->data : NULL;
    if (request->step == CLSPEC_BUILD)
        return clspec_next.BuildProgram(request->handle, request->device_count, request->devices, options, notify,
                                        data);
    return clspec_next.CompileProgram(request->handle, request->device_count, request->devices, options,
                                      request->header_count, request->headers, request->names, notify, data);
}

/* Returns whether a header has copies spliced in: nothing has checked those against this compile. */
static int clspec_take_headers(clspec_recipe *recipe, const clspec_request *request)
{
    int spliced = 0;
    cl_uint i;
    for (i = 0; request->headers && request->names && i < request->header_count && request->names[i]; i++) {
        const clspec_program *header = clspec_find_counted_program(request->headers[i]);
        if (!header || !header->source.size)
            continue;
        spliced |= header->splicer != NULL;
        clspec_list_text(&recipe->headers, request->names[i]);
        clspec_list_text(&recipe->headers, header->source.data);
        recipe->header_count++;
    }
    if (recipe->headers.failed)
        recipe->header_count = 0;
    return spliced;
}

static int clspec_may_hold_copies(const clspec_program *program)
{
    return program->splicer || clspec_holds_copies(program->source.data, program->source.size) ||
           (clspec_joint_config().has_sizes && strstr(program->source.data, "include"));
}

static clspec_recipe *clspec_recipe_of(const clspec_program *program, const clspec_request *request, int with_copies)
{
    clspec_recipe *recipe = clspec_new_recipe(request->step, request->options);
    if (!recipe)
        return NULL;
    recipe->splicer = program->splicer;
    clspec_append(&recipe->source, program->source.data, program->source.size);
    with_copies &= !clspec_take_headers(recipe, request);
    clspec_survey_source(recipe);
    recipe->complete &= recipe->header_count == request->header_count;
    if (!with_copies) {
        clspec_free_buffer(&recipe->switches);
        clspec_append_text(&recipe->switches, CLSPEC_SWITCH_OFF);
    }
    return clspec_seal_recipe(recipe);
}

static int clspec_has_kernels(clspec_program *program)
{
    int any;
    clspec_lock(&clspec_books);
    any = program->kernels != 0;
    clspec_unlock(&clspec_books);
    return any;
}

/* The recipe is noted first, because a callback can create and launch kernels before the call returns.
   But under living kernels the driver ought to reject the call, and they keep their recipe unless it does not. */
static cl_int clspec_try_request(clspec_program *program, const clspec_request *request, int with_copies,
                                 int with_callback)
{
    clspec_recipe *recipe = clspec_recipe_of(program, request, with_copies);
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    int in_use = clspec_has_kernels(program), accepted;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    if (!recipe)
        return status;
    if (recipe->switches.size) {
        clspec_append_text(&options, recipe->options.data);
        clspec_append_text(&options, recipe->switches.data);
    }
    if (!in_use)
        clspec_note_making(program, recipe, request->device_count, request->devices);
    if (!options.failed)
        status = clspec_forward_request(request, options.size ? options.data : request->options, with_callback);
    accepted = clspec_was_accepted(status);
    if (in_use && accepted) {
        clspec_add(&program->generation, 1);
        clspec_note_making(program, recipe, request->device_count, request->devices);
    }
    clspec_settle_making(program, recipe, accepted);
    clspec_drop_recipe(recipe);
    free(options.data);
    return status;
}

static cl_int clspec_make_program(clspec_program *program, const clspec_request *request)
{
    cl_int status;
    if (!program->source.size) {
        clspec_settle_making(program, NULL, 0);
        return clspec_forward_request(request, request->options, 1);
    }
    if (!clspec_may_hold_copies(program) || (request->data && !request->notify))
        return clspec_try_request(program, request, 1, 1);
    status = clspec_try_request(program, request, 1, 0);
    if (status != CL_SUCCESS && (status = clspec_try_request(program, request, 0, 0)) == CL_SUCCESS)
        clspec_say_copies_broke(request->step == CLSPEC_BUILD ? "build" : "compile");
    if (request->notify && clspec_was_accepted(status))
        request->notify(request->handle, request->data);
    return status;
}

static cl_int clspec_serve_request(const clspec_request *request)
{
    clspec_program *program;
    cl_int status;
    clspec_lock(&clspec_books);
    if ((program = clspec_find_program(request->handle)) != NULL)
        program->builders++; /* The callback may release it. */
    clspec_unlock(&clspec_books);
    if (!program)
        return clspec_forward_request(request, request->options, 1);
    status = clspec_make_program(program, request);
    clspec_count(program, &program->builders, -1);
    return status;
}

static cl_int clspec_on_BuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                                     clspec_notify notify, void *data)
{
    clspec_request request = {CLSPEC_BUILD, handle, count, devices, options, 0, NULL, NULL, notify, data};
    return clspec_serve_request(&request);
}

static cl_int clspec_on_CompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                                       const char *options, cl_uint header_count, const cl_program *headers,
                                       const char **names, clspec_notify notify, void *data)
{
    clspec_request request = {CLSPEC_COMPILE, handle,  count, devices, options,
                              header_count,   headers, names, notify,  data};
    return clspec_serve_request(&request);
}

/* NULL unless every input has one complete recipe for the device. */
static clspec_recipe *clspec_link_recipe(const char *options, cl_uint count, const cl_program *inputs,
                                         cl_device_id device)
{
    clspec_recipe *recipe = inputs && count ? clspec_new_recipe(CLSPEC_LINK, options) : NULL;
    if (!recipe)
        return NULL;
    recipe->parts = (clspec_recipe **)calloc(count, sizeof(clspec_recipe *));
    recipe->complete = recipe->parts != NULL;
    while (recipe->complete && recipe->part_count < count) {
        clspec_program *input = clspec_find_counted_program(inputs[recipe->part_count]);
        clspec_recipe *part = input ? clspec_recipe_for(input, device) : NULL;
        recipe->parts[recipe->part_count++] = part;
        recipe->complete = part && part->complete && part->step != CLSPEC_BUILD;
    }
    if (recipe->complete)
        return clspec_seal_recipe(recipe);
    clspec_drop_recipe(recipe);
    return NULL;
}

static int clspec_was_given_copies(const clspec_recipe *recipe)
{
    cl_uint i;
    for (i = 0; i < recipe->part_count; i++)
        if (clspec_was_given_copies(recipe->parts[i]))
            return 1;
    return recipe->splicer || clspec_holds_copies(recipe->source.data, recipe->source.size);
}

static cl_program clspec_link_without_copies(cl_context context, cl_uint count, const cl_device_id *devices,
                                             const clspec_recipe *recipe)
{
    clspec_repeat repeat = {context, count, devices, "", "", 0, 0, CLSPEC_EMPTY_BUFFER};
    cl_program handle = recipe && clspec_was_given_copies(recipe) ? clspec_repeat_recipe(recipe, &repeat) : NULL;
    if (handle)
        clspec_say_copies_broke("link");
    free(repeat.log.data);
    return handle;
}

/* A link always blocks: its callback would get the new handle before the dispatcher does. */
static cl_program clspec_on_LinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                                        const char *options, cl_uint input_count, const cl_program *inputs,
                                        clspec_notify notify, void *data, cl_int *status_ret)
{
    cl_int status = CL_SUCCESS;
    cl_program handle = clspec_next.LinkProgram(context, count, devices, options, input_count, inputs, NULL,
                                                notify ? NULL : data, &status);
    cl_program plain = NULL;
    clspec_program *program;
    size_t i;
    if (status != CL_SUCCESS && (notify || !data)) {
        clspec_recipe *recipe = clspec_link_recipe(options, input_count, inputs, count && devices ? devices[0] : NULL);
        plain = clspec_link_without_copies(context, count, devices, recipe);
        clspec_drop_recipe(recipe);
    }
    if (plain && handle)
        clspec_next.ReleaseProgram(handle);
    if (plain)
        handle = plain, status = CL_SUCCESS;
    program = clspec_enter_program(handle, NULL, NULL);
    for (i = 0; program && status == CL_SUCCESS && i < clspec_device_count(program); i++) {
        cl_device_id device = clspec_device_at(program, i);
        clspec_recipe *recipe = clspec_link_recipe(options, input_count, inputs, device);
        if (recipe)
            clspec_note_making(program, recipe, 1, &device);
        clspec_drop_recipe(recipe);
    }
    if (status_ret)
        *status_ret = status;
    if (handle && notify)
        notify(handle, data);
    return handle;
}
