/* Another part of the application, which shares its handles. Tests build it as each kind of library. */

#include <CL/cl.h>

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

EXPORT cl_int CL_API_CALL part_SetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    return clSetKernelArg(kernel, index, size, value);
}

EXPORT cl_int CL_API_CALL part_RetainKernel(cl_kernel kernel)
{
    return clRetainKernel(kernel);
}

EXPORT cl_int CL_API_CALL part_ReleaseKernel(cl_kernel kernel)
{
    return clReleaseKernel(kernel);
}

EXPORT cl_kernel CL_API_CALL part_CreateKernel(cl_program program, const char *name, cl_int *status)
{
    return clCreateKernel(program, name, status);
}

EXPORT cl_int CL_API_CALL part_BuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                                            const char *options, void(CL_CALLBACK *notify)(cl_program, void *),
                                            void *data)
{
    return clBuildProgram(program, count, devices, options, notify, data);
}

EXPORT cl_int CL_API_CALL part_EnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint work_dim,
                                                    const size_t *offset, const size_t *global, const size_t *local,
                                                    cl_uint wait_count, const cl_event *waits, cl_event *event)
{
    return clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local, wait_count, waits, event);
}
