#include "program/order.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/system.h"
#include "compile/builds.h"
#include "compile/rebuild.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "program/catalogue.h"
#include "program/registry.h"
#include "variant/cache.h"

static clspec_mutex clspec_order_lock = CLSPEC_UNLOCKED;

static int clspec_build_for_names(const clspec_build *build, cl_context context, cl_device_id device,
                                  clspec_buffer *names)
{
    clspec_rebuild rebuild = {context, 1, &device, "", "", 0, 0, CLSPEC_EMPTY_BUFFER, 1};
    cl_program plain = build->is_key_only ? NULL : clspec_build_again(build, &rebuild);
    int found = plain && CLSPEC_FETCH(names, GetProgramInfo, plain, CL_PROGRAM_KERNEL_NAMES);
    if (plain)
        clspec_next()->ReleaseProgram(plain);
    free(rebuild.log.data);
    return found;
}

/* Whether the list holds the catalogue's originals, in any order. */
static int clspec_lists_originals(const clspec_catalogue *catalogue, const char *names)
{
    if (strlen(names) != catalogue->visible.size)
        return 0;
    while (*names) {
        size_t length = strcspn(names, ";"), index = clspec_first_name(catalogue, names, length);
        if (index == catalogue->count || strlen(catalogue->sorted[index]) != length ||
            memcmp(catalogue->sorted[index], names, length) != 0)
            return 0;
        names += length + (names[length] != 0);
    }
    return 1;
}

static int clspec_find_order(clspec_program *program, const clspec_catalogue *catalogue, clspec_buffer *names)
{
    cl_device_id device = NULL;
    clspec_build *build = NULL;
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    const unsigned char *cached;
    unsigned char key[32];
    int found;
    for (size_t i = 0; !build && i < clspec_device_count(program); i++)
        build = clspec_build_for(program, device = clspec_device_at(program, i));
    if (!build)
        return 0;
    clspec_cache_key(build->key, device, key);
    if ((cached = clspec_read_cached(key, &entry)) != NULL)
        clspec_append_text(names, (const char *)cached);
    found = cached && clspec_lists_originals(catalogue, clspec_text_of(names));
    if (!found && clspec_build_for_names(build, program->context, device, names) &&
        (found = clspec_lists_originals(catalogue, names->data)) != 0)
        clspec_write_cached(key, names->data, names->size);
    clspec_drop_build(build);
    free(entry.data);
    return found;
}

const char *clspec_ordered_names(clspec_program *program, clspec_catalogue *catalogue)
{
    clspec_buffer names = CLSPEC_EMPTY_BUFFER;
    if (program->traits.keeps_kernel_order || catalogue->visible_count < 2)
        return catalogue->visible.data;
    if (!clspec_load(&catalogue->ordered)) {
        if (!clspec_find_order(program, catalogue, &names)) {
            clspec_free_buffer(&names);
            clspec_append_text(&names, catalogue->visible.data);
        }
        clspec_lock(&clspec_order_lock);
        if (!clspec_load(&catalogue->ordered))
            clspec_store(&catalogue->ordered, names.data), names.data = NULL;
        clspec_unlock(&clspec_order_lock);
        free(names.data);
    }
    return clspec_load(&catalogue->ordered) ? (const char *)clspec_load(&catalogue->ordered) : catalogue->visible.data;
}
