#include "compile/builds.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/system.h"
#include "compile/variables.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "source/identity.h"
#include "source/includes.h"
#include "source/members.h"
#include "source/options.h"
#include "source/splice.h"
#include "source/switches.h"

clspec_build *clspec_hold_build(clspec_build *build)
{
    if (build)
        clspec_add(&build->holders, 1);
    return build;
}

void clspec_drop_build(clspec_build *build)
{
    if (!build || clspec_add(&build->holders, -1))
        return;
    for (cl_uint i = 0; i < build->part_count; i++)
        clspec_drop_build(build->parts[i]);
    free((void *)build->parts);
    free((void *)build->observed);
    free(build->source.data);
    free(build->options.data);
    free(build->driver_options.data);
    free(build->directory.data);
    free(build->switches.data);
    free(build->overrun_limits.data);
    free(build->headers.data);
    free(build);
}

clspec_build *clspec_new_build(clspec_build_kind kind, const char *options, const clspec_traits *traits)
{
    clspec_build *build = (clspec_build *)calloc(1, sizeof *build);
    if (!build)
        return NULL;
    build->holders = 1;
    build->kind = kind;
    build->traits = *traits;
    clspec_append_text(&build->options, options ? options : "");
    clspec_append_driver_options(traits, &build->driver_options);
    clspec_current_directory(&build->directory);
    return build;
}

clspec_unit clspec_unit_of(const clspec_build *build)
{
    clspec_unit unit;
    unit.source = clspec_text_of(&build->source);
    unit.length = build->source.size;
    unit.options = build->options.data;
    unit.headers = build->headers.data;
    unit.header_count = build->header_count;
    unit.directory = build->directory.data;
    unit.driver_options = build->driver_options.data;
    unit.skips_working_directory = build->traits.skips_working_directory;
    unit.skips_system_directories = build->traits.skips_system_directories;
    return unit;
}

static void clspec_ask_member(clspec_build *build, const clspec_member *member, const clspec_inputs *all)
{
    clspec_buffer options = CLSPEC_EMPTY_BUFFER, switches = CLSPEC_EMPTY_BUFFER;
    clspec_append_text(&options, clspec_text_of(&build->options));
    clspec_append_text(&options, clspec_text_of(&build->driver_options));
    if (member->definition_count)
        member->choose_switches(all, clspec_text_of(&options), build->identity, &switches);
    clspec_append_text(&build->switches,
                       options.failed || switches.failed ? CLSPEC_SWITCH_OFF : clspec_text_of(&switches));
    member->discard(&switches);
    free(options.data);
}

static void clspec_take_overrun_limits(clspec_build *build, const clspec_member *member, const clspec_inputs *all)
{
    clspec_buffer limits = CLSPEC_EMPTY_BUFFER;
    member->find_overrun_limits(all, &limits);
    if (limits.size && !limits.failed)
        clspec_append(&build->overrun_limits, limits.data, limits.size);
    member->discard(&limits);
}

void clspec_examine_build(clspec_build *build)
{
    clspec_unit unit = clspec_unit_of(build);
    const clspec_member *member;
    const clspec_input *input;
    clspec_inputs all;
    clspec_read_inputs(&all, &unit);
    memcpy(build->digest, all.digest, sizeof all.digest);
    build->complete = all.complete;
    clspec_identify(&all, clspec_text_of(&build->options), clspec_text_of(&build->driver_options), build->identity);
    build->may_hold_copies = build->splicer || clspec_holds_copies(unit.source, unit.length) ||
                             (!all.complete && clspec_joint_config().has_table);
    build->has_own_range = clspec_inputs_mention(&all, "amdgpu_flat_work_group_size");
    for (size_t i = 0; (input = clspec_input_at(&all, i)) != NULL; i++) {
        build->may_hold_copies |= i > 1 && clspec_holds_copies(input->text.source, input->text.length);
        build->declares_variables |= clspec_declares_variable(&input->text);
    }
    CLSPEC_EACH_MEMBER(member) { /* Source that came with its copies may be from any member's output. */
        if (build->splicer ? member == build->splicer : build->may_hold_copies)
            clspec_ask_member(build, member, &all);
        clspec_take_overrun_limits(build, member, &all);
    }
    clspec_free_inputs(&all);
}

clspec_build *clspec_finish_build(clspec_build *build)
{
    clspec_hash hash;
    if (build->source.failed || build->options.failed || build->driver_options.failed || build->directory.failed ||
        build->switches.failed || build->headers.failed) {
        clspec_drop_build(build);
        return NULL;
    }
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, &build->kind, sizeof build->kind);
    clspec_hash_field(&hash, build->digest, 32);
    clspec_hash_text(&hash, clspec_text_of(&build->options));
    clspec_hash_text(&hash, clspec_text_of(&build->driver_options));
    clspec_hash_text(&hash, clspec_text_of(&build->switches));
    for (cl_uint i = 0; i < build->part_count; i++) {
        const clspec_build *part = build->parts[i];
        clspec_hash_field(&hash, part->key, 32);
        build->may_hold_copies |= part->may_hold_copies;
        build->declares_variables |= part->declares_variables;
        build->has_own_range |= part->has_own_range;
    }
    clspec_hash_finish(&hash, build->key);
    return build;
}

int clspec_any_options(const clspec_build *build, int (*test)(const char *options))
{
    for (cl_uint i = 0; i < build->part_count; i++)
        if (clspec_any_options(build->parts[i], test))
            return 1;
    return test(build->options.data) || test(build->driver_options.data);
}

clspec_group_rule clspec_padding_rule(const clspec_build *build, const clspec_traits *traits)
{
    return traits->group_rule == CLSPEC_AMD_GROUPS && build && clspec_any_options(build, clspec_asks_for_partial_groups)
               ? CLSPEC_UNKNOWN_GROUPS
               : traits->group_rule;
}

int clspec_has_variables(clspec_build *build, cl_program handle, cl_device_id device)
{
    clspec_buffer binary = CLSPEC_EMPTY_BUFFER;
    size_t size = 0;
    int found;
    if (clspec_load(&build->variables))
        return clspec_load(&build->variables) == 2;
    found =
        (clspec_any_options(build, clspec_is_modern) || build->traits.defaults_to_modern) &&
        (build->declares_variables ||
         (CLSPEC_ASK(size, GetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) && size));
    if (found && build->traits.vendor == CLSPEC_AMD && clspec_fetch_binary(handle, device, &binary))
        found = !clspec_lacks_writable_objects(&binary);
    free(binary.data);
    clspec_store(&build->variables, 1 + found);
    return found;
}
