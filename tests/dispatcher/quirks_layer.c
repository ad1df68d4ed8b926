/* A loader layer that plays drivers which are not at hand. It goes below the cap's layer.
 *
 *   QUIRK_LATE=call     calls build and link callbacks from a thread of its own
 *   QUIRK_LATE=build    also builds on that thread, so that a failure is known only in the callback
 *   QUIRK_ITEMS=X,Y,Z   limits each dimension of a group
 *   QUIRK_MOST=N        limits every kernel to N items in a group, whatever its attributes, and states that
 *   QUIRK_REJECT=TEXT   fails each build whose source has this text
 *   QUIRK_NULL=1        refuses a kernel with a required size if the launch gives none
 *   QUIRK_DESTRUCTORS=1 holds back the destructor callbacks of buffers until the next build
 */
#undef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 300
#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* The dispatch table lists old calls too. */
#include <CL/cl_icd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef void(CL_CALLBACK *build_callback)(cl_program, void *);

typedef struct {
    cl_program program;
    char *options; /* NULL if the program is built already */
    build_callback done;
    void *data;
} late_work;

static const cl_icd_dispatch *next;
static cl_icd_dispatch own;
static size_t items[3] = {4096, 4096, 4096}, most = 4096;
static const char *late, *rejected;

static void *work_late(void *argument)
{
    late_work *work = (late_work *)argument;
    usleep(20000);
    if (work->options)
        next->clBuildProgram(work->program, 0, NULL, work->options, NULL, NULL);
    work->done(work->program, work->data);
    free(work->options);
    free(work);
    return NULL;
}

static void start_late(cl_program program, const char *options, build_callback done, void *data)
{
    late_work *work = (late_work *)malloc(sizeof *work);
    pthread_t thread;
    *work = (late_work){program, options ? strdup(options) : NULL, done, data};
    pthread_create(&thread, NULL, work_late, work);
    pthread_detach(thread);
}

typedef struct held_destructor {
    void(CL_CALLBACK *call)(cl_mem, void *);
    void *data;
    struct held_destructor *next;
} held_destructor;

static held_destructor *held;

static void CL_CALLBACK hold_destructor(cl_mem buffer, void *data)
{
    held_destructor *destructor = (held_destructor *)data;
    (void)buffer;
    destructor->next = __atomic_exchange_n(&held, destructor, __ATOMIC_SEQ_CST);
}

static cl_int CL_API_CALL set_destructor(cl_mem buffer, void(CL_CALLBACK *call)(cl_mem, void *), void *data)
{
    held_destructor *destructor = (held_destructor *)malloc(sizeof *destructor);
    *destructor = (held_destructor){call, data, NULL};
    return next->clSetMemObjectDestructorCallback(buffer, hold_destructor, destructor);
}

static int is_rejected(cl_program program)
{
    static char source[1 << 20];
    return rejected && !next->clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof source, source, NULL) &&
           strstr(source, rejected);
}

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                                build_callback done, void *data)
{
    cl_int status = CL_SUCCESS;
    for (; held; held = held->next)
        held->call(NULL, held->data);
    if (is_rejected(program))
        return CL_BUILD_PROGRAM_FAILURE;
    if (!done || !late)
        return next->clBuildProgram(program, count, devices, options, done, data);
    if (!strcmp(late, "call"))
        status = next->clBuildProgram(program, count, devices, options, NULL, NULL);
    start_late(program, !strcmp(late, "call") ? NULL : options ? options : "", done, data);
    return status;
}

static cl_program CL_API_CALL link_program(cl_context context, cl_uint count, const cl_device_id *devices,
                                           const char *options, cl_uint input_count, const cl_program *inputs,
                                           build_callback done, void *data, cl_int *status)
{
    cl_program program = next->clLinkProgram(context, count, devices, options, input_count, inputs, late ? NULL : done,
                                             late ? NULL : data, status);
    if (late && done && program)
        start_late(program, NULL, done, data);
    return program;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                 const size_t *global, const size_t *local, cl_uint wait_count, const cl_event *waits,
                                 cl_event *event)
{
    size_t total = 1, required[3] = {0};
    for (cl_uint i = 0; local && i < dimensions && i < 3; i++) {
        total *= local[i];
        if (local[i] > items[i])
            return CL_INVALID_WORK_ITEM_SIZE;
    }
    next->clGetKernelWorkGroupInfo(kernel, NULL, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof required, required, NULL);
    if (total > most || (!local && required[0] && getenv("QUIRK_NULL")))
        return CL_INVALID_WORK_GROUP_SIZE;
    return next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, global, local, wait_count, waits, event);
}

static cl_int CL_API_CALL device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                                      size_t *size_out)
{
    cl_int status = next->clGetDeviceInfo(device, name, size, value, size_out);
    if (!status && value && name == CL_DEVICE_MAX_WORK_ITEM_SIZES && getenv("QUIRK_ITEMS"))
        memcpy(value, items, sizeof items);
    if (!status && value && name == CL_DEVICE_MAX_WORK_GROUP_SIZE && getenv("QUIRK_MOST"))
        memcpy(value, &most, sizeof most);
    return status;
}

static cl_int CL_API_CALL group_info(cl_kernel kernel, cl_device_id device, cl_kernel_work_group_info name, size_t size,
                                     void *value, size_t *size_out)
{
    cl_int status = next->clGetKernelWorkGroupInfo(kernel, device, name, size, value, size_out);
    if (!status && value && name == CL_KERNEL_WORK_GROUP_SIZE && *(size_t *)value > most)
        memcpy(value, &most, sizeof most);
    return status;
}

cl_int CL_API_CALL clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_out)
{
    enum { LAYER_API_VERSION = 0x4240 };
    const cl_uint version = 100;
    if (name != LAYER_API_VERSION || (value && size < sizeof version))
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, &version, sizeof version);
    if (size_out)
        *size_out = sizeof version;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                               const cl_icd_dispatch **dispatch_out)
{
    const cl_uint known = sizeof own / sizeof own.clBuildProgram;
    if (getenv("QUIRK_ITEMS"))
        sscanf(getenv("QUIRK_ITEMS"), "%zu,%zu,%zu", items, items + 1, items + 2);
    if (getenv("QUIRK_MOST"))
        sscanf(getenv("QUIRK_MOST"), "%zu", &most);
    late = getenv("QUIRK_LATE");
    rejected = getenv("QUIRK_REJECT");
    next = target;
    *count_out = count < known ? count : known;
    memcpy(&own, target, *count_out * sizeof own.clBuildProgram);
    if (getenv("QUIRK_DESTRUCTORS"))
        own.clSetMemObjectDestructorCallback = set_destructor;
    own.clBuildProgram = build;
    own.clLinkProgram = link_program;
    own.clEnqueueNDRangeKernel = launch;
    own.clGetDeviceInfo = device_info;
    own.clGetKernelWorkGroupInfo = group_info;
    *dispatch_out = &own;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                             const cl_icd_dispatch **dispatch_out, const cl_ulong *properties)
{
    (void)properties;
    return clInitLayer(count, target, count_out, dispatch_out);
}
