/* Times OpenCL calls, and prints the nanoseconds that one takes. It is built with and without clspec.c.
 *
 *   timer launch FILE SIZE ALIVE USED real|stub   a changed argument and a launch, on USED of ALIVE kernels in turn.
 *                                                 With SWAP set, the argument is the last of six buffers
 *   timer kernel FILE SIZE                        a kernel that is created, launched once and released, as in OpenCV
 *   timer program FILE create|build               clCreateProgramWithSource and a release, perhaps with a build
 *
 * A driver's launch takes microseconds and varies by more than the dispatcher costs. `stub` replaces it, in the
 * driver's dispatch table, by a function that only succeeds. `build` does the same for the compiler.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), exit(1)))

enum { BUILD_SLOT = 30, LAUNCH_SLOT = 59, BATCH = 2000 };

static cl_context context;
static cl_command_queue queue;
static cl_mem swapped[2];
static char source[64 << 20];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static cl_int succeed(void)
{
    return CL_SUCCESS;
}

static void stub(int slot)
{
    uintptr_t *entry = *(uintptr_t **)queue + slot, page = (uintptr_t)sysconf(_SC_PAGESIZE);
    CHECK(!mprotect((void *)((uintptr_t)entry & -page), page, PROT_READ | PROT_WRITE));
    *entry = (uintptr_t)succeed;
}

static cl_program new_program(void)
{
    const char *text = source;
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    CHECK(program);
    return program;
}

/* The best batch of a quarter of a second. A batch uses every kernel. */
static double time_launches(const cl_kernel *kernels, int used, size_t size)
{
    int count = used > BATCH ? used : BATCH, i, k;
    double best = 1e18, end = now() + 25e7;
    do {
        double start = now(), each;
        for (i = k = 0; i < count; i++, k = k + 1 < used ? k + 1 : 0) {
            CHECK(swapped[0] ? !clSetKernelArg(kernels[k], 8, sizeof(cl_mem), &swapped[i & 1])
                             : !clSetKernelArg(kernels[k], 1, sizeof i, &i));
            CHECK(!clEnqueueNDRangeKernel(queue, kernels[k], 1, NULL, &size, &size, 0, NULL, NULL));
        }
        each = (now() - start) / count;
        best = each < best ? each : best;
        CHECK(!clFinish(queue));
    } while (now() < end);
    return best;
}

/* Gives every parameter after the fourth a buffer of its own. */
static void set_more_buffers(cl_kernel kernel)
{
    cl_uint count, i;
    CHECK(!clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
    for (i = 4; i < count; i++) {
        cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
        CHECK(!clSetKernelArg(kernel, i, sizeof buffer, &buffer));
        if (getenv("SWAP") && i == 8)
            swapped[0] = buffer, swapped[1] = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    }
}

static double launches(size_t size, int alive, int used, int stubbed)
{
    cl_kernel *kernels = malloc((size_t)alive * sizeof *kernels);
    cl_mem out = clCreateBuffer(context, CL_MEM_READ_WRITE, size * sizeof(int), NULL, NULL);
    cl_program program = new_program();
    int i;
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    for (i = 0; i < alive; i++) {
        CHECK(kernels[i] = clCreateKernel(program, "scale", NULL));
        CHECK(!clSetKernelArg(kernels[i], 0, sizeof out, &out) && !clSetKernelArg(kernels[i], 1, sizeof i, &i));
        CHECK(!clSetKernelArg(kernels[i], 2, sizeof i, &i) && !clSetKernelArg(kernels[i], 3, sizeof i, &i));
        set_more_buffers(kernels[i]);
        CHECK(!clEnqueueNDRangeKernel(queue, kernels[i], 1, NULL, &size, &size, 0, NULL, NULL));
    }
    CHECK(!clFinish(queue));
    if (stubbed)
        stub(LAUNCH_SLOT);
    return time_launches(kernels + (alive - used) / 2, used, size);
}

static double kernels(size_t size)
{
    cl_program program = new_program();
    cl_mem buffers[9];
    double best = 1e18, end;
    int zero = 0;
    CHECK(!clBuildProgram(program, 0, NULL, "", NULL, NULL));
    for (int i = 0; i < 9; i++)
        buffers[i] = clCreateBuffer(context, CL_MEM_READ_WRITE, 4096, NULL, NULL);
    stub(LAUNCH_SLOT);
    for (end = now() + 25e7; now() < end;) {
        double start = now(), each;
        cl_kernel kernel = clCreateKernel(program, "scale", NULL);
        for (cl_uint i = 0; i < 9; i++)
            CHECK(i && i < 4 ? !clSetKernelArg(kernel, i, sizeof zero, &zero)
                             : !clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[i]));
        CHECK(!clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL));
        CHECK(!clReleaseKernel(kernel));
        each = now() - start;
        best = each < best ? each : best;
    }
    return best;
}

static double programs(int building)
{
    double best = 1e18, end;
    stub(BUILD_SLOT);
    for (end = now() + 25e7; now() < end;) {
        double start = now(), each;
        cl_program program = new_program();
        CHECK(!building || !clBuildProgram(program, 0, NULL, "", NULL, NULL));
        CHECK(!clReleaseProgram(program));
        each = now() - start;
        best = each < best ? each : best;
    }
    return best;
}

int main(int count, char **words)
{
    FILE *file = count > 3 ? fopen(words[2], "rb") : NULL;
    cl_platform_id platform;
    cl_device_id device;
    char name[256];
    CHECK(file && fread(source, 1, sizeof source - 1, file));
    CHECK(!clGetPlatformIDs(1, &platform, NULL) && !clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(!clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, 0, NULL));
    printf("%.1f %s\n",
           count == 7 ? launches((size_t)atoi(words[3]), atoi(words[4]), atoi(words[5]), !strcmp(words[6], "stub"))
           : !strcmp(words[1], "kernel") ? kernels((size_t)atoi(words[3]))
                                         : programs(!strcmp(words[3], "build")),
           name);
    return 0;
}
