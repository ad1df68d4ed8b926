/* What a kernel's parameters are. The driver says where it can, which many do only for a program that was built with
   -cl-kernel-arg-info. Otherwise a handle is known from its creation, and a pointer by the driver accepting NULL. */

#pragma once

#include "launch/kernels.h"
#include "observe/handles.h"

/* What an argument was last set to. */
typedef struct {
    const void *bytes; /* NULL if it got no value */
    size_t size;       /* 0 if it is not known to be set */
    void *word;        /* the bytes, if they have the size of a handle or pointer */
} clspec_given;

CLSPEC_INTERNAL clspec_given clspec_given_to(const clspec_kernel *kernel, cl_uint index);

/* `is_certain` tells whether an argument of this kind is safe to query as one. */
CLSPEC_INTERNAL clspec_parameter_kind clspec_classify_parameter(const clspec_kernel *kernel, cl_uint index,
                                                                int *is_certain);

/* Appends the field `parameters` of a `kind` record, and writes each one's kind. */
CLSPEC_INTERNAL void clspec_append_parameters(clspec_buffer *json, const clspec_kernel *kernel,
                                              clspec_parameter_kind *kinds);
