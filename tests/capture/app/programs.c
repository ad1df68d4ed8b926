/* Scenarios about how a program is made. */

#include "app.h"

#define FILL "kernel void fill(global int *out) { out[get_global_id(0)] = VALUE; }\n"

static void fill(cl_kernel kernel, size_t local)
{
    cl_mem out = counting(COUNT, 0, 0);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    cl_int result = launch(kernel, COUNT, local);
    if (result)
        printf("%d\n", result);
    else
        print_sum(out);
}

void includes(long unused)
{
    (void)unused;
    fill(kernel_of("#include \"value.h\"\n" FILL, "-I inc", "fill"), 64);
    kernel_of("kernel void unused(void) {}\n", NULL, "unused");
}

void linked(long unused)
{
    cl_program header = program_of("int value(void);\n#define VALUE value()\n");
    cl_program parts[] = {program_of("#include \"value.h\"\n" FILL), program_of("int value(void) { return N; }\n")};
    const char *name = "value.h";
    (void)unused;
    CHECK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    CHECK(clCompileProgram(parts[1], 0, NULL, "-DN=3", 0, NULL, NULL, NULL, NULL));
    cl_program program = MADE(clLinkProgram(context, 0, NULL, NULL, 2, parts, NULL, NULL, &status));
    fill(MADE(clCreateKernel(program, "fill", &status)), 64);
}

/* Keeps its binary in a file, and gives no source while that is there. */
void cached(long local)
{
    static unsigned char bytes[4 << 20];
    unsigned char *binary = bytes;
    FILE *file = fopen("fill.bin", "rb");
    size_t size = file ? fread(bytes, 1, sizeof bytes, file) : 0;
    cl_program program = file ? MADE(clCreateProgramWithBinary(context, 1, &device, &size,
                                                               (const unsigned char **)&binary, NULL, &status))
                              : program_of(FILL);
    CHECK(clBuildProgram(program, 0, NULL, "-DVALUE=2", NULL, NULL));
    if (!file) {
        CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
        CHECK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
        file = fopen("fill.bin", "wb");
        if (!file || fwrite(bytes, 1, size, file) != size)
            abort();
    }
    fclose(file);
    fill(MADE(clCreateKernel(program, "fill", &status)), (size_t)local);
}

void variables(long unused)
{
    (void)unused;
    fill(kernel_of("global int state = 4;\n#define VALUE state\n" FILL, "-cl-std=CL2.0", "fill"), 64);
}
