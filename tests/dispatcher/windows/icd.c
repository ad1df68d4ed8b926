/* An ICD driver for Khronos's loader under Wine. It passes calls to Wine's opencl.dll, whose handles belong to the host
   and have no table that Windows code can call, so it wraps each one. It is for x64, where a spare word does no harm.
 */

#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#include <CL/cl_icd.h>
#include <stdio.h>
#include <string.h>
#include <windows.h>

enum { WORDS = 14, HANDLES = 1 << 16, LIST = 64, OPTIONS = 8192 };

typedef struct {
    const cl_icd_dispatch *table;
    uintptr_t real;
} wrapper;

#define EACH_WORD(X) X(0), X(1), X(2), X(3), X(4), X(5), X(6), X(7), X(8), X(9), X(10), X(11), X(12), X(13)
#define PARAMETER(n) uintptr_t w##n
#define ARGUMENT(n) w##n
#define ELEMENT(n) words[n]

static cl_icd_dispatch table;
static wrapper wrappers[HANDLES];
static size_t wrapper_count;
static SRWLOCK lock = SRWLOCK_INIT;

static uintptr_t wrap(uintptr_t real)
{
    size_t i = 0;
    AcquireSRWLockExclusive(&lock);
    while (i < wrapper_count && wrappers[i].real != real)
        i++;
    if (i == wrapper_count)
        wrappers[wrapper_count++] = (wrapper){&table, real};
    ReleaseSRWLockExclusive(&lock);
    return real ? (uintptr_t)&wrappers[i] : 0;
}

static uintptr_t unwrap(uintptr_t word)
{
    size_t number = (word - (uintptr_t)wrappers) / sizeof *wrappers;
    return number < HANDLES ? wrappers[number].real : word;
}

static int answers_handles(cl_uint what)
{
    static const cl_uint queries[] = {CL_DEVICE_PLATFORM, CL_CONTEXT_DEVICES, CL_QUEUE_CONTEXT,      CL_QUEUE_DEVICE,
                                      CL_MEM_CONTEXT,     CL_PROGRAM_CONTEXT, CL_PROGRAM_DEVICES,    CL_KERNEL_CONTEXT,
                                      CL_KERNEL_PROGRAM,  CL_EVENT_CONTEXT,   CL_EVENT_COMMAND_QUEUE};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++)
        if (queries[i] == what)
            return 1;
    return 0;
}

/* `shape` has a letter for the result and one for each argument: h a new handle; l a list of handles after its count;
   a the same, to be filled; e a place for one event; p properties; v a value after its size; q a query's answer. */
static uintptr_t call(const char *name, const char *shape, const uintptr_t *arguments)
{
    typedef uintptr_t (*function)(EACH_WORD(PARAMETER));
    function real = (function)(uintptr_t)GetProcAddress(LoadLibraryA("C:\\windows\\system32\\opencl.dll"), name);
    uintptr_t words[WORDS], lists[WORDS][LIST] = {{0}}, result;
    size_t length[WORDS] = {0}, count = strlen(shape) - 1;
    memcpy(words, arguments, sizeof words);
    for (size_t i = 0; i < count; i++) {
        const uintptr_t *given = (const uintptr_t *)words[i];
        char kind = given ? shape[i + 1] : '.';
        if (kind == 'l' || kind == 'a' || kind == 'e')
            length[i] = kind == 'e' ? 1 : (cl_uint)words[i - 1];
        else if ((kind == 'v' && words[i - 1] == sizeof *given) || (kind == 'q' && answers_handles((cl_uint)words[1])))
            length[i] = words[i - 1] / sizeof *given;
        else if (kind == 'p')
            length[i] = given[0] ? 3 : 1;
        words[i] = unwrap(words[i]);
        if (length[i] && strchr("lvp", kind)) {
            for (size_t at = 0; at < length[i]; at++)
                lists[i][at] = unwrap(given[at]);
            words[i] = (uintptr_t)lists[i];
            length[i] = 0;
        } else if (length[i])
            memset((void *)given, 0, length[i] * sizeof *given);
    }
    result = real(EACH_WORD(ELEMENT));
    for (size_t i = 0; i < count; i++)
        for (size_t at = 0; at < length[i]; at++)
            ((uintptr_t *)words[i])[at] = wrap(((uintptr_t *)words[i])[at]);
    return shape[0] == 'h' ? wrap(result) : result;
}

#define COUNTED(X, what) X(clRetain##what, "..") X(clRelease##what, "..")
/* clang-format off */
#define CALLS(X)                                                                                                      \
    COUNTED(X, Device) COUNTED(X, Context) COUNTED(X, CommandQueue) COUNTED(X, MemObject) COUNTED(X, Program)         \
    COUNTED(X, Kernel) COUNTED(X, Event) X(clGetDeviceIDs, "....a.") X(clCreateContext, "hp.l...")                    \
    X(clGetContextInfo, "....q.") X(clCreateCommandQueue, "h....") X(clGetCommandQueueInfo, "....q.")                 \
    X(clCreateBuffer, "h.....") X(clCreateSubBuffer, "h.....") X(clGetMemObjectInfo, "....q.")                        \
    X(clCreateProgramWithSource, "h.....") X(clCreateProgramWithBinary, "h..l....") X(clGetProgramInfo, "....q.")     \
    X(clGetProgramBuildInfo, ".......") X(clCreateKernel, "h...") X(clCreateKernelsInProgram, "...a.")                \
    X(clSetKernelArg, "....v") X(clGetKernelInfo, "....q.") X(clGetKernelArgInfo, ".......")                          \
    X(clGetKernelWorkGroupInfo, ".......") X(clWaitForEvents, "..l") X(clGetEventInfo, "....q.")                      \
    X(clGetEventProfilingInfo, "......") X(clFlush, "..") X(clFinish, "..") X(clEnqueueReadBuffer, "........le")      \
    X(clEnqueueWriteBuffer, "........le") X(clEnqueueCopyBuffer, "........le") X(clEnqueueFillBuffer, "........le")   \
    X(clEnqueueNDRangeKernel, "........le") X(clEnqueueMapBuffer, "........le.")                                      \
    X(clEnqueueUnmapMemObject, ".....le") X(clEnqueueMarkerWithWaitList, "...le")                                     \
    X(clEnqueueBarrierWithWaitList, "...le") X(clSetEventCallback, ".....") X(clCreateUserEvent, "h..")               \
    X(clSetUserEventStatus, "...")
/* clang-format on */

#define DEFINE(name, shape)                            \
    static uintptr_t pass_##name(EACH_WORD(PARAMETER)) \
    {                                                  \
        uintptr_t words[] = {EACH_WORD(ARGUMENT)};     \
        return call(#name, shape, words);              \
    }
#define FILL(name, shape) table.name = (void *)pass_##name;

CALLS(DEFINE)

/* Of a platform or a device. The host's version is higher than that of Wine's library. */
static cl_int info(const char *name, void *handle, cl_uint what, size_t size, char *value, size_t *size_ret)
{
    uintptr_t words[WORDS] = {(uintptr_t)handle, what, size, (uintptr_t)value, (uintptr_t)size_ret};
    const char *text = what == CL_PLATFORM_VERSION || what == CL_DEVICE_VERSION               ? "OpenCL 1.2 Wine"
                       : what == CL_PLATFORM_EXTENSIONS || what == CL_PLATFORM_ICD_SUFFIX_KHR ? "cl_khr_icd"
                                                                                              : NULL;
    if (!text)
        return (cl_int)call(name, "....q.", words);
    if (value)
        memcpy(value, text, strlen(text) + 1);
    if (size_ret)
        *size_ret = strlen(text) + 1;
    return CL_SUCCESS;
}

static cl_int platform_info(cl_platform_id handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    return info("clGetPlatformInfo", handle, what, size, value, size_ret);
}

static cl_int device_info(cl_device_id handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    return info("clGetDeviceInfo", handle, what, size, value, size_ret);
}

/* The host's compiler knows nothing of Windows' working directory, so each relative -I is given in full. */
static cl_int build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options, void *notify,
                    void *data)
{
    char text[OPTIONS] = "", directory[MAX_PATH] = "";
    uintptr_t words[WORDS] = {(uintptr_t)program, count,          (uintptr_t)devices, (uintptr_t)text,
                              (uintptr_t)notify,  (uintptr_t)data};
    size_t length = 0;
    GetCurrentDirectoryA(sizeof directory, directory);
    for (char *slash = directory; (slash = strchr(slash, '\\')) != NULL;)
        *slash = '/';
    for (const char *at = options; at && *at && length + sizeof directory + 2 < sizeof text; at++) {
        text[length++] = *at;
        if (at > options && !strncmp(at - 1, "-I.", 3))
            length += (size_t)sprintf(text + length, "%s/", directory + strlen("Z:"));
    }
    return (cl_int)call("clBuildProgram", "...l...", words);
}

static cl_int unsupported(void)
{
    return CL_INVALID_OPERATION;
}

static void *no_extension(void)
{
    return NULL;
}

static cl_int platforms(cl_uint capacity, cl_platform_id *found, cl_uint *count_ret)
{
    uintptr_t words[WORDS] = {capacity, (uintptr_t)found, (uintptr_t)count_ret};
    if (!table.clFinish) {
        table.clSetMemObjectDestructorCallback = (void *)unsupported; /* Wine has no callbacks. */
        CALLS(FILL)
        table.clBuildProgram = (void *)build;
        table.clGetPlatformInfo = platform_info;
        table.clGetDeviceInfo = device_info;
        table.clGetExtensionFunctionAddressForPlatform = (void *)no_extension;
    }
    return (cl_int)call("clGetPlatformIDs", "..a.", words);
}

void *clGetExtensionFunctionAddress(const char *name)
{
    return strcmp(name, "clIcdGetPlatformIDsKHR") ? NULL : (void *)platforms;
}
