#include "program/build.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/messages.h"
#include "base/system.h"
#include "compile/builds.h"
#include "compile/rebuild.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "program/callbacks.h"
#include "program/registry.h"
#include "source/splice.h"

/* A build with copies whose callback is due. It holds a reference to the program, and counts as a builder. */
typedef struct {
    clspec_callback callback;
    clspec_program *program;
    clspec_build *build;
    clspec_buffer devices;
} clspec_pending_build;

void clspec_say_copies_broke(const char *verb)
{
    clspec_say(
        "a program does not %s with its copies, so it was made without them; `clspec check` with --device tells why",
        verb);
}

static const char *clspec_verb_of(const clspec_build *build)
{
    return build->kind == CLSPEC_BUILD ? "build" : "compile";
}

/* Whether the call got as far as the compiler. */
static int clspec_was_accepted(cl_int status)
{
    return status == CL_SUCCESS || status == CL_BUILD_PROGRAM_FAILURE || status == CL_COMPILE_PROGRAM_FAILURE;
}

static cl_int clspec_forward_build(const clspec_build_call *call, const char *options, clspec_notify notify, void *data)
{
    if (call->kind == CLSPEC_BUILD)
        return clspec_next()->BuildProgram(call->handle, call->device_count, call->devices, options, notify, data);
    return clspec_next()->CompileProgram(call->handle, call->device_count, call->devices, options, call->header_count,
                                         call->headers, call->names, notify, data);
}

/* Returns whether a header has copies spliced in: nothing has checked those against this compile. */
static int clspec_take_headers(clspec_build *build, const clspec_build_call *call)
{
    int spliced = 0;
    for (cl_uint i = 0; call->headers && call->names && i < call->header_count && call->names[i]; i++) {
        const clspec_program *header = clspec_find_counted_program(call->headers[i]);
        if (!header || !header->source.size)
            continue;
        spliced |= header->splicer != NULL;
        clspec_list_text(&build->headers, call->names[i]);
        clspec_list_text(&build->headers, header->source.data);
        build->header_count++;
    }
    if (build->headers.failed)
        build->header_count = 0;
    return spliced;
}

clspec_build *clspec_record_build(const clspec_program *program, const clspec_build_call *call)
{
    clspec_build *build = clspec_new_build(call->kind, call->options, &program->traits);
    int has_spliced_header;
    if (!build)
        return NULL;
    build->splicer = program->splicer;
    clspec_append(&build->source, program->source.data, program->source.size);
    has_spliced_header = clspec_take_headers(build, call);
    clspec_examine_build(build);
    build->complete &= build->header_count == call->header_count;
    clspec_log("building program %s with the switches:%s", *build->identity ? build->identity : "of unknown inputs",
               build->switches.size ? build->switches.data : " none");
    if (has_spliced_header || (build->may_hold_copies && build->header_count != call->header_count)) {
        build->may_hold_copies = 1;
        clspec_append_text(&build->switches, CLSPEC_SWITCH_OFF);
    }
    return clspec_finish_build(build);
}

/* The options that the driver gets for the application's own program. */
static void clspec_append_own_options(clspec_buffer *options, const clspec_build *build, int with_copies)
{
    clspec_append_text(options, build->options.data);
    clspec_append_text(options, with_copies ? clspec_text_of(&build->switches) : CLSPEC_SWITCH_OFF);
    if (with_copies && build->may_hold_copies && clspec_padding_rule(build, &build->traits) != CLSPEC_UNKNOWN_GROUPS)
        clspec_append_text(options, CLSPEC_SWITCH_PAD);
}

/* The build is noted first, because a callback can create and launch kernels before the call returns.
   But under living kernels the driver ought to reject the call, and they keep their build unless it does not. */
static cl_int clspec_try_build(clspec_program *program, clspec_build *build, const clspec_build_call *call,
                               int with_copies)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    int in_use = clspec_has_kernels(program), accepted;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    clspec_append_own_options(&options, build, with_copies);
    if (!in_use)
        clspec_note_build(program, build, call->device_count, call->devices);
    if (!options.failed)
        status = clspec_forward_build(call, options.size > build->options.size ? options.data : call->options,
                                      call->notify, call->data);
    accepted = clspec_was_accepted(status);
    if (in_use && accepted) {
        clspec_add(&program->generation, 1);
        clspec_note_build(program, build, call->device_count, call->devices);
    }
    clspec_settle_build(program, build, accepted);
    free(options.data);
    return status;
}

static void clspec_free_pending_build(clspec_pending_build *pending)
{
    if (pending->program)
        clspec_end_building(pending->program);
    clspec_next()->ReleaseProgram(pending->callback.handle);
    clspec_drop_build(pending->build);
    free(pending->devices.data);
    free(pending);
}

static void clspec_notify_built(clspec_task *task)
{
    clspec_pending_build *pending = (clspec_pending_build *)task;
    pending->callback.notify(pending->callback.handle, pending->callback.data);
    clspec_free_pending_build(pending);
}

/* The driver found the failure only after its call had returned. */
static void clspec_retry_pending_build(clspec_task *task)
{
    clspec_pending_build *pending = (clspec_pending_build *)task;
    clspec_program *program = pending->program;
    clspec_rebuild rebuild = {NULL,
                              (cl_uint)CLSPEC_COUNT(pending->devices, cl_device_id),
                              CLSPEC_ITEMS(pending->devices, cl_device_id),
                              "",
                              "",
                              0,
                              0,
                              CLSPEC_EMPTY_BUFFER,
                              0};
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    clspec_append_own_options(&options, pending->build, 0);
    if (program) {
        rebuild.context = program->context;
        if (!options.failed &&
            clspec_run_compiler(pending->build, &rebuild, program->handle, options.data) == CL_SUCCESS)
            clspec_say_copies_broke(clspec_verb_of(pending->build));
        clspec_settle_build(program, pending->build, 1);
    }
    free(options.data);
    clspec_notify_built(task);
}

/* A driver's callback must not wait for a compiler, so a second try gets a thread. */
static void clspec_finish_pending_build(clspec_task *task)
{
    clspec_pending_build *pending = (clspec_pending_build *)task;
    task->run = clspec_retry_pending_build;
    if (!clspec_has_build_status(pending->callback.handle, CL_BUILD_ERROR) || !clspec_start_task(task))
        clspec_notify_built(task);
}

/* Tries a build with copies that has a callback. If this returns success, the callback has been called or will be.
   Otherwise it has not, and the caller goes on without copies. */
static cl_int clspec_try_with_callback(clspec_program *program, clspec_build *build, const clspec_build_call *call)
{
    clspec_pending_build *pending = (clspec_pending_build *)calloc(1, sizeof *pending);
    clspec_build_call own = *call;
    clspec_arrival arrival;
    cl_int status;
    if (!pending)
        return CL_OUT_OF_HOST_MEMORY;
    pending->callback.task.run = clspec_finish_pending_build;
    pending->callback.notify = call->notify;
    pending->callback.data = call->data;
    pending->callback.handle = call->handle;
    pending->program = clspec_begin_building(call->handle);
    pending->build = clspec_hold_build(build);
    if (call->devices && call->device_count)
        clspec_append(&pending->devices, (const void *)call->devices, call->device_count * sizeof(cl_device_id));
    clspec_next()->RetainProgram(call->handle);
    own.notify = clspec_receive_callback;
    own.data = clspec_expect_callback(&pending->callback);
    status = pending->devices.failed ? CL_OUT_OF_HOST_MEMORY : clspec_try_build(program, build, &own, 1);
    arrival = clspec_call_returned(&pending->callback, status == CL_SUCCESS);
    if (status == CL_SUCCESS && arrival != CLSPEC_NOT_CALLED && clspec_has_build_status(call->handle, CL_BUILD_ERROR))
        status = CL_BUILD_PROGRAM_FAILURE;
    if (status != CL_SUCCESS)
        clspec_free_pending_build(pending);
    else if (arrival != CLSPEC_NOT_CALLED)
        clspec_deliver(&pending->callback, arrival);
    return status;
}

static cl_int clspec_build_source(clspec_program *program, clspec_build *build, const clspec_build_call *call)
{
    cl_int status;
    if (!build->may_hold_copies)
        return clspec_try_build(program, build, call, 1);
    status = call->notify ? clspec_try_with_callback(program, build, call) : clspec_try_build(program, build, call, 1);
    if (status == CL_SUCCESS)
        return status;
    clspec_next()->RetainProgram(call->handle); /* The callback may release it. */
    status = clspec_try_build(program, build, call, 0);
    if (status == CL_SUCCESS && (!call->notify || clspec_has_build_status(call->handle, CL_BUILD_SUCCESS)))
        clspec_say_copies_broke(clspec_verb_of(build));
    clspec_next()->ReleaseProgram(call->handle);
    return status;
}

/* Memory ran out for the record, so nothing has checked the copies, and the program gets no variants. */
static cl_int clspec_build_unrecorded(clspec_program *program, const clspec_build_call *call)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    clspec_append_text(&options, call->options ? call->options : "");
    clspec_append_text(&options, CLSPEC_SWITCH_OFF);
    clspec_note_build(program, NULL, 0, NULL);
    clspec_add(&program->generation, 1);
    if (!options.failed)
        status = clspec_forward_build(call, options.data, call->notify, call->data);
    free(options.data);
    return status;
}

static cl_int clspec_serve_build(const clspec_build_call *call)
{
    clspec_program *program = clspec_begin_building(call->handle);
    cl_int status;
    if (program && program->source.size) {
        clspec_build *build = clspec_record_build(program, call);
        status = build ? clspec_build_source(program, build, call) : clspec_build_unrecorded(program, call);
        clspec_drop_build(build);
    } else {
        if (program)
            clspec_settle_build(program, NULL, 0);
        status = clspec_forward_build(call, call->options, call->notify, call->data);
    }
    if (program)
        clspec_end_building(program);
    return status;
}

cl_int clspec_on_BuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                              clspec_notify notify, void *data)
{
    clspec_build_call call = {CLSPEC_BUILD, handle, count, devices, options, 0, NULL, NULL, notify, data};
    return clspec_serve_build(&call);
}

cl_int clspec_on_CompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices, const char *options,
                                cl_uint header_count, const cl_program *headers, const char **names,
                                clspec_notify notify, void *data)
{
    clspec_build_call call = {CLSPEC_COMPILE, handle,  count, devices, options,
                              header_count,   headers, names, notify,  data};
    return clspec_serve_build(&call);
}
