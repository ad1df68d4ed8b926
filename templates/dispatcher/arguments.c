/* Remembers a kernel's arguments, and brings them over to a hidden kernel. That happens only at a launch:
   until then, a buffer that an argument names may have been released. */

static void clspec_lose_arguments(clspec_kernel *kernel)
{
    clspec_store(&kernel->alone, "memory ran out while its arguments were noted");
}

/* Every call gets a new stamp, even with the same bytes: a new buffer may have an old one's address. */
CLSPEC_HOT clspec_argument *clspec_stamp(clspec_kernel *kernel, cl_uint place, clspec_setting_kind kind, cl_uint index)
{
    clspec_argument *argument = &kernel->arguments[place];
    kernel->unset -= !argument->stamp && place < kernel->declared;
    argument->stamp = ++kernel->clock;
    argument->kind = kind;
    argument->index = index;
    return argument;
}

CLSPEC_HOT void *clspec_value_of(clspec_argument *argument)
{
    return argument->size <= sizeof argument->near_value ? (void *)&argument->near_value : argument->far_value;
}

CLSPEC_HOT void clspec_keep_value(clspec_kernel *kernel, clspec_argument *argument, size_t size, const void *value)
{
    if (size > sizeof argument->near_value && size > argument->far_capacity) {
        void *room = realloc(argument->far_value, size);
        if (!room) {
            argument->size = 0;
            clspec_lose_arguments(kernel);
            return;
        }
        argument->far_value = room;
        argument->far_capacity = size;
    }
    argument->size = size;
    if (size == 8) /* The usual sizes need no call. */
        memcpy(&argument->near_value, value, 8);
    else if (size == 4)
        memcpy(&argument->near_value, value, 4);
    else if (size)
        memcpy(clspec_value_of(argument), value, size);
}

CLSPEC_HOT void clspec_note_value(clspec_kernel *kernel, cl_uint index, size_t size, const void *value)
{
    if (index >= kernel->declared)
        return;
    if (value)
        clspec_keep_value(kernel, clspec_stamp(kernel, index, CLSPEC_VALUE, index), size, value);
    else
        clspec_stamp(kernel, index, CLSPEC_NO_VALUE, index)->size = size;
}

static void clspec_note_pointer(clspec_kernel *kernel, cl_uint index, const void *address, clspec_pointer_setter setter)
{
    clspec_argument *argument;
    if (index >= kernel->declared)
        return;
    argument = clspec_stamp(kernel, index, CLSPEC_POINTER, index);
    argument->near_value.pointer.address = address;
    argument->near_value.pointer.setter = setter;
}

static void clspec_note_exec_info(clspec_kernel *kernel, cl_uint what, size_t size, const void *value)
{
    cl_uint place = kernel->declared;
    while (place < kernel->total && kernel->arguments[place].index != what)
        place++;
    if (place == kernel->total) {
        clspec_argument *more = (clspec_argument *)realloc(kernel->arguments, (place + 1) * sizeof *more);
        if (!more) {
            clspec_lose_arguments(kernel);
            return;
        }
        memset(&more[kernel->total++], 0, sizeof *more);
        kernel->arguments = more;
    }
    clspec_keep_value(kernel, clspec_stamp(kernel, place, CLSPEC_EXEC_INFO, what), value ? size : 0, value);
}

static void clspec_clone_arguments(clspec_kernel *clone, const clspec_kernel *kernel)
{
    cl_uint place;
    if (clspec_load(&kernel->alone))
        clspec_store(&clone->alone, clspec_load(&kernel->alone));
    for (place = 0; place < kernel->total; place++) {
        clspec_argument *from = &kernel->arguments[place];
        if (!from->stamp)
            continue;
        if (from->kind == CLSPEC_POINTER)
            clspec_note_pointer(clone, place, from->near_value.pointer.address, from->near_value.pointer.setter);
        else if (from->kind == CLSPEC_EXEC_INFO)
            clspec_note_exec_info(clone, from->index, from->size, clspec_value_of(from));
        else
            clspec_note_value(clone, place, from->size, from->kind == CLSPEC_VALUE ? clspec_value_of(from) : NULL);
    }
}

CLSPEC_HOT cl_int clspec_replay(clspec_argument *argument, cl_kernel handle)
{
    switch (argument->kind) {
    case CLSPEC_VALUE:
        return clspec_next.SetKernelArg(handle, argument->index, argument->size, clspec_value_of(argument));
    case CLSPEC_NO_VALUE:
        return clspec_next.SetKernelArg(handle, argument->index, argument->size, NULL);
    case CLSPEC_POINTER:
        return argument->near_value.pointer.setter(handle, argument->index, argument->near_value.pointer.address);
    default:
        return clspec_next.SetKernelExecInfo(handle, argument->index, argument->size,
                                             argument->size ? clspec_value_of(argument) : NULL);
    }
}

/* The caller has claimed the route. */
CLSPEC_HOT cl_int clspec_bring_over(const clspec_kernel *kernel, clspec_route *route)
{
    clspec_argument *argument = kernel->arguments, *end = argument + kernel->total;
    uint64_t synced = route->synced;
    if (synced == kernel->clock)
        return CL_SUCCESS;
    for (; argument < end; argument++) {
        cl_int status = argument->stamp > synced ? clspec_replay(argument, route->handle) : CL_SUCCESS;
        if (status != CL_SUCCESS)
            return status;
    }
    route->synced = kernel->clock;
    return CL_SUCCESS;
}
