/* Remembers a kernel's arguments, and sets them on a hidden kernel when that is launched. As in the driver, they
   change only while no other thread uses the kernel. */

#pragma once

#include "driver/opencl.h"

typedef enum { CLSPEC_VALUE, CLSPEC_NO_VALUE, CLSPEC_POINTER, CLSPEC_EXEC_INFO } clspec_argument_kind;

/* The last call that set an argument, or a piece of execution information. */
typedef struct {
    uint64_t stamp;  /* the kernel's clock at that call; 0 if the argument is not set */
    uintptr_t epoch; /* of objects, at that call */
    clspec_argument_kind kind;
    cl_uint index; /* or the name of the information */
    size_t size;
    union {
        uint64_t words[4];
        void *handle;
        struct {
            const void *address;
            clspec_pointer_setter setter;
        } pointer;
    } near_value;
    void *far_value; /* holds a value too large for `near_value`, and is kept for the next */
    size_t far_capacity;
} clspec_argument;

typedef struct {
    uint64_t clock;
    uint64_t object_clock; /* the clock at the last call that may have named an object */
    clspec_argument *at;   /* the declared ones, then execution information */
    cl_uint declared, total;
    int has_local_memory; /* an argument was given a size and no value, and is not a null buffer */
    cl_uint unset;        /* how many are not known; it stays above 0 once memory has run out */
} clspec_arguments;

/* Returns 0 when out of memory. */
CLSPEC_INTERNAL int clspec_open_arguments(clspec_arguments *arguments, cl_uint declared);

CLSPEC_INTERNAL void clspec_close_arguments(clspec_arguments *arguments);

/* Follows a clSetKernelArg that succeeded. */
CLSPEC_HOT void clspec_note_value(clspec_arguments *arguments, cl_uint index, size_t size, const void *value);

/* Follows a call of `setter` that succeeded. */
CLSPEC_INTERNAL void clspec_note_pointer(clspec_arguments *arguments, cl_uint index, const void *address,
                                         clspec_pointer_setter setter);

/* Follows a clSetKernelExecInfo that succeeded. */
CLSPEC_INTERNAL void clspec_note_exec_info(clspec_arguments *arguments, cl_uint what, size_t size, const void *value);

/* The argument's value is no longer known. */
CLSPEC_INTERNAL void clspec_unset_argument(clspec_arguments *arguments, cl_uint index);

CLSPEC_INTERNAL void clspec_clone_arguments(clspec_arguments *clone, const clspec_arguments *arguments);

/* Whether the argument names an object that has gone since it was set. The driver must not be given it again. */
CLSPEC_HOT int clspec_names_gone_object(const clspec_argument *argument);

/* Sets on a hidden kernel what has changed since the clock stood at `*synced`, and moves that on. */
CLSPEC_HOT cl_int clspec_sync_arguments(const clspec_arguments *arguments, cl_kernel handle, uint64_t *synced);
