/* Uses of programs. Each checks itself, and holds on the bare driver too. */

#include "app.h"

static void check_program(cl_command_queue on, cl_program which, cl_uint bias)
{
    cl_kernel group = new_kernel(which, "group");
    check_sizes(on, group, bias);
    OK(clFinish(on));
    OK(clReleaseKernel(group));
}

static void enumeration(const char *unused)
{
    enum { KERNELS = 6 };
    cl_program own = built_program(context, "-DBIAS=3");
    cl_kernel kernels[KERNELS];
    char text[8192], names[256] = "";
    size_t size, number;
    cl_uint count, i;
    OK(clGetProgramInfo(own, CL_PROGRAM_NUM_KERNELS, sizeof number, &number, NULL));
    OK(clCreateKernelsInProgram(own, 0, NULL, &count));
    CHECK(number == KERNELS && count == KERNELS);
    CHECK(clCreateKernelsInProgram(own, KERNELS - 1, kernels, NULL) == CL_INVALID_VALUE);
    OK(clCreateKernelsInProgram(own, KERNELS, kernels, NULL));
    for (i = 0; i < KERNELS; i++) {
        OK(clGetKernelInfo(kernels[i], CL_KERNEL_FUNCTION_NAME, sizeof text, text, NULL));
        strcat(strcat(names, i ? ";" : ""), text);
        if (!strcmp(text, "group"))
            check_sizes(queue, kernels[i], 3);
        OK(clReleaseKernel(kernels[i]));
    }
    OK(clGetProgramInfo(own, CL_PROGRAM_KERNEL_NAMES, sizeof text, text, &size));
    CHECK(!strcmp(text, names) && size == strlen(names) + 1);
    CHECK(clGetProgramInfo(own, CL_PROGRAM_KERNEL_NAMES, size - 1, text, NULL) == CL_INVALID_VALUE);
    OK(clGetProgramInfo(own, CL_PROGRAM_SOURCE, sizeof text, text, &size));
    CHECK(!strcmp(text, source));
    /* NVIDIA keeps the NUL that one of the lengths counts. */
    CHECK(size == strlen(source) + 1 || (platform_is("NVIDIA") && size == strlen(source) + 2));
    OK(clGetProgramBuildInfo(own, device, CL_PROGRAM_BUILD_OPTIONS, sizeof text, text, NULL));
    CHECK(!strcmp(text, "-DBIAS=3"));
    OK(clReleaseProgram(own));
}

static void rebuilds(const char *unused)
{
    cl_program own = built_program(context, NULL);
    cl_kernel group = new_kernel(own, "group");
    cl_int status;
    int tries = 0;
    check_sizes(queue, group, 0);
    if (!platform_is("AMD")) /* AMD's runtime builds, and leaves the kernel without its code. */
        CHECK(clBuildProgram(own, 0, NULL, "-DBIAS=9", NULL, NULL) == CL_INVALID_OPERATION);
    check_sizes(queue, group, 0);
    OK(clReleaseKernel(group));
    do /* The driver lets go of a kernel some time after its last launch has finished. */
        status = clBuildProgram(own, 0, NULL, "-DBIAS=3", NULL, NULL);
    while (status == CL_INVALID_OPERATION && ++tries < 20000);
    OK(status);
    check_program(queue, own, 3);
    OK(clReleaseProgram(own));
}

static void CL_CALLBACK on_built(cl_program built, void *calls)
{
    cl_build_status state;
    OK(clGetProgramBuildInfo(built, device, CL_PROGRAM_BUILD_STATUS, sizeof state, &state, NULL));
    if (state == CL_BUILD_SUCCESS)
        check_program(queue, built, 3);
    ++*(int *)calls;
}

static void callbacks(const char *unused)
{
    cl_program own = new_program(context);
    int calls = 0;
    CHECK(clBuildProgram(own, 0, NULL, NULL, NULL, &calls) == CL_INVALID_VALUE);
    CHECK(clBuildProgram(own, 0, NULL, "-DBIAS=undeclared", on_built, &calls) == CL_BUILD_PROGRAM_FAILURE);
    CHECK(calls == 1);
    OK(clBuildProgram(own, 0, NULL, "-DBIAS=3", on_built, &calls));
    CHECK(calls == 2);
    OK(clReleaseProgram(own));
}

/* The source includes a header that is only in memory, and calls a function of a second program. */
static void linking(const char *unused)
{
    const char *texts[] = {"uint three(void);\n#define BIAS three()\n", "uint three(void) { return 3; }\n"};
    const char *strings[] = {"#include \"bias.h\"\n", source}, *name = "bias.h";
    cl_program header = clCreateProgramWithSource(context, 1, &texts[0], NULL, NULL), linked;
    cl_program parts[] = {clCreateProgramWithSource(context, 2, strings, NULL, NULL),
                          clCreateProgramWithSource(context, 1, &texts[1], NULL, NULL)};
    int calls = 0;
    OK(clCompileProgram(parts[0], 0, NULL, NULL, 1, &header, &name, NULL, NULL));
    OK(clCompileProgram(parts[1], 1, &device, "", 0, NULL, NULL, NULL, NULL));
    CHECK(linked = clLinkProgram(context, 0, NULL, NULL, 2, parts, on_built, &calls, NULL));
    CHECK(calls == 1);
    OK(clReleaseProgram(header));
    OK(clReleaseProgram(parts[0]));
    OK(clReleaseProgram(parts[1]));
    check_program(queue, linked, 3);
    OK(clReleaseProgram(linked));
}

/* Compiles the current source with the text of "given.h" in memory, and links it. */
static void link_with_header(const char *text)
{
    const char *name = "given.h";
    cl_program header = clCreateProgramWithSource(context, 1, &text, NULL, NULL), part = program;
    OK(clCompileProgram(part, 0, NULL, "-cl-std=CL2.0", 1, &header, &name, NULL, NULL));
    CHECK(program = clLinkProgram(context, 0, NULL, NULL, 1, &part, NULL, NULL, NULL));
    OK(clReleaseProgram(header));
    OK(clReleaseProgram(part));
}

/* One kernel on two devices of one context, and the same source in another context. */
static void devices(const char *unused)
{
    cl_device_id both[2];
    cl_context pair;
    cl_program own;
    cl_kernel group;
    cl_uint count, i;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, both, &count));
    CHECK(count == 2 && (pair = clCreateContext(NULL, 2, both, NULL, NULL, NULL)));
    group = new_kernel(own = built_program(pair, "-DBIAS=3"), "group");
    for (i = 0; i < 4; i++) {
        cl_command_queue on = clCreateCommandQueue(pair, both[i % 2], 0, NULL);
        check_sizes(on, group, 3);
        check_program(queue, program, 0);
        OK(clReleaseCommandQueue(on));
    }
    OK(clReleaseKernel(group));
    OK(clReleaseProgram(own));
    OK(clReleaseContext(pair));
}

/* A part of the device, in a context of its own and then in its parent's. */
static void subdevices(const char *unused)
{
    const cl_device_partition_property equally[] = {CL_DEVICE_PARTITION_EQUALLY, 1, 0};
    cl_device_id parts[1024];
    cl_command_queue on;
    cl_context own;
    cl_program built;
    OK(clCreateSubDevices(device, equally, 1024, parts, NULL));
    CHECK(own = clCreateContext(NULL, 1, parts, NULL, NULL, NULL));
    CHECK(on = clCreateCommandQueue(own, parts[0], 0, NULL));
    check_program(on, built = built_program(own, "-DBIAS=3"), 3);
    OK(clReleaseCommandQueue(on));
    OK(clReleaseProgram(built));
    OK(clReleaseContext(own));
    CHECK(on = clCreateCommandQueue(context, parts[0], 0, NULL));
    check_program(on, program, 0);
    OK(clReleaseCommandQueue(on));
}

const step program_steps[] = {{"enumeration", enumeration}, {"rebuilds", rebuilds}, {"callbacks", callbacks},
                              {"linking", linking},         {"devices", devices},   {"subdevices", subdevices},
                              {"link", link_with_header},   {NULL, NULL}};
