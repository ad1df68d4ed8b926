/* Scenarios about what arguments can be. */

#include "app.h"

/* The number has the size of a handle, and the local memory that of a null pointer. */
void arguments(long unused)
{
    cl_kernel kernel = kernel_of("kernel void odd(global int *out, local int *spare, global int *none,\n"
                                 "                constant int *absent, ulong number, ulong zero, int4 vector)\n"
                                 "{ out[get_global_id(0) + 32 * get_global_id(1)] = number + zero + vector.w; }\n",
                                 "-w", "odd");
    cl_mem out = counting(COUNT, 0, 0), none = NULL;
    cl_ulong number = 0x7f0000001000, zero = 0;
    cl_int vector[4] = {1, 2, 3, 4};
    size_t offset[] = {8, 2}, global[] = {16, 4}, local[] = {8, 2};
    (void)unused;
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_mem), NULL));
    CHECK(clSetKernelArg(kernel, 2, sizeof(cl_mem), NULL));
    CHECK(clSetKernelArg(kernel, 3, sizeof(cl_mem), &none));
    CHECK(clSetKernelArg(kernel, 4, sizeof number, &number));
    CHECK(clSetKernelArg(kernel, 5, sizeof zero, &zero));
    CHECK(clSetKernelArg(kernel, 6, sizeof vector, vector));
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, offset, global, local, 0, NULL, NULL));
    print_sum(out);
}

static cl_mem part_of(cl_mem parent, size_t first, size_t count)
{
    cl_buffer_region region = {first * sizeof(int), count * sizeof(int)};
    return MADE(clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status));
}

/* In units of COUNT ints: `out` is `written` of the parent, `in` is 2 and 3, `wide` is 1 and 2, and `far` is 6. */
void overlaps(long written)
{
    cl_kernel kernel =
        kernel_of("kernel void parts(global int *out, global int *in, global int *wide, global int *far)\n"
                  "{ size_t i = get_global_id(0); out[i] = in[i] + wide[i] + far[i]; }\n",
                  "-w", "parts");
    const size_t unit = COUNT;
    cl_mem parent = counting(10 * unit, 0, 0);
    cl_mem parts[] = {part_of(parent, (size_t)written * unit, unit), part_of(parent, 2 * unit, 2 * unit),
                      part_of(parent, unit, 2 * unit), part_of(parent, 6 * unit, unit)};
    for (cl_uint i = 0; i < 4; i++)
        CHECK(clSetKernelArg(kernel, i, sizeof(cl_mem), &parts[i]));
    CHECK(launch(kernel, COUNT, 64));
    print_sum(parts[0]);
}

void host_memory(long unused)
{
    static int values[COUNT];
    cl_mem out = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof values, values, &status));
    cl_mem in = MADE(clCreateBuffer(context, CL_MEM_USE_HOST_PTR, sizeof values, values, &status));
    (void)unused;
    CHECK(launch(adding(out, in, 1), COUNT, 64));
    print_sum(out);
}

void hidden(long unused)
{
    cl_mem out = counting(COUNT, 0, CL_MEM_HOST_WRITE_ONLY), seen = counting(COUNT, 0, 0);
    (void)unused;
    CHECK(launch(adding(out, counting(COUNT, 100, CL_MEM_HOST_NO_ACCESS), 7), COUNT, 64));
    CHECK(clEnqueueCopyBuffer(queue, out, seen, 0, 0, COUNT * sizeof(int), 0, NULL, NULL));
    print_sum(seen);
}

/* Its ints count up from 0, with `pitch` of them in each row of the host's memory. */
static cl_mem image_of(cl_image_desc shape, size_t pitch, cl_mem_flags flags)
{
    static int values[4 * COUNT];
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    for (int i = 0; i < 4 * COUNT; i++)
        values[i] = i;
    shape.image_row_pitch = pitch * sizeof(int);
    return MADE(clCreateImage(context, flags | CL_MEM_COPY_HOST_PTR, &format, &shape, values, &status));
}

void images(long pitch)
{
    cl_kernel kernel = kernel_of(
        "kernel void look(global int *out, sampler_t sampler, read_only image2d_t flat, read_only image3d_t deep,\n"
        "                 read_only image1d_buffer_t row, write_only image2d_t drawn)\n"
        "{\n"
        "    int x = get_global_id(0);\n"
        "    int4 sum = read_imagei(flat, sampler, (int2)(x, 1)) + read_imagei(deep, sampler, (int4)(x, 1, 1, 0));\n"
        "    write_imagei(drawn, (int2)(x, 0), (int4)(-1));\n"
        "    out[x] = sum.x + read_imagei(row, x).x;\n"
        "}\n",
        "-w", "look");
    cl_image_desc flat = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 3};
    cl_image_desc deep = {.image_type = CL_MEM_OBJECT_IMAGE3D, .image_width = 4, .image_height = 3, .image_depth = 2};
    cl_image_desc row = {.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER, .image_width = 4};
    cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
    cl_sampler sampler = MADE(clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, &status));
    cl_mem out = counting(COUNT, 0, 0), all[4];
    row.buffer = counting(COUNT, 500, 0);
    all[0] = image_of(flat, (size_t)pitch, CL_MEM_READ_ONLY);
    all[1] = image_of(deep, 0, CL_MEM_READ_ONLY | CL_MEM_HOST_NO_ACCESS);
    all[2] = MADE(clCreateImage(context, CL_MEM_READ_ONLY, &format, &row, NULL, &status));
    all[3] = image_of(flat, 0, CL_MEM_WRITE_ONLY);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArg(kernel, 1, sizeof(cl_sampler), &sampler));
    for (cl_uint i = 0; i < 4; i++)
        CHECK(clSetKernelArg(kernel, 2 + i, sizeof(cl_mem), &all[i]));
    CHECK(launch(kernel, 4, 4));
    print_sum(out);
}

#ifdef CL_VERSION_2_0
static int *counting_shared(size_t count)
{
    int *values = clSVMAlloc(context, CL_MEM_READ_WRITE, count * sizeof(int), 0);
    CHECK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, values, count * sizeof(int), 0, NULL, NULL));
    for (size_t i = 0; i < count; i++)
        values[i] = (int)i;
    CHECK(clEnqueueSVMUnmap(queue, values, 0, NULL, NULL));
    return values;
}
#endif

/* The input is the second half of an allocation, and another is only named as reachable. */
void shared_virtual(long unused)
{
    (void)unused;
#ifdef CL_VERSION_2_0
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel = adding(out, out, 7);
    int *reachable = counting_shared(8);
    CHECK(clSetKernelArgSVMPointer(kernel, 1, counting_shared(2 * (size_t)COUNT) + COUNT));
    CHECK(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof reachable, &reachable));
    CHECK(launch(kernel, COUNT, 64));
    print_sum(out);
#endif
}

/* The kernel keeps a pointer that it no longer uses, to memory that is freed at once or (1) by a command. */
void freed_shared(long by_command)
{
    (void)by_command;
#ifdef CL_VERSION_2_0
    cl_mem out = counting(COUNT, 0, 0);
    cl_kernel kernel =
        kernel_of("kernel void k(global int *out, global int *in) { if (out[0]) out[1] = *in; }", "", "k");
    void *scratch = counting_shared((size_t)COUNT << 14);
    CHECK(clSetKernelArg(kernel, 0, sizeof(cl_mem), &out));
    CHECK(clSetKernelArgSVMPointer(kernel, 1, scratch));
    CHECK(clFinish(queue));
    if (by_command)
        CHECK(clEnqueueSVMFree(queue, 1, &scratch, NULL, NULL, 0, NULL, NULL));
    else
        clSVMFree(context, scratch);
    CHECK(clFinish(queue));
    printf("%d\n", launch(kernel, 1, 1));
    print_sum(out);
#endif
}
