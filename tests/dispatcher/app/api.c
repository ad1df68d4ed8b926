/* Uses of kernels. Each checks itself, and holds on the bare driver too. */

#include "app.h"

static const cl_uint sizes[] = {SMALL_COPY, LARGE_COPY, SMALL, LARGE};

static void check_each_size(cl_kernel which, cl_mem out, cl_uint expected)
{
    int i;
    for (i = 0; i < 4; i++)
        CHECK(added(queue, which, out, sizes[i]) == expected + sizes[i]);
}

static void check_each_size_is_refused(cl_kernel which)
{
    int i;
    for (i = 0; i < 4; i++) {
        size_t size = sizes[i];
        CHECK(clEnqueueNDRangeKernel(queue, which, 1, NULL, &size, &size, 0, NULL, NULL) != CL_SUCCESS);
    }
}

static cl_kernel new_mixed(cl_mem out, cl_uint salt, cl_uint last_word)
{
    cl_kernel mixed = new_kernel(program, "mixed");
    wide value = {{0}};
    value.words[15] = last_word;
    set_output(mixed, out, salt);
    OK(clSetKernelArg(mixed, 2, 1024 * sizeof(cl_uint), NULL));
    OK(clSetKernelArg(mixed, 3, sizeof(cl_mem), NULL));
    OK(clSetKernelArg(mixed, 4, sizeof value, &value));
    memset(&value, 0xff, sizeof value);
    return mixed;
}

static void arguments(const char *unused)
{
    cl_mem out = new_buffer(context, 2048), none = NULL, optional;
    cl_kernel mixed = new_mixed(out, 1000, 20);
    cl_uint value = 2000;
    cl_ulong too_long = 5;
    check_each_size(mixed, out, 1020);
    check_each_size(mixed, out, 1020);
    OK(clSetKernelArg(mixed, 1, sizeof value, &value));
    check_each_size(mixed, out, 2020);
    CHECK(clSetKernelArg(mixed, 1, sizeof too_long, &too_long) == CL_INVALID_ARG_SIZE);
    CHECK(clSetKernelArg(mixed, 5, sizeof value, &value) == CL_INVALID_ARG_INDEX);
    if (platform_is("AMD")) { /* There the argument that was refused is no longer set. */
        check_each_size_is_refused(mixed);
        OK(clSetKernelArg(mixed, 1, sizeof value, &value));
    }
    check_each_size(mixed, out, 2020);
    for (value = 1; value < 4; value++) { /* A new buffer is likely to get the last one's address. */
        optional = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
        OK(clSetKernelArg(mixed, 3, sizeof optional, &optional));
        check_each_size(mixed, out, 2020 + value);
        OK(clReleaseMemObject(optional));
    }
    OK(clSetKernelArg(mixed, 3, sizeof none, &none));
    check_each_size(mixed, out, 2020);
    OK(clReleaseKernel(mixed));
    OK(clReleaseMemObject(out));
}

static void references(const char *unused)
{
    cl_program own = built_program(context, NULL);
    cl_kernel first = new_kernel(own, "group"), second = new_kernel(own, "group");
    cl_mem out = new_buffer(context, 2048);
    cl_uint count;
    OK(clRetainProgram(own));
    OK(clReleaseProgram(own));
    OK(clReleaseProgram(own)); /* The kernels keep it. */
    set_output(first, out, 1000);
    set_output(second, out, 2000);
    OK(clRetainKernel(first));
    OK(clGetKernelInfo(first, CL_KERNEL_REFERENCE_COUNT, sizeof count, &count, NULL));
    CHECK(count == 2);
    OK(clReleaseKernel(first));
    check_each_size(first, out, 1000);
    check_each_size(second, out, 2000);
    OK(clReleaseKernel(first));
    check_each_size(second, out, 2000);
    OK(clGetKernelInfo(second, CL_KERNEL_PROGRAM, sizeof own, &own, NULL));
    first = new_kernel(own, "group");
    OK(clReleaseKernel(second));
    check_sizes(queue, first, 0);
    OK(clReleaseKernel(first));
    OK(clReleaseMemObject(out));
}

static void events(const char *unused)
{
    cl_mem out = new_buffer(context, 2048);
    cl_kernel group = new_kernel(program, "group");
    size_t size, global, odd = 1001;
    cl_uint i, first, type;
    cl_ulong start, end;
    set_output(group, out, 0);
    for (i = 0; i < 4; i++) {
        cl_event gate = clCreateUserEvent(context, NULL), done = NULL;
        cl_int state;
        global = size = sizes[i];
        CHECK(clEnqueueNDRangeKernel(queue, group, 1, NULL, &odd, &size, 0, NULL, &done) == CL_INVALID_WORK_GROUP_SIZE);
        CHECK(!done);
        OK(clEnqueueNDRangeKernel(queue, group, 1, NULL, &global, &size, 1, &gate, &done));
        OK(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
        OK(clGetEventInfo(done, CL_EVENT_COMMAND_TYPE, sizeof type, &type, NULL));
        CHECK(state > CL_RUNNING && type == CL_COMMAND_NDRANGE_KERNEL);
        OK(clSetUserEventStatus(gate, CL_COMPLETE));
        OK(clWaitForEvents(1, &done));
        OK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
        OK(clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
        CHECK(start && start <= end);
        OK(clReleaseEvent(gate));
        OK(clReleaseEvent(done));
    }
    OK(clEnqueueTask(queue, group, 0, NULL, NULL));
    OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof first, &first, 0, NULL, NULL));
    CHECK(first == SMALL_COPY + LARGE_COPY + SMALL + LARGE + 1);
    OK(clReleaseKernel(group));
    OK(clReleaseMemObject(out));
}

static cl_kernel shared_kernel;

/* Each launch adds to its own part of the buffer, through a queue of its own. */
static void launch_shared(int index)
{
    cl_command_queue own_queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel own = new_kernel(program, "group");
    int i;
    check_sizes(own_queue, own, 0);
    for (i = 0; i < 200; i++) {
        size_t size = sizes[i % 4], offset = 1024 * (size_t)index;
        OK(clEnqueueNDRangeKernel(own_queue, shared_kernel, 1, &offset, &size, &size, 0, NULL, NULL));
    }
    OK(clFinish(own_queue));
    OK(clReleaseKernel(own));
    OK(clReleaseCommandQueue(own_queue));
}

static void threads(const char *unused)
{
    cl_mem out = new_buffer(context, 4096);
    cl_uint first;
    int i;
    set_output(shared_kernel = new_kernel(program, "count"), out, 3);
    run_threads(4, launch_shared);
    for (i = 0; i < 4; i++) {
        OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 1024 * i * sizeof first, sizeof first, &first, 0, NULL, NULL));
        CHECK(first == 200 * 3 + 50 * (SMALL_COPY + LARGE_COPY + SMALL + LARGE));
    }
    OK(clReleaseKernel(shared_kernel));
    OK(clReleaseMemObject(out));
}

#ifdef CL_VERSION_2_1
static void clones(const char *unused)
{
    cl_mem out = new_buffer(context, 2048);
    cl_kernel mixed = new_mixed(out, 1000, 20), clone;
    cl_uint salt = 2000;
    check_each_size(mixed, out, 1020);
    CHECK(clone = clCloneKernel(mixed, NULL));
    OK(clSetKernelArg(mixed, 1, sizeof salt, &salt));
    check_each_size(clone, out, 1020);
    check_each_size(mixed, out, 2020);
    OK(clReleaseKernel(mixed));
    check_each_size(clone, out, 1020);
    OK(clReleaseKernel(clone));
    OK(clReleaseMemObject(out));
}

static void svm(const char *unused)
{
    cl_mem out = new_buffer(context, 2048);
    cl_kernel mixed = new_mixed(out, 1000, 0);
    cl_uint *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * sizeof *shared, 0), values[2] = {5, 9};
    CHECK(shared);
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, values, sizeof values, 0, NULL, NULL));
    check_each_size(mixed, out, 1000);
    OK(clSetKernelArgSVMPointer(mixed, 3, shared));
    OK(clSetKernelExecInfo(mixed, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof shared, &shared));
    check_each_size(mixed, out, 1005);
    OK(clSetKernelArgSVMPointer(mixed, 3, shared + 1));
    check_each_size(mixed, out, 1009);
    if (!platform_is("NVIDIA")) { /* There an argument that was an SVM pointer must stay one. */
        OK(clSetKernelArg(mixed, 3, sizeof(cl_mem), NULL));
        check_each_size(mixed, out, 1000);
    }
    OK(clReleaseKernel(mixed));
    OK(clReleaseMemObject(out));
    clSVMFree(context, shared);
}

/* Sets an argument through the extension function of this name. */
static void extension(const char *name)
{
    typedef cl_int(CL_API_CALL * setter)(cl_kernel, cl_uint, const void *);
    cl_uint *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, sizeof *shared, 0), five = 5;
    cl_mem out = new_buffer(context, 2048);
    cl_kernel mixed = new_mixed(out, 1000, 0);
    setter set;
    OK(clEnqueueSVMMemcpy(queue, CL_TRUE, shared, &five, sizeof five, 0, NULL, NULL));
    CHECK(added(queue, mixed, out, SMALL_COPY) == 1000 + SMALL_COPY);
    CHECK(set = (setter)(uintptr_t)clGetExtensionFunctionAddressForPlatform(platform, name));
    OK(set(mixed, 3, shared));
    CHECK(added(queue, mixed, out, SMALL_COPY) == 1005 + SMALL_COPY);
}
#endif

const step api_steps[] = {
    {"arguments", arguments}, {"references", references}, {"events", events}, {"threads", threads},
#ifdef CL_VERSION_2_1
    {"clones", clones},       {"svm", svm},               {"extension", extension},
#endif
    {NULL, NULL}};
