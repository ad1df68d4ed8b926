#include "compile/rebuild.h"

#include "base/buffer.h"
#include "base/system.h"
#include "compile/builds.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "source/includes.h"
#include "source/splice.h"
#include "source/text.h"

cl_program clspec_program_from(cl_context context, const clspec_buffer *source)
{
    const char *text = source->data;
    return source->failed ? NULL : clspec_next()->CreateProgramWithSource(context, 1, &text, &source->size, NULL);
}

static cl_program clspec_rebuild_source(const clspec_build *build, const clspec_rebuild *rebuild)
{
    clspec_buffer spliced = CLSPEC_EMPTY_BUFFER, whole = CLSPEC_EMPTY_BUFFER;
    const clspec_buffer *source = &build->source;
    cl_program program;
    size_t mark;
    if (rebuild->with_copies && build->splicer && build->splicer->splice(source->data, source->size, &spliced))
        source = &spliced;
    mark = clspec_byte_order_mark(source->data, source->size);
    clspec_append_text(&whole, rebuild->prefix);
    clspec_append(&whole, source->data + mark, source->size - mark);
    program = clspec_program_from(rebuild->context, &whole);
    if (build->splicer)
        build->splicer->discard(&spliced);
    free(whole.data);
    return program;
}

static void clspec_release_programs(cl_program *programs, cl_uint count)
{
    while (count--)
        clspec_next()->ReleaseProgram(programs[count]);
    free((void *)programs);
}

cl_int clspec_run_compiler(const clspec_build *build, const clspec_rebuild *rebuild, cl_program program,
                           const char *options)
{
    cl_uint count = build->header_count, made;
    cl_program *headers;
    const char **names, *at = build->headers.data;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    if (build->kind == CLSPEC_BUILD)
        return clspec_next()->BuildProgram(program, rebuild->device_count, rebuild->devices, options, NULL, NULL);
    headers = (cl_program *)calloc(count + 1, sizeof(cl_program));
    names = (const char **)calloc(count + 1, sizeof *names);
    for (made = 0; headers && names && made < count; made++, at = clspec_after_text(at)) {
        const char *text;
        names[made] = at;
        at = clspec_after_text(at);
        text = *at ? at : "\n";
        if ((headers[made] = clspec_next()->CreateProgramWithSource(rebuild->context, 1, &text, NULL, NULL)) == NULL)
            break;
    }
    if (made == count)
        status = clspec_next()->CompileProgram(program, rebuild->device_count, rebuild->devices, options, count,
                                               count ? headers : NULL, count ? names : NULL, NULL, NULL);
    clspec_release_programs(headers, made);
    free((void *)names);
    return status;
}

/* Keeps a program that was made; of any other, only the log. */
static cl_program clspec_rebuild_outcome(clspec_rebuild *rebuild, cl_program program, cl_int status)
{
    if (!program || (status == CL_SUCCESS && !rebuild->stale))
        return program;
    if (!rebuild->device_count ||
        !CLSPEC_FETCH(&rebuild->log, GetProgramBuildInfo, program, rebuild->devices[0], CL_PROGRAM_BUILD_LOG))
        clspec_free_buffer(&rebuild->log);
    clspec_next()->ReleaseProgram(program);
    return NULL;
}

/* Whether a compiler that works in `directory` reads what the build's did. With `relocated`, it is to work in
   `current` instead, and the options for that are appended. */
static int clspec_reads_the_same(const clspec_build *build, const char *directory, const char *current,
                                 clspec_buffer *relocated)
{
    clspec_buffer driver_options = CLSPEC_EMPTY_BUFFER;
    clspec_unit unit = clspec_unit_of(build);
    clspec_inputs all;
    int same;
    unit.directory = directory;
    clspec_append_driver_options(&build->traits, &driver_options);
    clspec_read_inputs(&all, &unit);
    same = all.complete && !memcmp(all.digest, build->digest, 32) && !driver_options.failed &&
           !strcmp(driver_options.data, build->driver_options.data) &&
           (!relocated || clspec_relocate_options(&all, current, relocated));
    clspec_free_inputs(&all);
    free(driver_options.data);
    return same;
}

/* Appends options under which the compiler now reads what it read for the build. Returns 0 if there are none. */
static int clspec_append_current_options(const clspec_build *build, clspec_buffer *options)
{
    clspec_buffer current = CLSPEC_EMPTY_BUFFER;
    int found = 0;
    clspec_current_directory(&current);
    if (!current.failed && (found = clspec_reads_the_same(build, current.data, NULL, NULL)) != 0)
        clspec_append_text(options, build->options.data);
    else if (!current.failed && strcmp(current.data, build->directory.data) != 0)
        found = clspec_reads_the_same(build, build->directory.data, current.data, options);
    free(current.data);
    return found && !options->failed;
}

static cl_program clspec_translate_again(const clspec_build *build, clspec_rebuild *rebuild)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER, after = CLSPEC_EMPTY_BUFFER;
    cl_program program = NULL;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    size_t own;
    if (!clspec_append_current_options(build, &options)) {
        rebuild->stale |= !rebuild->may_differ;
        clspec_free_buffer(&options);
        clspec_append_text(&options, build->options.data);
    }
    own = options.size;
    clspec_append_text(&options, rebuild->with_copies ? clspec_text_of(&build->switches) : CLSPEC_SWITCH_OFF);
    clspec_append_text(&options, rebuild->options);
    if (!rebuild->stale && !options.failed && (program = clspec_rebuild_source(build, rebuild)) != NULL) {
        status = clspec_run_compiler(build, rebuild, program, options.data);
        /* A file may have been edited, or the directory changed, while the compiler ran. */
        rebuild->stale |= !rebuild->may_differ && (!clspec_append_current_options(build, &after) || after.size != own ||
                                                   memcmp(after.data, options.data, own) != 0);
    }
    free(options.data);
    free(after.data);
    return clspec_rebuild_outcome(rebuild, program, status);
}

cl_program clspec_build_again(const clspec_build *build, clspec_rebuild *rebuild)
{
    cl_program *parts, program = NULL;
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_uint made = 0;
    if (build->kind != CLSPEC_LINK)
        return clspec_translate_again(build, rebuild);
    parts = (cl_program *)calloc(build->part_count, sizeof(cl_program));
    while (parts && made < build->part_count && (parts[made] = clspec_build_again(build->parts[made], rebuild)) != NULL)
        made++;
    if (made == build->part_count)
        program = clspec_next()->LinkProgram(rebuild->context, rebuild->device_count, rebuild->devices,
                                             build->options.data, made, parts, NULL, NULL, &status);
    clspec_release_programs(parts, made);
    return clspec_rebuild_outcome(rebuild, program, status);
}
