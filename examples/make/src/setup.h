/* Opens a device and builds the program. */
#ifndef SETUP_H
#define SETUP_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(cl_int status, const char *what)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "enhance: %s failed with %d\n", what, status);
        exit(2);
    }
}

static void *allocate(size_t bytes)
{
    void *memory = calloc(bytes, 1);
    check(memory ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY, "calloc");
    return memory;
}

/* The first GPU, or else the first device of any kind. */
static cl_device_id find_device(void)
{
    const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
    cl_platform_id platforms[16];
    cl_device_id device = NULL;
    cl_uint count = 0;
    check(clGetPlatformIDs(16, platforms, &count), "clGetPlatformIDs");
    for (int type = 0; type < 2; type++)
        for (cl_uint i = 0; i < count && i < 16; i++)
            if (clGetDeviceIDs(platforms[i], types[type], 1, &device, NULL) == CL_SUCCESS)
                return device;
    check(CL_DEVICE_NOT_FOUND, "clGetDeviceIDs");
    return NULL;
}

static char *read_file(const char *path, size_t *length)
{
    FILE *file = fopen(path, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) {
        perror(path);
        exit(2);
    }
    *length = (size_t)ftell(file);
    char *bytes = allocate(*length + 1);
    rewind(file);
    *length = fread(bytes, 1, *length, file);
    fclose(file);
    return bytes;
}

/* `path` names OpenCL C source, or a device binary if it ends in ".bin". */
static cl_program build_program(cl_context context, cl_device_id device, const char *path)
{
    const char *suffix = strrchr(path, '.');
    size_t length;
    char *bytes = read_file(path, &length);
    const char *source = bytes;
    const unsigned char *binary = (const unsigned char *)bytes;
    cl_int status;
    cl_program program = suffix && strcmp(suffix, ".bin") == 0
                             ? clCreateProgramWithBinary(context, 1, &device, &length, &binary, NULL, &status)
                             : clCreateProgramWithSource(context, 1, &source, &length, &status);
    free(bytes);
    check(status, "loading the program");
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    if (status != CL_SUCCESS) {
        static char log[1 << 16];
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
    }
    check(status, "clBuildProgram");
    return program;
}

#endif
