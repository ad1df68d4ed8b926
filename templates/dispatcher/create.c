/* The calls that create programs and kernels. */

static clspec_program *clspec_new_program(cl_program handle)
{
    clspec_program *program = (clspec_program *)calloc(1, sizeof *program);
    if (!program)
        return NULL;
    program->handle = handle;
    clspec_open_mutex(&program->lock);
    if (!CLSPEC_ASK(program->context, GetProgramInfo, handle, CL_PROGRAM_CONTEXT) ||
        !CLSPEC_FETCH(&program->devices, GetContextInfo, program->context, CL_CONTEXT_DEVICES) ||
        !clspec_device_count(program)) {
        clspec_free_program(program);
        return NULL;
    }
    program->vendor = clspec_vendor_of(clspec_device_at(program, 0));
    clspec_watch_program(program);
    if (!program->watched)
        clspec_store(&clspec_any_unwatched, 1);
    return program;
}

/* A record at a new handle's address is of a program whose release was never seen. */
static void clspec_forget_program(cl_program handle)
{
    clspec_program *stale;
    clspec_lock(&clspec_books);
    if ((stale = clspec_find_program(handle)) != NULL) {
        clspec_erase(&clspec_programs, handle);
        stale->references = 1;
    }
    clspec_unlock(&clspec_books);
    if (stale)
        clspec_count(stale, &stale->references, -1);
}

/* Enters a program that the application is about to get. Takes over `source`, if there is one. */
static clspec_program *clspec_enter_program(cl_program handle, clspec_buffer *source, const clspec_member *splicer)
{
    clspec_program *program;
    int entered;
    if (!handle)
        return NULL;
    clspec_forget_program(handle);
    if ((program = clspec_new_program(handle)) == NULL)
        return NULL;
    if (source) {
        program->source = *source;
        memset(source, 0, sizeof *source);
    }
    program->splicer = splicer;
    program->counted = 1;
    program->references = 1;
    clspec_lock(&clspec_books);
    entered = clspec_insert(&clspec_programs, handle, program);
    clspec_unlock(&clspec_books);
    if (entered)
        return program;
    clspec_free_program(program);
    return NULL;
}

/* Counts one more kernel of a program, and enters the program if it was created out of sight or from IL. */
static clspec_program *clspec_hold_program(cl_program handle)
{
    clspec_program *program, *fresh = NULL;
    for (;;) {
        clspec_lock(&clspec_books);
        program = clspec_find_program(handle);
        if (!program && fresh && clspec_insert(&clspec_programs, handle, fresh))
            program = fresh;
        if (program)
            program->kernels++;
        clspec_unlock(&clspec_books);
        if (program || fresh || (fresh = clspec_new_program(handle)) == NULL)
            break;
    }
    if (fresh && fresh != program)
        clspec_free_program(fresh);
    return program;
}

/* A length may count NULs at the end of its string. Drivers differ on text after a NUL, so that is left to them. */
static int clspec_join_strings(cl_uint count, const char **strings, const size_t *lengths, clspec_buffer *into)
{
    cl_uint i;
    for (i = 0; strings && i < count; i++) {
        size_t length;
        if (!strings[i])
            return 0;
        for (length = lengths && lengths[i] ? lengths[i] : strlen(strings[i]); length && !strings[i][length - 1];)
            length--;
        if (memchr(strings[i], 0, length))
            return 0;
        clspec_append(into, strings[i], length);
    }
    return into->size && !into->failed;
}

static cl_program clspec_create_spliced(cl_context context, clspec_buffer *source)
{
    const clspec_member *member;
    cl_program handle = NULL;
    CLSPEC_EACH_MEMBER(member) {
        clspec_buffer spliced = CLSPEC_EMPTY_BUFFER;
        if (member->splice(source->data, source->size, &spliced))
            handle = clspec_program_from(context, &spliced);
        member->discard(&spliced);
        if (handle)
            break;
    }
    if (!handle || clspec_enter_program(handle, source, member))
        return handle;
    clspec_next.ReleaseProgram(handle); /* Without a record, its copies could not be hidden. */
    return NULL;
}

static cl_program clspec_on_CreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                                    const size_t *lengths, cl_int *status)
{
    clspec_buffer source = CLSPEC_EMPTY_BUFFER;
    int known = clspec_join_strings(count, strings, lengths, &source);
    cl_program handle = known ? clspec_create_spliced(context, &source) : NULL;
    if (handle) {
        clspec_log("added copies to a program's source");
        if (status)
            *status = CL_SUCCESS;
    } else {
        handle = clspec_next.CreateProgramWithSource(context, count, strings, lengths, status);
        clspec_enter_program(handle, known ? &source : NULL, NULL);
    }
    free(source.data);
    return handle;
}

static cl_program clspec_on_CreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                                    const size_t *lengths, const unsigned char **binaries,
                                                    cl_int *statuses, cl_int *status)
{
    cl_program handle =
        clspec_next.CreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    clspec_program *program = clspec_enter_program(handle, NULL, NULL);
    cl_uint i;
    for (i = 0; program && i < count; i++) {
        clspec_recipe *recipe = clspec_recall_binary(binaries[i], lengths[i]);
        if (recipe || (recipe = clspec_published_recipe(binaries[i], lengths[i])) != NULL)
            clspec_note_making(program, recipe, 1, &devices[i]);
        clspec_drop_recipe(recipe);
    }
    return handle;
}

static clspec_kernel *clspec_take_kernel(cl_program program_handle, cl_kernel handle)
{
    clspec_program *program;
    clspec_kernel *kernel;
    if (!handle)
        return NULL;
    clspec_forget_kernel(handle);
    if ((program = clspec_hold_program(program_handle)) == NULL ||
        (kernel = clspec_enter_kernel(program, handle)) == NULL)
        return NULL;
    if (program->unseen || (program->icd_version && !clspec_watch(handle, program->icd_version)))
        clspec_store(&kernel->alone, "its driver's calls cannot be watched; start the program with `clspec run`");
    return kernel;
}

static cl_kernel clspec_on_CreateKernel(cl_program handle, const char *name, cl_int *status)
{
    cl_kernel kernel = clspec_next.CreateKernel(handle, name, status);
    clspec_take_kernel(handle, kernel);
    return kernel;
}

static cl_kernel clspec_on_CloneKernel(cl_kernel handle, cl_int *status)
{
    cl_kernel clone_handle = clspec_next.CloneKernel(handle, status);
    clspec_kernel *kernel = clspec_find_kernel(handle), *clone;
    if (!kernel) {
        clspec_forget_kernel(clone_handle);
    } else if ((clone = clspec_take_kernel(kernel->program->handle, clone_handle)) != NULL) {
        clone->generation = kernel->generation;
        clspec_clone_arguments(clone, kernel);
    }
    return clone_handle;
}

/* Creates the kernels that `names` lists, and no copies. */
static cl_int clspec_create_originals(cl_program handle, char *names, cl_uint count, cl_kernel *kernels)
{
    cl_int status = CL_SUCCESS;
    cl_uint made;
    for (made = 0; made < count; made++) {
        size_t length = strcspn(names, ";");
        names[length] = 0;
        if ((kernels[made] = clspec_next.CreateKernel(handle, names, &status)) == NULL)
            break;
        names += length + 1;
    }
    while (status != CL_SUCCESS && made--)
        clspec_next.ReleaseKernel(kernels[made]);
    return status;
}

static cl_int clspec_on_CreateKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel *kernels,
                                               cl_uint *count_ret)
{
    clspec_buffer names = CLSPEC_EMPTY_BUFFER;
    cl_uint count = 0, i;
    cl_int status = clspec_next.CreateKernelsInProgram(handle, 0, NULL, &count);
    size_t visible = status == CL_SUCCESS ? clspec_visible_kernels(handle, &names) : 0;
    if (!visible || (kernels ? capacity < visible : capacity != 0)) /* The driver words the errors. */
        status = clspec_next.CreateKernelsInProgram(handle, capacity, kernels, visible ? NULL : count_ret);
    else if (kernels)
        status = clspec_create_originals(handle, names.data, (cl_uint)visible, kernels);
    if (visible)
        count = (cl_uint)visible;
    if (visible && count_ret && status == CL_SUCCESS)
        *count_ret = count;
    for (i = 0; kernels && status == CL_SUCCESS && i < count; i++)
        clspec_take_kernel(handle, kernels[i]);
    free(names.data);
    return status;
}
