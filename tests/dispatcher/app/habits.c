/* What applications do that works only because of how some driver behaves. Each step prints what it saw. */

#include "app.h"

#ifndef _WIN32
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static int calls;

static void CL_CALLBACK on_done(cl_program built, void *unused)
{
    cl_build_status state;
    OK(clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_STATUS, sizeof state, &state, NULL));
    pthread_mutex_lock(&lock);
    printf("callback %d: %d\n", ++calls, (int)state);
    pthread_cond_signal(&changed);
    pthread_mutex_unlock(&lock);
}

/* Builds, or with "link" compiles and links, while it holds the lock that the callback takes. */
static void build_under_lock(const char *how)
{
    int before = calls;
    pthread_mutex_lock(&lock);
    if (!strcmp(how, "link")) {
        OK(clCompileProgram(program, 0, NULL, NULL, 0, NULL, NULL, NULL, NULL));
        CHECK(program = clLinkProgram(context, 0, NULL, NULL, 1, &program, on_done, NULL, NULL));
    } else {
        printf("build %d\n", clBuildProgram(program, 0, NULL, how, on_done, NULL));
    }
    while (calls == before)
        pthread_cond_wait(&changed, &lock);
    pthread_mutex_unlock(&lock);
}
#endif

static cl_sampler new_sampler(cl_addressing_mode mode)
{
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, mode, CL_FILTER_NEAREST, NULL);
    CHECK(sampler);
    return sampler;
}

/* Sets a one-pixel image and a sampler as arguments 2 and 3, releases the sampler, and creates `others` more. With a
   `+` before that number, the sampler is retained first. */
static void set_released_sampler(const char *others)
{
    cl_uint pixel[4] = {7};
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT32};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
    cl_mem image = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixel, NULL);
    cl_sampler sampler = new_sampler(CL_ADDRESS_CLAMP_TO_EDGE);
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), &image));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_sampler), &sampler));
    if (*others == '+')
        OK(clRetainSampler(sampler));
    OK(clReleaseSampler(sampler));
    for (int i = atoi(others); i > 0; i--)
        OK(clReleaseSampler(new_sampler(CL_ADDRESS_CLAMP)));
    new_sampler(CL_ADDRESS_CLAMP);
}

/* Leaves a released buffer in argument 2. */
static void set_released_buffer(const char *unused)
{
    cl_mem buffer = new_buffer(context, 4);
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), &buffer));
    OK(clReleaseMemObject(buffer));
}

/* Leaves a released sub-buffer in argument 2. */
static void set_released_sub_buffer(const char *unused)
{
    cl_buffer_region region = {0, 4};
    cl_mem part = clCreateSubBuffer(new_buffer(context, 8), 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), &part));
    OK(clReleaseMemObject(part));
}

/* Sets a new buffer that has the address of one which was released. */
static void set_reused_buffer(const char *unused)
{
    cl_mem released[64], buffer = NULL;
    int is_reused = 0;
    for (int i = 0; i < 64; i++)
        released[i] = new_buffer(context, 4);
    for (int i = 0; i < 64; i++)
        OK(clReleaseMemObject(released[i]));
    for (int tries = 0; tries < 1000 && !is_reused; tries++) {
        buffer = new_buffer(context, 4);
        for (int i = 0; i < 64; i++)
            is_reused |= buffer == released[i];
    }
    CHECK(is_reused);
    OK(clSetKernelArg(kernel, 2, sizeof(cl_mem), &buffer));
}

/* Sets the arguments, fails to set one again, and prints the status of a launch. */
static void launch_after_failure(const char *text)
{
    size_t size = (size_t)atoi(text);
    cl_ulong too_wide = 1;
    set_output(kernel, new_buffer(context, size), 1);
    CHECK(clSetKernelArg(kernel, 1, sizeof too_wide, &too_wide) != CL_SUCCESS);
    printf("%d\n", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
}

static void print_kernel_count(const char *unused)
{
    size_t count = 0;
    cl_int status = clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof count, &count, NULL);
    printf("%d %u\n", status, (unsigned)count);
}

static void print_device_limit(const char *unused)
{
    size_t limit;
    OK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof limit, &limit, NULL));
    printf("%u\n", (unsigned)limit);
}

const step habit_steps[] = {
#ifndef _WIN32
    {"locked", build_under_lock},
#endif
    {"released-sampler", set_released_sampler},
    {"released-buffer", set_released_buffer},
    {"released-sub-buffer", set_released_sub_buffer},
    {"reused-buffer", set_reused_buffer},
    {"failed-argument", launch_after_failure},
    {"count", print_kernel_count},
    {"device-limit", print_device_limit},
    {NULL, NULL}};
