#include "app.h"

cl_context context;
cl_device_id device;
cl_command_queue queue;
cl_int status;

void check(cl_int result, const char *call)
{
    if (result != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", call, result);
        exit(3);
    }
}

void *made(void *handle, const char *call)
{
    check(status, call);
    return handle;
}

cl_program program_of(const char *source)
{
    return MADE(clCreateProgramWithSource(context, 1, &source, NULL, &status));
}

cl_kernel kernel_of(const char *source, const char *options, const char *name)
{
    cl_program program = program_of(source);
    CHECK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return MADE(clCreateKernel(program, name, &status));
}

cl_mem counting(size_t count, int first, cl_mem_flags flags)
{
    int *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = first + (int)i;
    cl_mem buffer =
        MADE(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, count * sizeof *values, values, &status));
    free(values);
    return buffer;
}

cl_kernel adding(cl_mem out, cl_mem in, int step)
{
    cl_kernel kernel = kernel_of("kernel void add(global int *out, global const int *in, int step)\n"
                                 "{ out[get_global_id(0)] = in[get_global_id(0)] + step; }\n",
                                 "-DUNUSED=1", "add");
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), &in));
    CHECK(clSetKernelArg(kernel, 2, sizeof step, &step));
    return kernel;
}

cl_int launch(cl_kernel kernel, size_t global, size_t local)
{
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, local ? &local : NULL, 0, NULL, NULL);
}

void print_sum(cl_mem buffer)
{
    int values[COUNT];
    long sum = 0;
    CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (int i = 0; i < COUNT; i++)
        sum += values[i];
    printf("%ld\n", sum);
}

#define SCENARIO(name) {#name, name}

static const struct {
    const char *name;
    void (*run)(long);
} scenarios[] = {SCENARIO(add),         SCENARIO(repeat),          SCENARIO(crash),          SCENARIO(large),
                 SCENARIO(noise),       SCENARIO(arguments),       SCENARIO(overlaps),       SCENARIO(host_memory),
                 SCENARIO(hidden),      SCENARIO(images),          SCENARIO(shared_virtual), SCENARIO(profiling),
                 SCENARIO(user_event),  SCENARIO(idle_user_event), SCENARIO(other_queue),    SCENARIO(threads),
                 SCENARIO(callback),    SCENARIO(includes),        SCENARIO(linked),         SCENARIO(cached),
                 SCENARIO(variables),   SCENARIO(asking),          SCENARIO(forking),        SCENARIO(locking_callback),
                 SCENARIO(freed_shared)};

static void run(char *word)
{
    char *equals = strchr(word, '=');
    if (equals)
        *equals = 0;
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (!strcmp(word, scenarios[i].name)) {
            scenarios[i].run(equals ? strtol(equals + 1, NULL, 10) : 0);
            return;
        }
    check(CL_INVALID_VALUE, word);
}

int main(int count, char **words)
{
    cl_platform_id platform;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    context = MADE(clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    queue = MADE(clCreateCommandQueue(context, device, 0, &status));
    for (int i = 1; i < count; i++)
        run(words[i]);
    return 0;
}
