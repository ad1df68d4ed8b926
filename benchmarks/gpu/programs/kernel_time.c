/* A loader layer that times each launch of an unmodified program on the device, and hashes the buffers that it reads.
 *
 * KERNEL_TIME_REPORT  the file for the results: "launch NAME PROGRAM NANOSECONDS" for each launch, then "read HASH",
 *                     "waited SECONDS" for the lock and "built SECONDS"
 * KERNEL_TIME_SIZES   a file of "NAME GX GY GZ X Y Z": the local size for NAME on that range (0: on any)
 * KERNEL_TIME_LOCK    a file that is locked from a launch to the next build or read, so that programs may run side by
 *                     side while their kernels take turns
 * KERNEL_TIME_BUSY    if set, the device is kept so busy that the host stays ahead of it. Otherwise an event's time
 *                     depends on the host's pace, by up to 3 microseconds.
 *
 * The program must launch from one thread at a time.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>

enum { NAME_BYTES = 256, MAX_KERNELS = 1024, MAX_PENDING = 32768, MAX_PROPERTIES = 32, SPINS = 8 };

struct forced_size {
    char name[NAME_BYTES];
    size_t range[3], size[3];
};

static const cl_icd_dispatch *next;
static struct forced_size forced[MAX_KERNELS];
static struct {
    cl_event event;
    cl_program program;
    char name[NAME_BYTES];
} pending[MAX_PENDING];
static size_t forced_count, pending_count;
static FILE *results;
static int lock = -1;
static uint64_t read_hash;
static double waited, building;

/* Waits for the launches so far, and lets other programs have the device. */
static void collect(void)
{
    for (size_t i = 0; i < pending_count; i++) {
        cl_ulong start = 0, end = 0;
        next->clWaitForEvents(1, &pending[i].event);
        next->clGetEventProfilingInfo(pending[i].event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        next->clGetEventProfilingInfo(pending[i].event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
        next->clReleaseEvent(pending[i].event);
        (void)fprintf(results, "launch %s %p %llu\n", pending[i].name, (void *)pending[i].program,
                      (unsigned long long)(end - start));
    }
    pending_count = 0;
    if (lock >= 0 && flock(lock, LOCK_UN))
        abort();
}

static void report(void)
{
    collect();
    (void)fprintf(results, "read %llx\nwaited %f\nbuilt %f\n", (unsigned long long)read_hash, waited, building);
    (void)fclose(results);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void read_sizes(const char *path)
{
    char line[2 * NAME_BYTES];
    FILE *file = fopen(path, "r");
    if (!file)
        abort();
    for (; forced_count < MAX_KERNELS && fgets(line, sizeof line, file); forced_count++) {
        struct forced_size *entry = &forced[forced_count];
        char *rest = line + strcspn(line, " ");
        (void)snprintf(entry->name, sizeof entry->name, "%.*s", (int)(rest - line), line);
        for (int i = 0; i < 6; i++)
            (i < 3 ? entry->range : entry->size)[i % 3] = strtoul(rest, &rest, 10);
    }
    (void)fclose(file);
}

static void start(void)
{
    const char *path = getenv("KERNEL_TIME_REPORT"), *shared = getenv("KERNEL_TIME_LOCK");
    const char *sizes = getenv("KERNEL_TIME_SIZES");
    if (!path || !(results = fopen(path, "w")) || (shared && (lock = open(shared, O_CREAT | O_CLOEXEC, 0600)) < 0))
        abort();
    if (sizes)
        read_sizes(sizes);
    /* Registered after the driver's own handlers, so it runs before them. */
    if (atexit(report))
        abort();
}

static void take_turn(void)
{
    double before = seconds();
    if (lock >= 0 && flock(lock, LOCK_EX))
        abort();
    waited += seconds() - before;
}

/* For about 50 microseconds, in one work-item that leaves the caches as they are. */
static void keep_busy(cl_command_queue queue)
{
    static cl_context owner;
    static cl_kernel spin;
    const size_t one = 1;
    cl_context context;
    next->clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), (void *)&context, NULL);
    if (context != owner) {
        const char *source = "kernel void spin(global uint *p) {"
                             "uint x = *p; for (int i = 0; i < 10000; i++) x = x * x + 1 ^ i; *p = x; }";
        cl_program program = next->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
        cl_mem word = next->clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(cl_uint), NULL, NULL);
        next->clBuildProgram(program, 0, NULL, "", NULL, NULL);
        spin = next->clCreateKernel(program, "spin", NULL);
        next->clSetKernelArg(spin, 0, sizeof(cl_mem), (const void *)&word);
        owner = context;
    }
    if (next->clEnqueueNDRangeKernel(queue, spin, 1, NULL, &one, &one, 0, NULL, NULL) != CL_SUCCESS)
        abort();
}

static const size_t *size_for(const char *name, cl_uint dimensions, const size_t *range, const size_t *own)
{
    for (size_t i = 0; i < forced_count; i++) {
        int fits = !strcmp(forced[i].name, name);
        for (cl_uint d = 0; d < dimensions && fits; d++)
            fits = (!forced[i].range[d] || forced[i].range[d] == range[d]) && range[d] % forced[i].size[d] == 0;
        if (fits)
            return forced[i].size;
    }
    return own;
}

static cl_int CL_API_CALL launch(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                                 const size_t *range, const size_t *size, cl_uint wait_count, const cl_event *waits,
                                 cl_event *event_out)
{
    char *name = pending[pending_count].name;
    cl_program *program = &pending[pending_count].program;
    cl_event *event = &pending[pending_count].event;
    cl_int status;
    if (!results)
        start();
    if (!pending_count)
        take_turn();
    next->clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, NAME_BYTES, name, NULL);
    next->clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof(cl_program), (void *)program, NULL);
    for (int i = getenv("KERNEL_TIME_BUSY") ? SPINS : 0; i > 0; i--)
        keep_busy(queue);
    status = next->clEnqueueNDRangeKernel(queue, kernel, dimensions, offset, range,
                                          size_for(name, dimensions, range, size), wait_count, waits, event);
    if (status != CL_SUCCESS)
        return status;
    next->clRetainProgram(*program); /* Its address must not come to name another. */
    if (event_out)
        next->clRetainEvent(*event_out = *event);
    if (++pending_count == MAX_PENDING)
        collect();
    return status;
}

static cl_int CL_API_CALL build(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                                void(CL_CALLBACK *done)(cl_program, void *), void *data)
{
    double before;
    cl_int status;
    collect();
    before = seconds();
    status = next->clBuildProgram(program, count, devices, options, done, data);
    building += seconds() - before;
    return status;
}

static void hash(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + i, size - i < sizeof word ? size - i : sizeof word);
        read_hash = (read_hash + word + 1) * 0x9E3779B97F4A7C15U;
        read_hash ^= read_hash >> 32;
    }
}

static cl_int CL_API_CALL read_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                                      size_t size, void *bytes, cl_uint wait_count, const cl_event *waits,
                                      cl_event *event)
{
    cl_int status = next->clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, bytes, wait_count, waits, event);
    (void)blocking;
    collect();
    if (status == CL_SUCCESS)
        hash(bytes, size);
    return status;
}

static void *CL_API_CALL map_buffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, cl_map_flags flags,
                                    size_t offset, size_t size, cl_uint wait_count, const cl_event *waits,
                                    cl_event *event, cl_int *status)
{
    void *bytes =
        next->clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, offset, size, wait_count, waits, event, status);
    (void)blocking;
    collect();
    if (bytes && flags == CL_MAP_READ)
        hash(bytes, size);
    return bytes;
}

static cl_command_queue CL_API_CALL old_queue(cl_context context, cl_device_id device,
                                              cl_command_queue_properties properties, cl_int *status)
{
    return next->clCreateCommandQueue(context, device, properties | CL_QUEUE_PROFILING_ENABLE, status);
}

static cl_command_queue CL_API_CALL new_queue(cl_context context, cl_device_id device, const cl_queue_properties *given,
                                              cl_int *status)
{
    cl_queue_properties all[MAX_PROPERTIES] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
    for (size_t count = 2; given && given[0] && count + 2 < MAX_PROPERTIES; given += 2) {
        if (given[0] == CL_QUEUE_PROPERTIES) {
            all[1] |= given[1];
        } else {
            all[count++] = given[0];
            all[count++] = given[1];
        }
    }
    return next->clCreateCommandQueueWithProperties(context, device, all, status);
}

cl_int CL_API_CALL clGetLayerInfo(cl_layer_info param_name, size_t param_value_size, void *param_value,
                                  size_t *param_value_size_ret)
{
    if (param_name != CL_LAYER_API_VERSION || (param_value && param_value_size < sizeof(cl_layer_api_version)))
        return CL_INVALID_VALUE;
    if (param_value)
        *(cl_layer_api_version *)param_value = CL_LAYER_API_VERSION_100;
    if (param_value_size_ret)
        *param_value_size_ret = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayer(cl_uint num_entries, const cl_icd_dispatch *target_dispatch, cl_uint *num_entries_ret,
                               const cl_icd_dispatch **layer_dispatch_ret)
{
    static cl_icd_dispatch table;
    size_t bytes = num_entries * sizeof(void *) < sizeof table ? num_entries * sizeof(void *) : sizeof table;
    next = target_dispatch;
    memcpy(&table, target_dispatch, bytes);
    table.clEnqueueNDRangeKernel = launch;
    table.clBuildProgram = build;
    table.clEnqueueReadBuffer = read_buffer;
    table.clEnqueueMapBuffer = map_buffer;
    table.clCreateCommandQueue = old_queue;
    table.clCreateCommandQueueWithProperties = new_queue;
    *num_entries_ret = (cl_uint)(bytes / sizeof(void *));
    *layer_dispatch_ret = &table;
    return CL_SUCCESS;
}

cl_int CL_API_CALL clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_out,
                                             const cl_icd_dispatch **table_out, const void *properties)
{
    (void)properties;
    return clInitLayer(count, target, count_out, table_out);
}
