/* Stands in for a Windows loader with layers, which Wine's is not: `layer_host LAYER SOURCE SIZE...` launches
   the kernel `group` through the layer's table, and prints what its first item added. */

#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

#define CALLS(X)                                                                                           \
    X(clGetPlatformInfo) X(clGetDeviceInfo) X(clGetContextInfo) X(clGetCommandQueueInfo)                   \
    X(clCreateProgramWithSource) X(clCreateProgramWithBinary) X(clBuildProgram) X(clGetProgramInfo)        \
    X(clGetProgramBuildInfo) X(clReleaseProgram) X(clCreateKernel) X(clGetKernelInfo) X(clSetKernelArg)    \
    X(clGetKernelWorkGroupInfo) X(clReleaseKernel) X(clEnqueueNDRangeKernel)
#define FILL(name) below.name = name;

typedef cl_int(CL_API_CALL *starter)(cl_uint, const cl_icd_dispatch *, cl_uint *, const cl_icd_dispatch **);

int main(int count, char **words)
{
    static cl_icd_dispatch below;
    static char text[8192];
    starter start = (starter)(uintptr_t)GetProcAddress(LoadLibraryA(words[1]), "clInitLayer");
    const char *source = text;
    const cl_icd_dispatch *layer;
    cl_platform_id platform;
    cl_device_id device;
    cl_uint length, salt = 0;
    CALLS(FILL)
    if (!start || start(sizeof below / sizeof(void *), &below, &length, &layer) ||
        !fread(text, 1, sizeof text - 1, fopen(words[2], "rb")) || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 1;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = layer->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    layer->clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
    cl_kernel kernel = layer->clCreateKernel(program, "group", NULL);
    for (int i = 3; i < count; i++) {
        cl_uint values[1024] = {0};
        size_t size = (size_t)atoi(words[i]);
        cl_mem out = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
        if (layer->clSetKernelArg(kernel, 0, sizeof out, &out) ||
            layer->clSetKernelArg(kernel, 1, sizeof salt, &salt) ||
            layer->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL) ||
            clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL))
            return 2;
        printf("%u\n", values[0]);
    }
    return 0;
}
