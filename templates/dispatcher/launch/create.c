#include "launch/create.h"

#include "base/buffer.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "launch/arguments.h"
#include "launch/kernels.h"
#include "program/queries.h"

cl_kernel clspec_on_CreateKernel(cl_program handle, const char *name, cl_int *status)
{
    cl_kernel kernel = clspec_next()->CreateKernel(handle, name, status);
    clspec_register_kernel(handle, kernel);
    return kernel;
}

cl_kernel clspec_on_CloneKernel(cl_kernel handle, cl_int *status)
{
    cl_kernel clone_handle = clspec_next()->CloneKernel(handle, status);
    clspec_kernel *kernel = clspec_find_kernel(handle), *clone;
    if (!kernel) {
        clspec_forget_kernel(clone_handle);
    } else if ((clone = clspec_register_kernel(kernel->program->handle, clone_handle)) != NULL) {
        clone->generation = kernel->generation;
        clspec_clone_arguments(&clone->arguments, &kernel->arguments);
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
        if ((kernels[made] = clspec_next()->CreateKernel(handle, names, &status)) == NULL)
            break;
        names += length + 1;
    }
    while (status != CL_SUCCESS && made--)
        clspec_next()->ReleaseKernel(kernels[made]);
    return status;
}

cl_int clspec_on_CreateKernelsInProgram(cl_program handle, cl_uint capacity, cl_kernel *kernels, cl_uint *count_ret)
{
    clspec_buffer names = CLSPEC_EMPTY_BUFFER;
    cl_uint count = 0, i;
    cl_int status = clspec_next()->CreateKernelsInProgram(handle, 0, NULL, &count);
    size_t visible = status == CL_SUCCESS ? clspec_visible_kernels(handle, kernels != NULL, &names) : 0;
    if (!visible || (kernels ? capacity < visible : capacity != 0)) /* The driver words the errors. */
        status = clspec_next()->CreateKernelsInProgram(handle, capacity, kernels, visible ? NULL : count_ret);
    else if (kernels)
        status = clspec_create_originals(handle, names.data, (cl_uint)visible, kernels);
    if (visible)
        count = (cl_uint)visible;
    if (visible && count_ret && status == CL_SUCCESS)
        *count_ret = count;
    for (i = 0; kernels && status == CL_SUCCESS && i < count; i++)
        clspec_register_kernel(handle, kernels[i]);
    free(names.data);
    return status;
}
