/* Steps that tests combine. Those that can fail print their status. */

#include "app.h"

#include <unistd.h>

#ifdef WITH_HEADER
#include "clspec.h"
#endif

static void release_kernel(void)
{
    OK(clFinish(queue));
    if (kernel)
        OK(clReleaseKernel(kernel));
    kernel = NULL;
}

static void replace_program(cl_program with)
{
    release_kernel();
    if (program)
        OK(clReleaseProgram(program));
    program = with;
}

static void load(const char *path)
{
    size_t size;
    free(source);
    source = read_file(path, &size);
    replace_program(new_program(context));
}

static void build(const char *options)
{
    cl_int status;
    release_kernel();
    if ((status = clBuildProgram(program, 0, NULL, options, NULL, NULL)) != CL_SUCCESS) {
        char log[8192] = "";
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        printf("build %d\n%s\n", status, log);
    }
}

static void choose_kernel(const char *name)
{
    release_kernel();
    kernel = new_kernel(program, name);
}

static void save_binary(const char *path)
{
    FILE *file = fopen(path, "wb");
    unsigned char *binary;
    size_t size;
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    binary = malloc(size);
    OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(file && fwrite(binary, 1, size, file) == size && !fclose(file));
    free(binary);
}

static void load_binary(const char *path)
{
    size_t size;
    char *binary = read_file(path, &size);
    replace_program(clCreateProgramWithBinary(context, 1, &device, &size, (const unsigned char **)&binary, NULL, NULL));
    free(binary);
    build("");
}

/* Reads XxYxZ with 1 to 3 parts, and returns how many. */
static cl_uint read_size(const char *text, size_t size[3])
{
    cl_uint count = 0;
    char *end;
    do {
        size[count++] = (size_t)strtoull(text, &end, 10);
        text = end + 1;
    } while (*end == 'x');
    return count;
}

/* LOCAL/GLOBAL[+OFFSET], where LOCAL may be null. Prints the status, or runs of what the items added besides
   their place and the salt, as VALUE*COUNT. */
static void launch(const char *text)
{
    static cl_uint salt;
    size_t local[3], global[3] = {1, 1, 1}, offset[3], i, start = 0;
    cl_uint dimensions = read_size(strchr(text, '/') + 1, global), *values;
    size_t items = global[0] * global[1] * global[2];
    cl_mem out = new_buffer(context, items + !items);
    cl_int status;
    read_size(text, local);
    if (strchr(text, '+'))
        read_size(strchr(text, '+') + 1, offset);
    set_output(kernel, out, salt += 1000);
    status = clEnqueueNDRangeKernel(queue, kernel, dimensions, strchr(text, '+') ? offset : NULL, global,
                                    *text == 'n' ? NULL : local, 0, NULL, NULL);
    values = malloc(items * sizeof *values + 1);
    if (status != CL_SUCCESS || !items) {
        printf("%d\n", status);
    } else {
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, items * sizeof *values, values, 0, NULL, NULL));
        for (i = 1; i <= items; i++)
            if (i == items || values[i] != values[i - 1] + 1) {
                printf("%u*%u%s", (unsigned)(values[start] - start - salt), (unsigned)(i - start),
                       i < items ? " " : "\n");
                start = i;
            }
    }
    free(values);
    OK(clReleaseMemObject(out));
}

/* The other arguments of `mixed`, with this many bytes of local memory. */
static void set_scratch(const char *bytes)
{
    wide zeros = {{0}};
    OK(clSetKernelArg(kernel, 2, (size_t)atol(bytes), NULL));
    OK(clSetKernelArg(kernel, 3, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(kernel, 4, sizeof zeros, &zeros));
}

static void print_limit(const char *unused)
{
    size_t limit;
    OK(clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE, sizeof limit, &limit, NULL));
    printf("%u\n", (unsigned)limit);
}

static void print_names(const char *unused)
{
    char names[4096];
    OK(clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL));
    puts(names);
}

static void change_directory(const char *path)
{
    CHECK(!chdir(path));
}

/* PATH:TEXT */
static void write_file(const char *text)
{
    char path[256] = "";
    FILE *file = fopen(strncat(path, text, strcspn(text, ":")), "w");
    CHECK(file && fprintf(file, "%s\n", strchr(text, ':') + 1) > 0 && !fclose(file));
}

static void crash(const char *unused)
{
    _Exit(9);
}

#ifdef WITH_HEADER
static void print_sizes(const char *name)
{
    size_t sizes[2][3], count = clspec_sizes(name, sizes, 2), i;
    CHECK(clspec_sizes(name, NULL, 0) == count);
    printf("%u", (unsigned)count);
    for (i = 0; i < count && i < 2; i++)
        printf(" %ux%ux%u", (unsigned)sizes[i][0], (unsigned)sizes[i][1], (unsigned)sizes[i][2]);
    puts("");
}

static void prepare(const char *text)
{
    size_t local[3];
    cl_uint dimensions = read_size(text, local);
    CHECK(clspec_prepare(kernel, device, dimensions, NULL) == CL_INVALID_VALUE);
    printf("%d\n", clspec_prepare(kernel, device, dimensions, local));
}
#endif

const step basic_steps[] = {
    {"load", load},         {"build", build},         {"kernel", choose_kernel}, {"launch", launch},
    {"save", save_binary},  {"restore", load_binary}, {"scratch", set_scratch},  {"limit", print_limit},
    {"names", print_names}, {"cd", change_directory}, {"write", write_file},     {"crash", crash},
#ifdef WITH_HEADER
    {"sizes", print_sizes}, {"prepare", prepare},
#endif
    {NULL, NULL}};
