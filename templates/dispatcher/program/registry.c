#include "program/registry.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/map.h"
#include "base/system.h"
#include "compile/builds.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/traits.h"
#include "driver/watch.h"
#include "program/catalogue.h"
#include "source/members.h"
#include "variant/variants.h"

static clspec_mutex clspec_registry_lock = CLSPEC_UNLOCKED;
static clspec_map clspec_programs;

static clspec_program *clspec_find_program(cl_program handle)
{
    return (clspec_program *)clspec_map_find(&clspec_programs, handle);
}

clspec_program *clspec_find_counted_program(cl_program handle)
{
    clspec_program *program;
    clspec_lock(&clspec_registry_lock);
    program = clspec_find_program(handle);
    if (program && !program->is_counted)
        program = NULL;
    clspec_unlock(&clspec_registry_lock);
    return program;
}

CLSPEC_HOT size_t clspec_device_count(const clspec_program *program)
{
    return CLSPEC_COUNT(program->devices, cl_device_id);
}

cl_device_id clspec_device_at(const clspec_program *program, size_t index)
{
    return CLSPEC_ITEMS(program->devices, cl_device_id)[index];
}

cl_device_id clspec_device_of(const clspec_program *program, cl_command_queue queue)
{
    cl_device_id own, parent;
    if (!CLSPEC_ASK(own, GetCommandQueueInfo, queue, CL_QUEUE_DEVICE))
        return NULL;
    for (cl_device_id device = own; device;
         device = CLSPEC_ASK(parent, GetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE) ? parent : NULL)
        for (size_t i = 0; i < clspec_device_count(program); i++)
            if (clspec_device_at(program, i) == device)
                return device;
    return own;
}

/* These three need the lock, or a record that no other thread has. */

static void clspec_forget_catalogue(clspec_program *program)
{
    clspec_drop_catalogue(program->catalogue);
    program->catalogue = NULL;
}

static void clspec_unlink_build(clspec_device_build **link)
{
    clspec_device_build *entry = *link;
    *link = entry->next;
    clspec_drop_build(entry->build);
    free(entry);
}

static void clspec_forget_builds(clspec_program *program)
{
    while (program->builds)
        clspec_unlink_build(&program->builds);
    clspec_forget_catalogue(program);
}

clspec_catalogue *clspec_hold_catalogue(clspec_program *program, int to_use)
{
    clspec_catalogue *catalogue;
    clspec_lock(&clspec_registry_lock);
    if (!program->catalogue) {
        clspec_unlock(&clspec_registry_lock);
        catalogue = clspec_read_catalogue(program->handle);
        clspec_lock(&clspec_registry_lock);
        clspec_forget_catalogue(program);
        program->catalogue = catalogue;
    }
    catalogue = program->catalogue;
    if (catalogue && catalogue->visible_count < catalogue->count && !(to_use && program->built_elsewhere))
        clspec_add(&catalogue->holders, 1);
    else
        catalogue = NULL;
    clspec_unlock(&clspec_registry_lock);
    return catalogue;
}

void clspec_note_build(clspec_program *program, clspec_build *build, cl_uint count, const cl_device_id *devices)
{
    clspec_lock(&clspec_registry_lock);
    clspec_forget_catalogue(program);
    for (cl_uint i = 0; i < (devices ? count : 1); i++) {
        clspec_device_build *entry = (clspec_device_build *)calloc(1, sizeof *entry);
        if (!entry) {
            clspec_forget_builds(program);
            break;
        }
        entry->next = program->builds;
        entry->device = devices ? devices[i] : NULL;
        entry->build = clspec_hold_build(build);
        program->builds = entry;
    }
    clspec_unlock(&clspec_registry_lock);
}

static int clspec_is_superseded(const clspec_program *program, const clspec_device_build *entry)
{
    const clspec_device_build *newer = program->builds;
    while (newer != entry && newer->device && newer->device != entry->device)
        newer = newer->next;
    return newer != entry;
}

void clspec_settle_build(clspec_program *program, const clspec_build *build, int accepted)
{
    clspec_device_build **link = &program->builds;
    clspec_lock(&clspec_registry_lock);
    clspec_forget_catalogue(program);
    program->built_elsewhere &= !accepted;
    while (*link)
        if (accepted ? clspec_is_superseded(program, *link) : (*link)->build == build)
            clspec_unlink_build(link);
        else
            link = &(*link)->next;
    clspec_unlock(&clspec_registry_lock);
}

clspec_build *clspec_build_for(clspec_program *program, cl_device_id device)
{
    const clspec_device_build *entry;
    clspec_build *build;
    if (clspec_device_count(program) == 1)
        device = clspec_device_at(program, 0);
    clspec_lock(&clspec_registry_lock);
    for (entry = program->builds; entry && device && entry->device && entry->device != device;)
        entry = entry->next;
    build = entry && (device || !entry->device) ? clspec_hold_build(entry->build) : NULL;
    clspec_unlock(&clspec_registry_lock);
    return build;
}

void clspec_notice_build(cl_program handle)
{
    clspec_program *program;
    clspec_lock(&clspec_registry_lock);
    program = clspec_find_program(handle);
    if (program && !program->builders) {
        program->built_elsewhere = program->source.size != 0;
        clspec_forget_builds(program);
        clspec_add(&program->generation, 1);
    }
    clspec_unlock(&clspec_registry_lock);
}

static void clspec_free_program(clspec_program *program)
{
    clspec_close_variants(&program->variants);
    clspec_forget_builds(program);
    free(program->devices.data);
    free(program->names.data);
    free(program->source.data);
    free(program->observed);
    free(program);
}

/* Adds 1 or -1 to one of the record's counts. It leaves the map before the driver can reuse its address. */
static void clspec_count(clspec_program *program, size_t *count, int change)
{
    int unused;
    clspec_lock(&clspec_registry_lock);
    if (change > 0 || *count)
        *count += (size_t)change;
    unused = !program->references && !program->kernels;
    if (unused && clspec_find_program(program->handle) == program)
        clspec_map_erase(&clspec_programs, program->handle);
    unused = unused && !program->builders;
    clspec_unlock(&clspec_registry_lock);
    if (unused)
        clspec_free_program(program);
}

void clspec_count_reference(clspec_program *program, int change)
{
    clspec_count(program, &program->references, change);
}

clspec_program *clspec_begin_building(cl_program handle)
{
    clspec_program *program;
    clspec_lock(&clspec_registry_lock);
    if ((program = clspec_find_program(handle)) != NULL)
        program->builders++;
    clspec_unlock(&clspec_registry_lock);
    return program;
}

void clspec_end_building(clspec_program *program)
{
    clspec_count(program, &program->builders, -1);
}

static int clspec_list_device_names(clspec_program *program)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    for (size_t i = 0; i < clspec_device_count(program); i++) {
        int is_known = CLSPEC_FETCH(&name, GetDeviceInfo, clspec_device_at(program, i), CL_DEVICE_NAME);
        clspec_list_text(&program->names, is_known ? name.data : "");
    }
    free(name.data);
    return !program->names.failed;
}

static clspec_program *clspec_new_program(cl_program handle)
{
    clspec_program *program = (clspec_program *)calloc(1, sizeof *program);
    if (!program)
        return NULL;
    program->handle = handle;
    clspec_open_variants(&program->variants);
    if (!CLSPEC_ASK(program->context, GetProgramInfo, handle, CL_PROGRAM_CONTEXT) ||
        !CLSPEC_FETCH(&program->devices, GetContextInfo, program->context, CL_CONTEXT_DEVICES) ||
        !clspec_device_count(program) || !clspec_list_device_names(program)) {
        clspec_free_program(program);
        return NULL;
    }
    clspec_read_traits(clspec_device_at(program, 0), &program->traits);
    program->visibility = clspec_watch_program(handle, clspec_device_at(program, 0));
    return program;
}

/* A record at a new handle's address is of a program whose release was never seen. */
static void clspec_forget_program(cl_program handle)
{
    clspec_program *stale;
    clspec_lock(&clspec_registry_lock);
    if ((stale = clspec_find_program(handle)) != NULL) {
        clspec_map_erase(&clspec_programs, handle);
        stale->references = 1;
    }
    clspec_unlock(&clspec_registry_lock);
    if (stale)
        clspec_count_reference(stale, -1);
}

clspec_program *clspec_register_program(cl_program handle, clspec_buffer *source, const clspec_member *splicer)
{
    clspec_program *program;
    int registered;
    if (!handle)
        return NULL;
    clspec_forget_program(handle);
    if ((program = clspec_new_program(handle)) == NULL)
        return NULL;
    if (source) {
        program->source = *source;
        memset(source, 0, sizeof *source);
    }
    program->splicer = splicer;
    program->is_counted = 1;
    program->references = 1;
    clspec_lock(&clspec_registry_lock);
    registered = clspec_map_put(&clspec_programs, handle, program);
    clspec_unlock(&clspec_registry_lock);
    if (registered)
        return program;
    clspec_free_program(program);
    return NULL;
}

clspec_program *clspec_count_kernel(cl_program handle)
{
    clspec_program *program, *fresh = NULL;
    for (;;) {
        clspec_lock(&clspec_registry_lock);
        program = clspec_find_program(handle);
        if (!program && fresh && clspec_map_put(&clspec_programs, handle, fresh))
            program = fresh;
        if (program)
            program->kernels++;
        clspec_unlock(&clspec_registry_lock);
        if (program || fresh || (fresh = clspec_new_program(handle)) == NULL)
            break;
    }
    if (fresh && fresh != program)
        clspec_free_program(fresh);
    return program;
}

void clspec_uncount_kernel(clspec_program *program)
{
    clspec_count(program, &program->kernels, -1);
}

int clspec_has_kernels(clspec_program *program)
{
    int any;
    clspec_lock(&clspec_registry_lock);
    any = program->kernels != 0;
    clspec_unlock(&clspec_registry_lock);
    return any;
}
