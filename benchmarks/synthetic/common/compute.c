#include "compute.h"

#include <stdlib.h>

char *compute_read(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    fseek(file, 0, SEEK_END);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *text = calloc(length + 1, 1);
    if (text)
        text[fread(text, 1, length, file)] = 0;
    fclose(file);
    return text;
}

cl_program compute_build(const compute *gpu, const char *source)
{
    cl_program program = clCreateProgramWithSource(gpu->context, 1, &source, NULL, NULL);
    if (clBuildProgram(program, 1, &gpu->device, "-I common", NULL, NULL) == CL_SUCCESS)
        return program;
    clReleaseProgram(program);
    return NULL;
}

cl_kernel compute_kernel(cl_program program, const char *name)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    if (status != CL_SUCCESS)
        fprintf(stderr, "no kernel %s: %d\n", name, status);
    return kernel;
}

size_t compute_limit(const compute *gpu)
{
    size_t limit = 0;
    clGetDeviceInfo(gpu->device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof limit, &limit, NULL);
    return limit;
}

cl_int compute_bind(cl_kernel kernel, cl_mem input, cl_mem output, int count, float factor)
{
    CHECK(clSetKernelArg(kernel, 0, sizeof input, &input));
    CHECK(clSetKernelArg(kernel, 1, sizeof output, &output));
    CHECK(clSetKernelArg(kernel, 2, sizeof count, &count));
    return clSetKernelArg(kernel, 3, sizeof factor, &factor);
}

cl_int compute_enqueue(const compute *gpu, cl_kernel kernel, cl_uint dimensions, const size_t *global,
                       const size_t *local)
{
    CHECK(clEnqueueNDRangeKernel(gpu->queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL));
    return gpu->verbose ? clFinish(gpu->queue) : CL_SUCCESS;
}

cl_int compute_run_1d(const compute *gpu, cl_kernel kernel, size_t count, size_t group)
{
    size_t global = ROUND_UP(count, group);
    return compute_enqueue(gpu, kernel, 1, &global, &group);
}

cl_int compute_run_2d(const compute *gpu, cl_kernel kernel, size_t width, size_t height, size_t edge)
{
    size_t local[2] = {edge, edge};
    size_t global[2] = {ROUND_UP(width, edge), ROUND_UP(height, edge)};
    return compute_enqueue(gpu, kernel, 2, global, local);
}
