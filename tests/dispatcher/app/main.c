#include "app.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
cl_program program;
cl_kernel kernel;
char *source;

void fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, condition);
    _Exit(3);
}

int platform_is(const char *first_word)
{
    char name[256];
    OK(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL));
    return !strncmp(name, first_word, strlen(first_word));
}

char *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    char *text;
    CHECK(file && !fseek(file, 0, SEEK_END));
    *size = (size_t)ftell(file);
    rewind(file);
    CHECK((text = calloc(*size + 1, 1)) && fread(text, 1, *size, file) == *size);
    fclose(file);
    return text;
}

/* In strings that are cut inside a kernel: one with a length, one with none, one whose length counts its NUL. */
cl_program new_program(cl_context in)
{
    size_t lengths[3] = {strlen(source) / 3, 0, 1};
    const char *strings[3] = {source, source + lengths[0], ""};
    cl_int status = 1;
    cl_program made = clCreateProgramWithSource(in, 3, strings, lengths, &status);
    OK(status);
    return made;
}

cl_program built_program(cl_context in, const char *options)
{
    cl_program made = new_program(in);
    OK(clBuildProgram(made, 0, NULL, options, NULL, NULL));
    return made;
}

cl_kernel new_kernel(cl_program from, const char *name)
{
    cl_int status = 1;
    cl_kernel made = clCreateKernel(from, name, &status);
    OK(status);
    return made;
}

cl_mem new_buffer(cl_context in, size_t items)
{
    cl_uint *zeros = calloc(items, sizeof *zeros);
    cl_mem made = clCreateBuffer(in, CL_MEM_COPY_HOST_PTR, items * sizeof *zeros, zeros, NULL);
    CHECK(made);
    free(zeros);
    return made;
}

void set_output(cl_kernel of, cl_mem out, cl_uint salt)
{
    OK(clSetKernelArg(of, 0, sizeof out, &out));
    OK(clSetKernelArg(of, 1, sizeof salt, &salt));
}

cl_uint added(cl_command_queue on, cl_kernel which, cl_mem out, size_t size)
{
    static const cl_uint zeros[2048];
    cl_uint values[2048];
    size_t global = 2 * size, i;
    OK(clEnqueueNDRangeKernel(on, which, 1, NULL, &global, &size, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(on, out, CL_TRUE, 0, global * sizeof *values, values, 0, NULL, NULL));
    OK(clEnqueueWriteBuffer(on, out, CL_TRUE, 0, global * sizeof *zeros, zeros, 0, NULL, NULL));
    for (i = 0; i < global; i++)
        CHECK(values[i] == values[0] + i);
    return values[0];
}

void check_sizes(cl_command_queue on, cl_kernel which, cl_uint bias)
{
    static const cl_uint sizes[] = {SMALL_COPY, LARGE_COPY, SMALL, LARGE};
    cl_context in;
    cl_mem out;
    int i;
    OK(clGetCommandQueueInfo(on, CL_QUEUE_CONTEXT, sizeof in, &in, NULL));
    set_output(which, out = new_buffer(in, 2048), 7000);
    for (i = 0; i < 4; i++)
        CHECK(added(on, which, out, sizes[i]) == 7000 + bias + sizes[i]);
    OK(clReleaseMemObject(out));
}

static void (*thread_body)(int index);

#ifdef _WIN32
static DWORD WINAPI thread_main(void *index)
#else
static void *thread_main(void *index)
#endif
{
    thread_body((int)(intptr_t)index);
    return 0;
}

void run_threads(int count, void (*body)(int index))
{
    intptr_t i;
#ifdef _WIN32
    HANDLE threads[8];
    thread_body = body;
    for (i = 0; i < count; i++)
        CHECK(threads[i] = CreateThread(NULL, 8 << 20, thread_main, (void *)i, 0, NULL));
    WaitForMultipleObjects((DWORD)count, threads, TRUE, INFINITE);
#else
    pthread_t threads[8];
    thread_body = body;
    for (i = 0; i < count; i++)
        CHECK(!pthread_create(&threads[i], NULL, thread_main, (void *)i));
    for (i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
#endif
}

static void run_step(char *word)
{
    static const step *const tables[] = {basic_steps, api_steps, program_steps, sharing_steps, stress_steps, habit_steps};
    char *text = word + strcspn(word, "=");
    const step *known;
    size_t i;
    if (*text)
        *text++ = 0;
    for (i = 0; i < sizeof tables / sizeof *tables; i++)
        for (known = tables[i]; known->name; known++)
            if (!strcmp(known->name, word)) {
                known->run(text);
                fflush(stdout);
                return;
            }
    fail(word, "unknown step", 0);
}

int main(int count, char **words)
{
    int i;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL));
    CHECK(queue = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL));
    for (i = 1; i < count; i++)
        run_step(words[i]);
    OK(clFinish(queue));
    return 0;
}
