#include "observe/programs.h"

#include "base/files.h"
#include "base/settings.h"
#include "compile/builds.h"
#include "observe/journal.h"
#include "observe/json.h"
#include "observe/report.h"
#include "program/build.h"
#include "program/create.h"
#include "program/link.h"
#include "source/includes.h"

/* What a program without source keeps in its `observed`. A build keeps only its description's object there. */
typedef struct {
    clspec_object binary, description;
} clspec_sourceless;

static clspec_mutex clspec_saving_lock = CLSPEC_UNLOCKED;

/* Appends an absolute path with `/` between its parts, and none that is `.` or `..`. */
static void clspec_json_path(clspec_buffer *json, const char *key, const char *directory, const char *path)
{
    clspec_buffer whole = CLSPEC_EMPTY_BUFFER, plain = CLSPEC_EMPTY_BUFFER;
    const char *part;
    size_t root;
    clspec_append_path(&whole, directory, strlen(directory), path);
    part = clspec_text_of(&whole);
    root = strcspn(part, "/\\"); /* a drive, or nothing */
    clspec_append(&plain, part, root);
    for (part += root; *part && !plain.failed; part += strcspn(part, "/\\")) {
        size_t length = strcspn(++part, "/\\");
        if (length == 2 && !strncmp(part, "..", 2)) {
            while (plain.size > root && plain.data[--plain.size] != '/')
                continue;
        } else if (length && (length > 1 || *part != '.')) {
            clspec_append_text(&plain, "/");
            clspec_append(&plain, part, length);
        }
    }
    clspec_append_text(&plain, plain.size == root ? "/" : "");
    json->failed |= whole.failed || plain.failed;
    clspec_json_text(json, key, clspec_text_of(&plain));
    clspec_free_buffer(&whole);
    clspec_free_buffer(&plain);
}

static void clspec_json_bytes(clspec_buffer *json, const char *key, clspec_batch *batch, const char *bytes, size_t size)
{
    clspec_object object = clspec_stage(batch, bytes, size);
    clspec_json_text(json, key, object.text);
}

/* Returns whether they are all there, as they were at the build. */
static int clspec_append_files(clspec_buffer *json, clspec_batch *batch, const clspec_build *build)
{
    clspec_unit unit = clspec_unit_of(build);
    size_t first = 2 + (size_t)build->header_count;
    const clspec_input *input;
    clspec_inputs all;
    int complete;
    clspec_read_inputs(&all, &unit);
    if (clspec_input_at(&all, first)) {
        clspec_json_path(json, "directory", "", unit.directory);
        clspec_json_open(json, "files", "[");
        for (size_t i = first; (input = clspec_input_at(&all, i)) != NULL; i++) {
            clspec_json_open(json, NULL, "{");
            clspec_json_path(json, "path", unit.directory, clspec_text_of(&input->path));
            clspec_json_bytes(json, "content", batch, clspec_text_of(&input->content), input->content.size);
            clspec_append_text(json, "}");
        }
        clspec_append_text(json, "]");
    }
    complete = all.complete && !memcmp(all.digest, build->digest, sizeof all.digest);
    clspec_free_inputs(&all);
    return complete;
}

static void clspec_append_headers(clspec_buffer *json, clspec_batch *batch, const clspec_build *build)
{
    const char *name = build->headers.data;
    clspec_json_open(json, "headers", "[");
    for (cl_uint i = 0; i < build->header_count; i++) {
        const char *text = clspec_after_text(name);
        clspec_json_open(json, NULL, "{");
        clspec_json_text(json, "name", name);
        clspec_json_bytes(json, "content", batch, text, strlen(text));
        clspec_append_text(json, "}");
        name = clspec_after_text(text);
    }
    clspec_append_text(json, "]");
}

/* Closes the description, commits it with the batch, and logs it. Its name is empty if that failed. */
static clspec_object clspec_commit_program(clspec_buffer *json, clspec_batch *batch)
{
    clspec_buffer record = CLSPEC_EMPTY_BUFFER;
    clspec_object object;
    clspec_append_text(json, "}");
    if (json->failed)
        batch->failure = CLSPEC_NO_MEMORY;
    object = clspec_stage(batch, json->data, json->size);
    clspec_free_buffer(json);
    if (clspec_finish_batch(batch)) {
        clspec_write_note("a program and its launches were left out of the capture: %s", batch->failure);
        object.text[0] = 0;
        return object;
    }
    clspec_start_record(&record, "program");
    clspec_json_text(&record, "program", object.text);
    clspec_write_record(&record);
    return object;
}

/* Needs the lock. A link's parts are at most as deep as the application's chain of links. */
static clspec_object clspec_save_build(clspec_build *build) /* NOLINT(misc-no-recursion) */
{
    static const char *const steps[] = {"build", "compile", "link"};
    clspec_object *known = (clspec_object *)clspec_load(&build->observed), object;
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    int complete = build->complete;
    clspec_batch batch;
    if (known)
        return *known;
    clspec_start_batch(&batch, CLSPEC_FOR_RECORDS);
    clspec_json_open(&json, NULL, "{");
    clspec_json_text(&json, "step", steps[build->kind]);
    clspec_json_text(&json, "options", clspec_text_of(&build->options));
    if (build->driver_options.size)
        clspec_json_text(&json, "driver_options", build->driver_options.data);
    if (build->identity[0])
        clspec_json_text(&json, "identity", build->identity);
    if (build->kind == CLSPEC_LINK) {
        clspec_json_open(&json, "inputs", "[");
        for (cl_uint i = 0; i < build->part_count; i++) {
            object = clspec_save_build(build->parts[i]);
            clspec_json_text(&json, NULL, object.text);
            batch.failure = object.text[0] ? batch.failure : "one that it links was left out";
        }
        clspec_append_text(&json, "]");
    } else {
        clspec_json_bytes(&json, "source", &batch, clspec_text_of(&build->source), build->source.size);
        complete &= clspec_append_files(&json, &batch, build);
    }
    if (build->header_count)
        clspec_append_headers(&json, &batch, build);
    clspec_json_flag(&json, "complete", complete);
    object = clspec_commit_program(&json, &batch);
    if ((known = (clspec_object *)malloc(sizeof *known)) != NULL)
        *known = object;
    clspec_store(&build->observed, known);
    return object;
}

/* Needs the lock. */
static clspec_sourceless *clspec_sourceless_of(clspec_program *program)
{
    if (!program->observed)
        program->observed = calloc(1, sizeof(clspec_sourceless));
    return (clspec_sourceless *)program->observed;
}

static void clspec_describe_sourceless(clspec_sourceless *program, const char *options)
{
    clspec_buffer json = CLSPEC_EMPTY_BUFFER;
    int is_binary = program->binary.text[0] != 0;
    clspec_batch batch;
    clspec_start_batch(&batch, CLSPEC_FOR_RECORDS);
    clspec_json_open(&json, NULL, "{");
    clspec_json_text(&json, "step", is_binary ? "binary" : "unknown");
    clspec_json_text(&json, "reason",
                     is_binary ? "the application loaded it as a binary"
                               : "it came from IL, from binaries, or from a build that clspec did not see");
    clspec_json_text(&json, "options", options ? options : "");
    if (is_binary)
        clspec_json_text(&json, "binary", program->binary.text);
    clspec_json_flag(&json, "complete", is_binary);
    program->description = clspec_commit_program(&json, &batch);
}

/* The build, for the caller to drop, if its source is known; or NULL. */
static clspec_build *clspec_build_with_source(clspec_program *program, cl_device_id device)
{
    clspec_build *build = clspec_build_for(program, device);
    if (!build || !build->is_key_only)
        return build;
    clspec_drop_build(build);
    return NULL;
}

clspec_saved_program clspec_save_program(clspec_program *program, cl_device_id device)
{
    clspec_build *build = clspec_build_with_source(program, device);
    const clspec_object *known = build ? (const clspec_object *)clspec_load(&build->observed) : NULL;
    clspec_saved_program saved = {{""}, 0};
    clspec_sourceless *sourceless;
    saved.has_source = build != NULL;
    if (known) {
        saved.object = *known;
    } else {
        clspec_lock(&clspec_saving_lock);
        if (build) {
            saved.object = clspec_save_build(build);
        } else if ((sourceless = clspec_sourceless_of(program)) != NULL) {
            if (!sourceless->description.text[0])
                clspec_describe_sourceless(sourceless, NULL);
            saved.object = sourceless->description;
        }
        clspec_unlock(&clspec_saving_lock);
    }
    clspec_drop_build(build);
    return saved;
}

/* Ends the hold that clspec_begin_building took. The program may be NULL. */
static void clspec_save_built(clspec_program *program, cl_int status, const char *options)
{
    if (!program)
        return;
    for (size_t i = 0; i < clspec_device_count(program) && status == CL_SUCCESS; i++) {
        clspec_build *build = clspec_build_with_source(program, clspec_device_at(program, i));
        clspec_lock(&clspec_saving_lock);
        if (build)
            clspec_save_build(build);
        else if (program->observed && !i)
            clspec_describe_sourceless(clspec_sourceless_of(program), options);
        clspec_unlock(&clspec_saving_lock);
        clspec_drop_build(build);
    }
    clspec_end_building(program);
}

static cl_int CL_API_CALL clspec_capture_BuildProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                                                      const char *options, clspec_notify notify, void *data)
{
    clspec_program *program = clspec_begin_building(handle);
    cl_int status = clspec_on_BuildProgram(handle, count, devices, options, notify, data);
    clspec_save_built(program, status, options);
    return status;
}

static cl_int CL_API_CALL clspec_capture_CompileProgram(cl_program handle, cl_uint count, const cl_device_id *devices,
                                                        const char *options, cl_uint header_count,
                                                        const cl_program *headers, const char **names,
                                                        clspec_notify notify, void *data)
{
    clspec_program *program = clspec_begin_building(handle);
    cl_int status =
        clspec_on_CompileProgram(handle, count, devices, options, header_count, headers, names, notify, data);
    clspec_save_built(program, status, options);
    return status;
}

static cl_program CL_API_CALL clspec_capture_LinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                                                         const char *options, cl_uint input_count,
                                                         const cl_program *inputs, clspec_notify notify, void *data,
                                                         cl_int *status_ret)
{
    cl_int status = CL_SUCCESS;
    cl_program handle =
        clspec_on_LinkProgram(context, count, devices, options, input_count, inputs, notify, data, &status);
    clspec_save_built(handle ? clspec_begin_building(handle) : NULL, status, options);
    if (status_ret)
        *status_ret = status;
    return handle;
}

static cl_program CL_API_CALL clspec_report_CreateProgramWithBinary(cl_context context, cl_uint count,
                                                                    const cl_device_id *devices, const size_t *lengths,
                                                                    const unsigned char **binaries, cl_int *statuses,
                                                                    cl_int *status)
{
    cl_program handle = clspec_on_CreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    clspec_program *program = handle && clspec_settings()->report.size ? clspec_find_counted_program(handle) : NULL;
    for (cl_uint i = 0; program && i < count; i++) {
        clspec_build *build = clspec_build_with_source(program, devices[i]);
        clspec_report_binary(binaries[i], lengths[i], build != NULL);
        clspec_drop_build(build);
    }
    return handle;
}

void clspec_watch_binaries(clspec_functions *detours)
{
    detours->CreateProgramWithBinary = clspec_report_CreateProgramWithBinary;
}

/* Only a program for one device keeps its binary. */
static cl_program CL_API_CALL clspec_capture_CreateProgramWithBinary(cl_context context, cl_uint count,
                                                                     const cl_device_id *devices, const size_t *lengths,
                                                                     const unsigned char **binaries, cl_int *statuses,
                                                                     cl_int *status)
{
    cl_program handle =
        clspec_report_CreateProgramWithBinary(context, count, devices, lengths, binaries, statuses, status);
    clspec_program *program = handle && count == 1 ? clspec_find_counted_program(handle) : NULL;
    clspec_build *build = program ? clspec_build_with_source(program, devices[0]) : NULL;
    clspec_sourceless *sourceless;
    clspec_object binary;
    clspec_batch batch;
    if (program && !build) {
        clspec_start_batch(&batch, CLSPEC_FOR_FIRST_SAMPLES);
        binary = clspec_stage(&batch, binaries[0], lengths[0]);
        clspec_lock(&clspec_saving_lock);
        if (!clspec_finish_batch(&batch) && (sourceless = clspec_sourceless_of(program)) != NULL)
            sourceless->binary = binary;
        clspec_unlock(&clspec_saving_lock);
    }
    clspec_drop_build(build);
    return handle;
}

void clspec_watch_programs(clspec_functions *detours)
{
    detours->BuildProgram = clspec_capture_BuildProgram;
    detours->CompileProgram = clspec_capture_CompileProgram;
    detours->LinkProgram = clspec_capture_LinkProgram;
    detours->CreateProgramWithBinary = clspec_capture_CreateProgramWithBinary;
}
