/* launcher FILE OPTIONS STEP...: builds the file, and takes each step on its kernel `k`.
   A step is LOCAL[,COUNT[,BYTES]], which prints the status of a launch of two groups with those as the second and
   third arguments; or `limit`, which prints the kernel's largest group. */

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static cl_program build(cl_context context, cl_device_id device, const char *path, const char *options)
{
    static char text[1 << 16];
    const char *source = text;
    FILE *file = fopen(path, "rb");
    size_t length = file ? fread(text, 1, sizeof text, file) : 0;
    cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
    if (!file || fclose(file) || clBuildProgram(program, 1, &device, options, NULL, NULL))
        exit(2);
    return program;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, char *step)
{
    size_t local = strtoul(step, &step, 10), global = 2 * local;
    cl_int count = *step ? (cl_int)strtol(step + 1, &step, 10) : 0;
    clSetKernelArg(kernel, 1, sizeof count, &count);
    clSetKernelArg(kernel, 2, *step ? strtoul(step + 1, NULL, 10) : 4, NULL);
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &local, 0, NULL, NULL);
}

int main(int argc, char **argv)
{
    cl_platform_id platform;
    cl_device_id device;
    if (argc < 3 || clGetPlatformIDs(1, &platform, NULL) ||
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
        return 2;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(build(context, device, argv[1], argv[2]), "k", NULL);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 16, NULL, NULL);
    clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&out);
    for (int i = 3; i < argc; i++) {
        size_t limit = 0;
        clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
        printf("%d\n", strcmp(argv[i], "limit") ? launch(queue, kernel, argv[i]) : (int)limit);
    }
    return clFinish(queue) != CL_SUCCESS;
}
