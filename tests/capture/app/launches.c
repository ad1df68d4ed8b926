/* Scenarios about how often and how much. */

#include "app.h"

#ifndef _WIN32
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

void add(long local)
{
    cl_mem out = counting(COUNT, 0, 0);
    cl_int result = launch(adding(out, counting(COUNT, 100, 0), 7), COUNT, (size_t)local);
    if (result)
        printf("%d\n", result);
    else
        print_sum(out);
}

/* Takes as large a group as the kernel is said to allow, up to `most`. */
void asking(long most)
{
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, out, 1);
    size_t local;
    CHECK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof local, &local, NULL));
    local = local < (size_t)most ? local : (size_t)most;
    CHECK(launch(kernel, COUNT, local));
    CHECK(clFinish(queue));
    printf("%d\n", (int)local);
}

static void print_peak_kilobytes(void)
{
#ifndef _WIN32
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss);
#endif
}

/* The step changes at every launch, and the range goes round from 4 to COUNT. */
static cl_mem launch_often(long launches)
{
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, counting(COUNT, 0, 0), 0);
    for (int i = 0; i < launches; i++) {
        CHECK(clSetKernelArg(kernel, 2, sizeof i, &i));
        CHECK(launch(kernel, 4 + 4 * (size_t)(i % (COUNT / 4)), 4));
        if (i % 500 == 499)
            CHECK(clFinish(queue));
    }
    return out;
}

void repeat(long launches)
{
    print_sum(launch_often(launches));
    print_peak_kilobytes();
}

void crash(long launches)
{
    launch_often(launches);
    abort();
}

void large(long megabytes)
{
    size_t size = (size_t)megabytes << 20;
    cl_mem out = MADE(clCreateBuffer(context, 0, size, NULL, &status));
    int one = 1;
    CHECK(clEnqueueFillBuffer(queue, out, &one, sizeof one, 0, size, 0, NULL, NULL));
    CHECK(launch(adding(out, out, 1), COUNT, 64));
    print_sum(out);
    print_peak_kilobytes();
}

/* The child makes no OpenCL call, and ends in order. */
void forking(long launches)
{
    print_sum(launch_often(launches));
#ifndef _WIN32
    fflush(stdout);
    if (!fork())
        exit(0);
    wait(NULL);
#endif
}

/* No two pieces of its memory are alike. */
void noise(long megabytes)
{
    cl_mem out = counting((size_t)megabytes << 18, 0, 0);
    CHECK(launch(adding(out, out, 1), COUNT, 32));
    print_sum(out);
}
