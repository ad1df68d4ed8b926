#include "observe/parameters.h"

#include "driver/queries.h"
#include "observe/json.h"

clspec_given clspec_given_to(const clspec_kernel *kernel, cl_uint index)
{
    const clspec_argument *argument = &kernel->arguments.at[index];
    clspec_given given = {NULL, 0, NULL};
    if (!argument->stamp)
        return given;
    given.size = argument->kind == CLSPEC_POINTER ? sizeof(void *) : argument->size;
    if (argument->kind != CLSPEC_NO_VALUE)
        given.bytes = given.size <= sizeof argument->near_value ? &argument->near_value : argument->far_value;
    if (given.bytes && given.size == sizeof(void *))
        memcpy((void *)&given.word, given.bytes, sizeof(void *));
    return given;
}

/* The driver's answer to setting the argument to this handle or to no value, on a kernel of its own. AMD's driver
   shares a failure among all kernels of a name, so it is not asked, and nor is one that is unknown. No other size may
   be tried: NVIDIA's driver takes any size for a buffer, and then writes past its own storage. */
static cl_int clspec_try_argument(const clspec_kernel *kernel, cl_uint index, const cl_mem *value)
{
    cl_kernel probe = kernel->program->traits.keeps_failed_arguments
                          ? clspec_next()->CreateKernel(kernel->program->handle, kernel->name.data, NULL)
                          : NULL;
    cl_int status = probe ? clspec_next()->SetKernelArg(probe, index, sizeof(cl_mem), value) : CL_INVALID_OPERATION;
    if (probe)
        clspec_next()->ReleaseKernel(probe);
    return status;
}

static clspec_parameter_kind clspec_classify_by_probe(const clspec_kernel *kernel, cl_uint index,
                                                      clspec_parameter_kind seen)
{
    clspec_given given = clspec_given_to(kernel, index);
    cl_mem none = NULL;
    cl_int status;
    if (given.size != sizeof(void *))
        return given.bytes || !given.size ? CLSPEC_IS_VALUE : CLSPEC_IS_LOCAL;
    if (!given.bytes) /* Only local memory refuses a value. */
        return clspec_try_argument(kernel, index, &none) == CLSPEC_CL_INVALID_ARG_VALUE ? CLSPEC_IS_LOCAL
                                                                                        : CLSPEC_IS_BUFFER;
    if (seen != CLSPEC_IS_VALUE && seen != CLSPEC_IS_BUFFER)
        return seen;
    status = clspec_try_argument(kernel, index, NULL);
    if (status == CLSPEC_CL_INVALID_ARG_VALUE)
        return CLSPEC_IS_VALUE;
    return status == CL_SUCCESS ? CLSPEC_IS_BUFFER : seen;
}

/* A typedef hides an opaque type's name, so a handle that was seen to be one comes first. */
static clspec_parameter_kind clspec_classify_by_type(cl_uint space, const char *type, clspec_parameter_kind seen)
{
    size_t length = strlen(type);
    if (space == CLSPEC_CL_KERNEL_ARG_ADDRESS_LOCAL)
        return CLSPEC_IS_LOCAL;
    if (strchr(type, '*') && seen != CLSPEC_IS_PIPE)
        return CLSPEC_IS_BUFFER;
    if (seen != CLSPEC_IS_VALUE && seen != CLSPEC_IS_BUFFER)
        return seen;
    if (length >= strlen("image2d_t") && !strncmp(type, "image", 5) && type[6] == 'd' &&
        !strcmp(type + length - 2, "_t"))
        return CLSPEC_IS_IMAGE;
    if (!strcmp(type, "sampler_t"))
        return CLSPEC_IS_SAMPLER;
    return space == CLSPEC_CL_KERNEL_ARG_ADDRESS_PRIVATE ? CLSPEC_IS_VALUE : CLSPEC_IS_BUFFER;
}

static int clspec_fetch_parameter_text(const clspec_kernel *kernel, cl_uint index, cl_uint what, clspec_buffer *into)
{
    return clspec_next()->GetKernelArgInfo && CLSPEC_FETCH(into, GetKernelArgInfo, kernel->handle, index, what) &&
           into->data[0];
}

clspec_parameter_kind clspec_classify_parameter(const clspec_kernel *kernel, cl_uint index, int *is_certain)
{
    clspec_parameter_kind seen = clspec_handle_kind(clspec_given_to(kernel, index).word), kind;
    clspec_buffer type = CLSPEC_EMPTY_BUFFER;
    cl_uint space;
    *is_certain = 1;
    if (kernel->arguments.at[index].kind == CLSPEC_POINTER)
        return CLSPEC_IS_BUFFER;
    if (clspec_fetch_parameter_text(kernel, index, CLSPEC_CL_KERNEL_ARG_TYPE_NAME, &type) &&
        CLSPEC_ASK(space, GetKernelArgInfo, kernel->handle, index, CLSPEC_CL_KERNEL_ARG_ADDRESS_QUALIFIER)) {
        kind = clspec_classify_by_type(space, type.data, seen);
    } else {
        kind = clspec_classify_by_probe(kernel, index, seen);
        *is_certain = kind == seen;
    }
    clspec_free_buffer(&type);
    return kind;
}

void clspec_append_parameters(clspec_buffer *json, const clspec_kernel *kernel, clspec_parameter_kind *kinds)
{
    static const char *const names[] = {"value", "buffer", "image", "sampler", "pipe", "queue", "local"};
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    clspec_json_open(json, "parameters", "[");
    for (cl_uint i = 0; i < kernel->arguments.declared; i++) {
        int is_certain;
        kinds[i] = clspec_classify_parameter(kernel, i, &is_certain);
        clspec_json_open(json, NULL, "{");
        clspec_json_text(json, "kind", names[kinds[i]]);
        if (clspec_fetch_parameter_text(kernel, i, CLSPEC_CL_KERNEL_ARG_NAME, &text))
            clspec_json_text(json, "name", text.data);
        if (clspec_fetch_parameter_text(kernel, i, CLSPEC_CL_KERNEL_ARG_TYPE_NAME, &text))
            clspec_json_text(json, "type", text.data);
        clspec_append_text(json, "}");
    }
    clspec_append_text(json, "]");
    clspec_free_buffer(&text);
}
