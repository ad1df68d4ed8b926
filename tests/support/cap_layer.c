/* A loader layer that gives any driver AMD's cap: a kernel with no required size is limited to 256 items
 * per group, says so in CL_KERNEL_WORK_GROUP_SIZE, and is refused above that with -54.
 *
 *   OPENCL_LAYERS=cap_layer.so   loads it
 *   CAP_LAYER_LIMIT=N            changes the cap; 0 only logs
 *   CAP_LAYER_VENDOR=ID          gives devices this vendor. With AMD's, a program built from source that has
 *                                amdgpu_flat_work_group_size(1,N) is capped at N, unless CAP_LAYER_NO_RANGES is set
 *   CAP_LAYER_GPU=1              calls every device a GPU, for libraries that choose their kernels by that
 *   CAP_LAYER_LOG=FILE           appends "build STATUS" for each compilation of source, and
 *                                "launch KERNEL LOCAL GLOBAL STATUS", with sizes as XxYxZ or null
 *   CAP_LAYER_BREAKS=TEXT        fails, with -6 and no log, each build that has a kernel with TEXT in its name
 *   CAP_LAYER_SETTERS=1          offers every clSetKernelArg... extension, as a name for clSetKernelArgSVMPointer
 */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* The dispatch table lists old calls too. */
#include <CL/cl_icd.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef _WIN32
#include <windows.h>
#define EXPORT __declspec(dllexport)
static SRWLOCK log_lock = SRWLOCK_INIT;
#define LOCK_LOG() AcquireSRWLockExclusive(&log_lock)
#define UNLOCK_LOG() ReleaseSRWLockExclusive(&log_lock)
#else /* Appending is atomic here, but not in the Windows C library. */
#define EXPORT __attribute__((visibility("default")))
#define LOCK_LOG() ((void)0)
#define UNLOCK_LOG() ((void)0)
#endif

/* From cl_layer.h, whose declarations differ between releases and are not exported on Windows. */
enum { LAYER_API_VERSION = 0x4240, LAYER_API_VERSION_100 = 100 };
enum { AMD = 0x1002 };

typedef void(CL_CALLBACK *build_callback)(cl_program, void *);

static const cl_icd_dispatch *next;
static cl_icd_dispatch own;
static size_t cap = 256;
static const char *log_path;
static cl_uint vendor;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static void log_line(const char *format, ...)
{
    FILE *file;
    LOCK_LOG();
    file = fopen(log_path, "ab");
    if (file) {
        va_list values;
        va_start(values, format);
        vfprintf(file, format, values);
        va_end(values);
        fclose(file);
    }
    UNLOCK_LOG();
}

static const char *label(char text[64], cl_uint dimensions, const size_t *size)
{
    double extent[3] = {1, 1, 1}; /* Old Windows C libraries cannot print a size_t. */
    cl_uint i;
    if (!size)
        return "null";
    for (i = 0; i < dimensions && i < 3; i++)
        extent[i] = (double)size[i];
    snprintf(text, 64, "%.0fx%.0fx%.0f", extent[0], extent[1], extent[2]);
    return text;
}

/* The items in the kernel's required size, 0 if it has none. Returns the status of the query. */
static cl_int required_items(cl_kernel kernel, cl_device_id device, size_t *items)
{
    size_t size[3] = {0, 0, 0};
    cl_int status = next->clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                                   sizeof size, size, NULL);
    *items = size[0] * size[1] * size[2];
    return status;
}

static size_t cap_of(cl_kernel kernel)
{
    static const char attribute[] = "amdgpu_flat_work_group_size(1,";
    size_t length = 0, limit = cap;
    char *source, *found;
    cl_program program;
    if (vendor != AMD || setting("CAP_LAYER_NO_RANGES"))
        return cap;
    next->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL);
    next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &length);
    source = (char *)calloc(length + 1, 1);
    next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, length, source, NULL);
    if ((found = strstr(source, attribute)) != NULL)
        limit = strtoul(found + strlen(attribute), NULL, 10);
    free(source);
    return limit;
}

/* Invalid arguments are not capped, so that the driver reports them. */
static int capped(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *local)
{
    cl_device_id device;
    size_t items = 1, required;
    cl_uint i;
    if (!cap || !local || dimensions > 3)
        return 0;
    for (i = 0; i < dimensions; i++)
        items *= local[i];
    return items > cap && items > cap_of(kernel) &&
           next->clGetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof device, &device, NULL) == CL_SUCCESS &&
           required_items(kernel, device, &required) == CL_SUCCESS && !required;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                 const size_t *offset, const size_t *global, const size_t *local,
                                 cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
    cl_int status = capped(queue, kernel, dimensions, local)
                        ? CL_INVALID_WORK_GROUP_SIZE
                        : next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local,
                                                       wait_count, wait_list, event);
    if (log_path) {
        char name[1024] = "?", local_text[64], global_text[64];
        next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
        log_line("launch %s %s %s %d\n", name, label(local_text, dimensions, local),
                 label(global_text, dimensions, global), (int)status);
    }
    return status;
}

static cl_int CL_API_CALL group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name,
                                     size_t size, void *value, size_t *size_out)
{
    cl_int status = next->clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_out);
    size_t required, *limit = (size_t *)value;
    if (status == CL_SUCCESS && cap && limit && name == CL_KERNEL_WORK_GROUP_SIZE &&
        required_items(kernel, device, &required) == CL_SUCCESS)
        *limit = required ? required : *limit < cap ? *limit : cap;
    return status;
}

static cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                      size_t *size_out)
{
    cl_int status = next->clGetDeviceInfo(device, name, size, value, size_out);
    if (status == CL_SUCCESS && vendor && value && name == CL_DEVICE_VENDOR_ID)
        memcpy(value, &vendor, sizeof vendor);
    if (status == CL_SUCCESS && value && name == CL_DEVICE_TYPE && setting("CAP_LAYER_GPU"))
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return status;
}

static cl_context CL_API_CALL any_context(const cl_context_properties *properties, cl_device_type type,
                                          void(CL_CALLBACK *notify)(const char *, const void *, size_t, void *),
                                          void *data, cl_int *status)
{
    return next->clCreateContextFromType(properties, type & CL_DEVICE_TYPE_GPU ? CL_DEVICE_TYPE_ALL : type, notify,
                                         data, status);
}

/* Taken from the driver before anyone can patch its table: a driver's own extension passes no table either. */
static cl_int(CL_API_CALL *set_pointer)(cl_kernel, cl_uint, const void *);

static cl_int CL_API_CALL list_devices(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                                       cl_device_id *devices, cl_uint *count)
{
    if (platform && !set_pointer)
        set_pointer = (*(const cl_icd_dispatch **)platform)->clSetKernelArgSVMPointer;
    return next->clGetDeviceIDs(platform, type, capacity, devices, count);
}

static void *CL_API_CALL extension(cl_platform_id platform, const char *name)
{
    return name && !strncmp(name, "clSetKernelArg", 14)
               ? (void *)(uintptr_t)set_pointer
               : next->clGetExtensionFunctionAddressForPlatform(platform, name);
}

static cl_int logged_build(cl_program program, cl_int status)
{
    size_t length = 0;
    if (log_path && next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, 0, NULL, &length) == CL_SUCCESS &&
        length > 1)
        log_line("build %d\n", (int)status);
    return status;
}

static int breaks(cl_program program)
{
    char names[16384] = "";
    return setting("CAP_LAYER_BREAKS") &&
           next->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL) == CL_SUCCESS &&
           strstr(names, setting("CAP_LAYER_BREAKS"));
}

static cl_int CL_API_CALL build(cl_program program, cl_uint device_count, const cl_device_id *devices,
                                const char *options, build_callback done, void *data)
{
    cl_int status = next->clBuildProgram(program, device_count, devices, options, done, data);
    return logged_build(program, status == CL_SUCCESS && breaks(program) ? CL_OUT_OF_HOST_MEMORY : status);
}

static cl_int CL_API_CALL compile(cl_program program, cl_uint device_count, const cl_device_id *devices,
                                  const char *options, cl_uint header_count, const cl_program *headers,
                                  const char **header_names, build_callback done, void *data)
{
    return logged_build(program, next->clCompileProgram(program, device_count, devices, options, header_count,
                                                        headers, header_names, done, data));
}

EXPORT cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_out)
{
    const cl_uint version = LAYER_API_VERSION_100;
    if (name != LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size_out)
        *size_out = sizeof version;
    return CL_SUCCESS;
}

EXPORT cl_int CL_API_CALL clInitLayer(cl_uint entry_count, const cl_icd_dispatch *target, cl_uint *entry_count_out,
                                      const cl_icd_dispatch **dispatch_out)
{
    const cl_uint known = sizeof own / sizeof own.clBuildProgram;
    if (!target || !entry_count_out || !dispatch_out)
        return CL_INVALID_VALUE;
    if (setting("CAP_LAYER_LIMIT"))
        cap = strtoul(setting("CAP_LAYER_LIMIT"), NULL, 10);
    log_path = setting("CAP_LAYER_LOG");
    if (setting("CAP_LAYER_VENDOR"))
        vendor = (cl_uint)strtoul(setting("CAP_LAYER_VENDOR"), NULL, 0);
    next = target;
    *entry_count_out = entry_count < known ? entry_count : known;
    memcpy(&own, target, *entry_count_out * sizeof own.clBuildProgram);
    own.clBuildProgram = build;
    own.clCompileProgram = compile;
    own.clEnqueueNDRangeKernel = launch;
    own.clGetKernelWorkGroupInfo = group_info;
    own.clGetDeviceInfo = device_info;
    if (setting("CAP_LAYER_GPU"))
        own.clCreateContextFromType = any_context;
    if (setting("CAP_LAYER_SETTERS")) {
        own.clGetDeviceIDs = list_devices;
        own.clGetExtensionFunctionAddressForPlatform = extension;
    }
    *dispatch_out = &own;
    return CL_SUCCESS;
}

EXPORT cl_int CL_API_CALL clInitLayerWithProperties(cl_uint entry_count, const cl_icd_dispatch *target,
                                                    cl_uint *entry_count_out, const cl_icd_dispatch **dispatch_out,
                                                    const cl_ulong *properties)
{
    (void)properties;
    return clInitLayer(entry_count, target, entry_count_out, dispatch_out);
}
