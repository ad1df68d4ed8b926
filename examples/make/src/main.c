/* Runs three image kernels at several group sizes and checks every result. It knows nothing of clspec.
 *
 *   enhance [KERNELS [ROWS]]    KERNELS is a source file, or a device binary that ends in .bin
 */
#include "reference.h"
#include "setup.h"

#define COUNT(array) (sizeof(array) / sizeof(array)[0])
#define HISTOGRAM_GROUPS 16

static const size_t group_sizes[] = {64, 256, 517, 1024};

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static int failures;

static cl_mem upload(void *data, size_t bytes)
{
    cl_int status;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, bytes, data, &status);
    check(status, "clCreateBuffer");
    return buffer;
}

/* Launches a kernel whose first two arguments are its input and output, and prints the verdict. */
static void try_size(cl_kernel kernel, cl_uint dimensions, const size_t *global, const size_t *local,
                     cl_mem input, const void *expected, size_t bytes)
{
    void *result = allocate(bytes);
    cl_mem output = upload(result, bytes);
    char name[64];
    check(clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL), "clGetKernelInfo");
    check(clSetKernelArg(kernel, 0, sizeof input, &input), "clSetKernelArg");
    check(clSetKernelArg(kernel, 1, sizeof output, &output), "clSetKernelArg");
    const cl_int status = clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL);
    check(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, bytes, result, 0, NULL, NULL), "clEnqueueReadBuffer");

    const int right = status == CL_SUCCESS && memcmp(result, expected, bytes) == 0;
    printf("%-10s %4d x %-2d  ", name, (int)local[0], dimensions > 1 ? (int)local[1] : 1);
    if (status != CL_SUCCESS)
        printf("refused with %d\n", status);
    else
        puts(right ? "ok" : "wrong result");
    failures += !right;
    clReleaseMemObject(output);
    free(result);
}

static cl_kernel create_kernel(const char *name, int third_argument)
{
    cl_int status;
    cl_kernel kernel = clCreateKernel(program, name, &status);
    check(status, name);
    check(clSetKernelArg(kernel, 2, sizeof third_argument, &third_argument), "clSetKernelArg");
    return kernel;
}

static void level_rows(unsigned char *image, const unsigned char *expected, int height)
{
    const size_t pixels = (size_t)WIDTH * (size_t)height;
    cl_kernel kernel = create_kernel("level_rows", WIDTH);
    cl_mem input = upload(image, pixels);
    for (size_t i = 0; i < COUNT(group_sizes); i++) {
        const size_t global = group_sizes[i] * (size_t)height;
        try_size(kernel, 1, &global, &group_sizes[i], input, expected, pixels);
    }
    clReleaseMemObject(input);
    clReleaseKernel(kernel);
}

static void blur(unsigned char *image, const unsigned char *expected, int height)
{
    const size_t pixels = (size_t)WIDTH * (size_t)height;
    cl_kernel kernel = create_kernel("blur", WIDTH);
    cl_mem input = upload(image, pixels);
    check(clSetKernelArg(kernel, 3, sizeof height, &height), "clSetKernelArg");
    for (size_t edge = 16; edge <= 32; edge *= 2) {
        const size_t local[2] = {edge, edge};
        const size_t global[2] = {(WIDTH + edge - 1) / edge * edge, ((size_t)height + edge - 1) / edge * edge};
        try_size(kernel, 2, global, local, input, expected, pixels);
    }
    clReleaseMemObject(input);
    clReleaseKernel(kernel);
}

static void histogram(unsigned char *image, const unsigned *expected, int height)
{
    cl_kernel kernel = create_kernel("histogram", WIDTH * height);
    cl_mem input = upload(image, (size_t)WIDTH * (size_t)height);
    for (size_t i = 0; i < COUNT(group_sizes); i++) {
        const size_t global = group_sizes[i] * HISTOGRAM_GROUPS;
        try_size(kernel, 1, &global, &group_sizes[i], input, expected, LEVELS * sizeof *expected);
    }
    clReleaseMemObject(input);
    clReleaseKernel(kernel);
}

static void process(int height)
{
    const size_t pixels = (size_t)WIDTH * (size_t)height;
    unsigned char *raw = allocate(3 * pixels), *leveled = raw + pixels, *blurred = leveled + pixels;
    unsigned counts[LEVELS] = {0};
    make_image(raw, height);
    reference_level_rows(raw, leveled, height);
    reference_blur(leveled, blurred, height);
    reference_histogram(blurred, counts, height);

    level_rows(raw, leveled, height);
    blur(leveled, blurred, height);
    histogram(blurred, counts, height);
    free(raw);
}

int main(int argc, char **argv)
{
    const int height = argc > 2 ? atoi(argv[2]) : 768;
    if (argc > 3 || height < 1 || height > 65536) {
        fputs("usage: enhance [KERNELS [ROWS]], with 1 to 65536 rows\n", stderr);
        return 2;
    }
    cl_device_id device = find_device();
    char name[256];
    cl_int status;
    check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "clGetDeviceInfo");
    printf("%d x %d pixels on %s\n", WIDTH, height, name);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    check(status, "clCreateContext");
    queue = clCreateCommandQueue(context, device, 0, &status);
    check(status, "clCreateCommandQueue");
    program = build_program(context, device, argc > 1 ? argv[1] : "src/enhance.cl");

    process(height);

    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    if (failures)
        printf("%d launches failed\n", failures);
    else
        puts("all results are right");
    return failures != 0;
}
