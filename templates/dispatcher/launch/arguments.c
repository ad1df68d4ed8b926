#include "launch/arguments.h"

#include "driver/functions.h"
#include "driver/opencl.h"
#include "launch/launch.h"
#include "launch/objects.h"

int clspec_open_arguments(clspec_arguments *arguments, cl_uint declared)
{
    arguments->at = (clspec_argument *)calloc((size_t)declared + 1, sizeof(clspec_argument));
    if (arguments->at)
        arguments->declared = arguments->total = arguments->unset = declared;
    return arguments->at != NULL;
}

void clspec_close_arguments(clspec_arguments *arguments)
{
    for (cl_uint i = 0; i < arguments->total; i++)
        free(arguments->at[i].far_value);
    free(arguments->at);
}

/* Every call gets a new stamp, even with the same bytes: a new buffer may have an old one's address. */
CLSPEC_HOT clspec_argument *clspec_stamp(clspec_arguments *arguments, cl_uint place, clspec_argument_kind kind,
                                         cl_uint index)
{
    clspec_argument *argument = &arguments->at[place];
    arguments->unset -= !argument->stamp && place < arguments->declared;
    argument->stamp = ++arguments->clock;
    argument->kind = kind;
    argument->index = index;
    return argument;
}

/* The bytes of a value or of execution information. */
CLSPEC_HOT const void *clspec_value_of(const clspec_argument *argument)
{
    return argument->size <= sizeof argument->near_value ? (const void *)&argument->near_value : argument->far_value;
}

CLSPEC_COLD void clspec_keep_far_value(clspec_arguments *arguments, clspec_argument *argument, const void *value)
{
    if (argument->size > argument->far_capacity) {
        void *room = realloc(argument->far_value, argument->size);
        if (!room) {
            argument->size = 0;
            arguments->unset++;
            return;
        }
        argument->far_value = room;
        argument->far_capacity = argument->size;
    }
    memcpy(argument->far_value, value, argument->size);
}

CLSPEC_HOT void clspec_keep_value(clspec_arguments *arguments, clspec_argument *argument, size_t size,
                                  const void *value)
{
    argument->size = size;
    if (size == sizeof(void *)) {
        argument->epoch = clspec_object_epoch();
        arguments->object_clock = arguments->clock;
    }
    if (size == 8) /* The usual sizes need no call. */
        memcpy(&argument->near_value, value, 8);
    else if (size == 4)
        memcpy(&argument->near_value, value, 4);
    else if (size > sizeof argument->near_value)
        clspec_keep_far_value(arguments, argument, value);
    else if (size)
        memcpy(&argument->near_value, value, size);
}

CLSPEC_HOT void clspec_note_value(clspec_arguments *arguments, cl_uint index, size_t size, const void *value)
{
    if (index >= arguments->declared)
        return;
    if (value) {
        clspec_keep_value(arguments, clspec_stamp(arguments, index, CLSPEC_VALUE, index), size, value);
    } else {
        clspec_stamp(arguments, index, CLSPEC_NO_VALUE, index)->size = size;
        arguments->has_local_memory |= size != sizeof(cl_mem);
        arguments->object_clock = arguments->clock;
    }
}

void clspec_note_pointer(clspec_arguments *arguments, cl_uint index, const void *address, clspec_pointer_setter setter)
{
    clspec_argument *argument;
    if (index >= arguments->declared)
        return;
    argument = clspec_stamp(arguments, index, CLSPEC_POINTER, index);
    argument->near_value.pointer.address = address;
    argument->near_value.pointer.setter = setter;
    arguments->object_clock = arguments->clock;
}

void clspec_note_exec_info(clspec_arguments *arguments, cl_uint what, size_t size, const void *value)
{
    cl_uint place = arguments->declared;
    while (place < arguments->total && arguments->at[place].index != what)
        place++;
    if (place == arguments->total) {
        clspec_argument *more = (clspec_argument *)realloc(arguments->at, ((size_t)place + 1) * sizeof *more);
        if (!more) {
            arguments->unset++;
            return;
        }
        memset(&more[arguments->total++], 0, sizeof *more);
        arguments->at = more;
    }
    clspec_keep_value(arguments, clspec_stamp(arguments, place, CLSPEC_EXEC_INFO, what), value ? size : 0, value);
}

void clspec_unset_argument(clspec_arguments *arguments, cl_uint index)
{
    if (index < arguments->declared && arguments->at[index].stamp) {
        arguments->at[index].stamp = 0;
        arguments->unset++;
    }
}

void clspec_clone_arguments(clspec_arguments *clone, const clspec_arguments *arguments)
{
    for (cl_uint place = 0; place < arguments->total; place++) {
        const clspec_argument *from = &arguments->at[place];
        if (!from->stamp)
            continue;
        if (from->kind == CLSPEC_POINTER)
            clspec_note_pointer(clone, place, from->near_value.pointer.address, from->near_value.pointer.setter);
        else if (from->kind == CLSPEC_EXEC_INFO)
            clspec_note_exec_info(clone, from->index, from->size, clspec_value_of(from));
        else
            clspec_note_value(clone, place, from->size, from->kind == CLSPEC_VALUE ? clspec_value_of(from) : NULL);
        if (place < clone->declared)
            clone->at[place].epoch = from->epoch;
    }
    clone->unset = clone->unset > arguments->unset ? clone->unset : arguments->unset;
}

CLSPEC_HOT int clspec_names_gone_object(const clspec_argument *argument)
{
    return argument->size == sizeof(void *) && argument->kind == CLSPEC_VALUE &&
           argument->epoch != clspec_object_epoch() &&
           clspec_has_gone_since(argument->near_value.handle, argument->epoch);
}

CLSPEC_HOT cl_int clspec_replay(const clspec_argument *argument, cl_kernel handle)
{
    switch (argument->kind) {
    case CLSPEC_VALUE:
        return clspec_names_gone_object(argument)
                   ? CLSPEC_NO_ROUTE
                   : clspec_next()->SetKernelArg(handle, argument->index, argument->size, clspec_value_of(argument));
    case CLSPEC_NO_VALUE:
        return clspec_next()->SetKernelArg(handle, argument->index, argument->size, NULL);
    case CLSPEC_POINTER:
        return argument->near_value.pointer.setter(handle, argument->index, argument->near_value.pointer.address);
    default:
        return clspec_next()->SetKernelExecInfo(handle, argument->index, argument->size,
                                                argument->size ? clspec_value_of(argument) : NULL);
    }
}

CLSPEC_HOT cl_int clspec_sync_arguments(const clspec_arguments *arguments, cl_kernel handle, uint64_t *synced)
{
    const clspec_argument *argument = arguments->at, *end = argument + arguments->total;
    uint64_t since = *synced;
    if (since == arguments->clock)
        return CL_SUCCESS;
    for (; argument < end; argument++) {
        cl_int status = argument->stamp > since ? clspec_replay(argument, handle) : CL_SUCCESS;
        if (status != CL_SUCCESS)
            return status;
    }
    *synced = arguments->clock;
    return CL_SUCCESS;
}
