#include "program/link.h"

#include "base/buffer.h"
#include "base/system.h"
#include "compile/builds.h"
#include "compile/rebuild.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "program/build.h"
#include "program/callbacks.h"
#include "program/registry.h"

typedef struct {
    cl_context context;
    cl_uint device_count;
    const cl_device_id *devices;
    const char *options;
    cl_uint input_count;
    const cl_program *inputs;
} clspec_link_call;

/* NULL unless every input has one complete build for the device. */
static clspec_build *clspec_record_link(const clspec_link_call *call, cl_device_id device)
{
    clspec_program *input = call->inputs && call->input_count ? clspec_find_counted_program(call->inputs[0]) : NULL;
    clspec_build *build = input ? clspec_new_build(CLSPEC_LINK, call->options, &input->traits) : NULL;
    if (!build)
        return NULL;
    build->parts = (clspec_build **)calloc(call->input_count, sizeof(clspec_build *));
    build->complete = build->parts != NULL;
    while (build->complete && build->part_count < call->input_count) {
        clspec_build *part;
        input = clspec_find_counted_program(call->inputs[build->part_count]);
        part = input ? clspec_build_for(input, device) : NULL;
        build->parts[build->part_count++] = part;
        build->complete = part && part->complete && part->kind != CLSPEC_BUILD;
    }
    if (build->complete)
        return clspec_finish_build(build);
    clspec_drop_build(build);
    return NULL;
}

static cl_program clspec_link_without_copies(const clspec_link_call *call)
{
    clspec_build *build = clspec_record_link(call, call->device_count && call->devices ? call->devices[0] : NULL);
    clspec_rebuild rebuild = {call->context, call->device_count, call->devices, "", "", 0, 0, CLSPEC_EMPTY_BUFFER, 0};
    cl_program handle = build && build->may_hold_copies ? clspec_build_again(build, &rebuild) : NULL;
    if (handle)
        clspec_say_copies_broke("link");
    clspec_drop_build(build);
    free(rebuild.log.data);
    return handle;
}

static void clspec_register_link(const clspec_link_call *call, cl_program handle, cl_int status)
{
    clspec_program *program = clspec_register_program(handle, NULL, NULL);
    for (size_t i = 0; program && status == CL_SUCCESS && i < clspec_device_count(program); i++) {
        cl_device_id device = clspec_device_at(program, i);
        clspec_build *build = clspec_record_link(call, device);
        if (build)
            clspec_note_build(program, build, 1, &device);
        clspec_drop_build(build);
    }
}

static void clspec_notify_linked(clspec_task *task)
{
    clspec_callback *callback = (clspec_callback *)task;
    callback->notify(callback->handle, callback->data);
    if (callback->handle)
        clspec_next()->ReleaseProgram(callback->handle);
    free(callback);
}

/* The application's callback waits until the program is registered, since it may create kernels. */
static void clspec_finish_link_callback(clspec_callback *callback, cl_program handle, int was_replaced)
{
    clspec_arrival arrival;
    callback->task.run = clspec_notify_linked;
    callback->handle = handle;
    if (handle)
        clspec_next()->RetainProgram(handle);
    arrival = clspec_call_returned(callback, handle && !was_replaced);
    if (arrival != CLSPEC_NOT_CALLED || was_replaced)
        clspec_deliver(callback, arrival);
    else if (!handle)
        free(callback);
}

cl_program clspec_on_LinkProgram(cl_context context, cl_uint count, const cl_device_id *devices, const char *options,
                                 cl_uint input_count, const cl_program *inputs, clspec_notify notify, void *data,
                                 cl_int *status_ret)
{
    clspec_link_call call = {context, count, devices, options, input_count, inputs};
    clspec_callback *callback = notify ? (clspec_callback *)calloc(1, sizeof *callback) : NULL;
    cl_program handle, plain = NULL;
    cl_int status = CL_SUCCESS;
    if (!callback && (notify || data))
        return clspec_next()->LinkProgram(context, count, devices, options, input_count, inputs, notify, data,
                                          status_ret);
    if (callback)
        callback->notify = notify, callback->data = data;
    handle = clspec_next()->LinkProgram(context, count, devices, options, input_count, inputs,
                                        callback ? clspec_receive_callback : NULL,
                                        callback ? clspec_expect_callback(callback) : NULL, &status);
    if (status != CL_SUCCESS || (callback && handle && clspec_has_build_status(handle, CL_BUILD_ERROR)))
        plain = clspec_link_without_copies(&call);
    if (plain && handle)
        clspec_next()->ReleaseProgram(handle);
    if (plain)
        handle = plain, status = CL_SUCCESS;
    clspec_register_link(&call, handle, status);
    if (status_ret)
        *status_ret = status;
    if (callback)
        clspec_finish_link_callback(callback, handle, plain != NULL);
    return handle;
}
