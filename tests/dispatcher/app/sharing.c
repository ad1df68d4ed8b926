/* Shares handles with other code: part.c in some library, or pointers into an OpenCL library. */

#include "app.h"

#ifdef _WIN32
#include <windows.h>
#define OPEN(path) (*(path) ? LoadLibraryA(path) : GetModuleHandleA(NULL))
#define FIND(library, name) GetProcAddress(library, name)
#else
#include <dlfcn.h>
#define OPEN(path) dlopen(*(path) ? (path) : NULL, RTLD_NOW)
#define FIND dlsym
#endif

#define CALLS(X) \
    X(SetKernelArg) X(RetainKernel) X(ReleaseKernel) X(CreateKernel) X(BuildProgram) X(EnqueueNDRangeKernel)
#define DECLARE(name) __typeof__(cl##name) *name;
#define LOOK_UP(name)                                                                                      \
    if (!(other.name = (__typeof__(other.name))(uintptr_t)FIND(library, "part_" #name)))                   \
        CHECK(other.name = (__typeof__(other.name))(uintptr_t)FIND(library, "cl" #name));

static struct {
    CALLS(DECLARE)
} other;

/* With no path, the part is linked in. */
static void open_other(const char *path)
{
    void *library = OPEN(path);
    CHECK(library);
    CALLS(LOOK_UP)
}

/* The application launches, and the other code changes an argument and holds the last reference. */
static void share_arguments(const char *unused)
{
    static const cl_uint sizes[] = {SMALL_COPY, LARGE_COPY, SMALL, LARGE};
    cl_mem out = new_buffer(context, 2048);
    cl_uint round, i, salt = 0;
    for (round = 0; round < 2; round++) {
        cl_kernel group = new_kernel(program, "group");
        set_output(group, out, salt);
        OK(other.RetainKernel(group));
        OK(clReleaseKernel(group));
        for (i = 0; i < 4; i++) {
            CHECK(added(queue, group, out, sizes[i]) == salt + sizes[i]);
            salt += 1000;
            OK(other.SetKernelArg(group, 1, sizeof salt, &salt));
            CHECK(added(queue, group, out, sizes[i]) == salt + sizes[i]);
        }
        OK(other.ReleaseKernel(group));
    }
    OK(clReleaseMemObject(out));
}

static void build_there(const char *options)
{
    OK(other.BuildProgram(program, 0, NULL, options, NULL, NULL));
}

static void create_there(const char *name)
{
    CHECK(kernel = other.CreateKernel(program, name, NULL));
}

/* Prints the status, or what the first item added. */
static void launch_there(const char *text)
{
    size_t size = (size_t)atol(text);
    cl_mem out = new_buffer(context, size);
    cl_int status;
    set_output(kernel, out, 0);
    if ((status = other.EnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL)) == CL_SUCCESS)
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof status, &status, 0, NULL, NULL));
    printf("%d\n", status);
    OK(clReleaseMemObject(out));
}

const step sharing_steps[] = {{"open", open_other},           {"share", share_arguments},
                              {"build-there", build_there},   {"create-there", create_there},
                              {"launch-there", launch_there}, {NULL, NULL}};
