#include "launch/assumptions.h"

#include "base/atomic.h"
#include "driver/opencl.h"
#include "launch/arguments.h"
#include "launch/copies.h"
#include "launch/kernels.h"
#include "launch/launch.h"
#include "launch/objects.h"
#include "program/registry.h"
#include "source/copies.h"

#define CLSPEC_MAX_BUFFERS 64
#define CLSPEC_ALIGNMENT 16 /* Memory that a driver allocates has more. */

/* What is known of a kernel's buffers. */
enum { CLSPEC_DISJOINT = 1, CLSPEC_ALIGNED_BUFFERS = 2, CLSPEC_OWN_BUFFERS = 4, CLSPEC_BUFFER_BITS = 3 };

CLSPEC_HOT int clspec_meets_dimension(const clspec_copy *copy, const clspec_launch *launch, cl_uint i)
{
    const clspec_assumptions *assumes = &copy->assumes;
    if (i >= launch->work_dim)
        return (assumes->lowest[i] | copy->remap.group[i]) <= 1;
    return launch->global[i] >= assumes->lowest[i] &&
           (launch->global[i] <= assumes->highest[i] || !assumes->highest[i]) &&
           !(launch->offset && assumes->zero_offset && launch->offset[i]);
}

CLSPEC_HOT int clspec_meets_sizes(const clspec_held_copy *held, const clspec_launch *launch)
{
    const clspec_assumptions *assumes = &held->copy->assumes;
    const clspec_remap *remap = &held->copy->remap;
    if (assumes->null ? launch->key != 0 : held->key && held->key != launch->key)
        return 0;
    if (!launch->is_whole && (clspec_is_remapped(held->copy) ? remap->reads_group : held->key != 0))
        return 0; /* Such a copy has the local size folded, or works it out. */
    return clspec_meets_dimension(held->copy, launch, 0) && clspec_meets_dimension(held->copy, launch, 1) &&
           clspec_meets_dimension(held->copy, launch, 2);
}

CLSPEC_HOT int clspec_has_integer(const clspec_arguments *arguments, const clspec_integer *integer)
{
    const clspec_argument *argument;
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
    } value;
    if (integer->index >= arguments->declared)
        return 0;
    argument = &arguments->at[integer->index];
    if (argument->kind != CLSPEC_VALUE || argument->size != integer->size)
        return 0;
    memcpy(&value, &argument->near_value, sizeof value);
    return integer->value == (integer->size == 4   ? value.word
                              : integer->size == 8 ? argument->near_value.words[0]
                              : integer->size == 2 ? value.half
                                                   : value.byte);
}

/* In doubt, buffers overlap. A pointer's extent is not known, so it is safe only as the sole memory of a kernel. */
static CLSPEC_FAST uintptr_t clspec_examine_buffers(const clspec_arguments *arguments, const char *kinds)
{
    clspec_span spans[CLSPEC_MAX_BUFFERS];
    size_t count = 0, objects = 0;
    uintptr_t starts = 0;
    int in_doubt = 0;
    for (cl_uint i = 0; i < arguments->declared; i++) {
        const clspec_argument *argument = &arguments->at[i];
        int is_handle = argument->kind == CLSPEC_VALUE && argument->size == sizeof(cl_mem);
        cl_mem handle = is_handle ? (cl_mem)argument->near_value.handle : NULL;
        if (!kinds[i] || (kinds[i] != 'v' && clspec_names_gone_object(argument)))
            return 0;
        if (kinds[i] == 'v' || argument->kind == CLSPEC_NO_VALUE || (is_handle && !handle))
            continue;
        objects++;
        if (kinds[i] == 'i' && handle && clspec_is_separate_image(handle))
            continue;
        if (kinds[i] != 'b' || !handle || count == CLSPEC_MAX_BUFFERS || !clspec_find_span(handle, &spans[count])) {
            in_doubt = 1;
            continue;
        }
        for (size_t j = 0; j < count; j++)
            if (spans[j].root == spans[count].root && spans[j].first < spans[count].end &&
                spans[count].first < spans[j].end)
                return 0;
        starts |= spans[count++].first;
    }
    if (kinds[arguments->declared] || (in_doubt && objects != 1))
        return 0;
    return in_doubt || starts % CLSPEC_ALIGNMENT ? CLSPEC_DISJOINT : CLSPEC_DISJOINT | CLSPEC_ALIGNED_BUFFERS;
}

/* The usual case, which needs no query: every object is a different buffer with memory of its own. That is known of
   the arguments that were set when the clock stood at `since`. */
CLSPEC_HOT int clspec_has_own_buffers(const clspec_arguments *arguments, const char *kinds, uint64_t since)
{
    const clspec_argument *at = arguments->at;
    if (!since && strlen(kinds) != arguments->declared)
        return 0;
    for (size_t i = 0; i < arguments->declared; i++) {
        void *handle = at[i].near_value.handle;
        if (at[i].stamp <= since || kinds[i] == 'v' || at[i].kind == CLSPEC_NO_VALUE)
            continue;
        if (kinds[i] != 'b' || at[i].kind != CLSPEC_VALUE || at[i].size != sizeof(cl_mem) ||
            !clspec_has_own_memory((cl_mem)handle))
            return 0;
        for (size_t j = 0; j < arguments->declared; j++)
            if (at[j].near_value.handle == handle && j != i && kinds[j] == 'b')
                return 0;
    }
    return 1;
}

/* The answer holds until an argument that may name an object is set. */
CLSPEC_HOT int clspec_meets_buffers(clspec_kernel *kernel, const clspec_assumptions *assumes)
{
    const clspec_arguments *arguments = &kernel->arguments;
    uintptr_t now = (uintptr_t)arguments->object_clock << CLSPEC_BUFFER_BITS, known = clspec_load(&kernel->disjoint);
    if ((known ^ now) >> CLSPEC_BUFFER_BITS) {
        uintptr_t since = known & CLSPEC_OWN_BUFFERS ? known >> CLSPEC_BUFFER_BITS : 0;
        known = clspec_has_own_buffers(arguments, assumes->disjoint, since)
                    ? now | CLSPEC_OWN_BUFFERS | CLSPEC_ALIGNED_BUFFERS | CLSPEC_DISJOINT
                    : now | clspec_examine_buffers(arguments, assumes->disjoint);
        clspec_store(&kernel->disjoint, known);
    }
    return (known & (assumes->aligned ? CLSPEC_ALIGNED_BUFFERS : CLSPEC_DISJOINT)) != 0;
}

static int clspec_is_on_device(const clspec_held_copy *held, const clspec_launch *launch)
{
    const clspec_program *program = launch->kernel->program;
    cl_device_id device = clspec_device_of(program, launch->queue);
    for (size_t i = 0; i < clspec_device_count(program) && i < 8 * sizeof held->devices; i++)
        if (clspec_device_at(program, i) == device)
            return (int)(held->devices >> i & 1);
    return 0;
}

CLSPEC_FAST int clspec_meets_assumptions(const clspec_held_copy *held, const clspec_launch *launch)
{
    const clspec_assumptions *assumes = &held->copy->assumes;
    if (!clspec_meets_sizes(held, launch))
        return 0;
    for (uint32_t i = 0; i < assumes->integer_count; i++)
        if (!clspec_has_integer(&launch->kernel->arguments, &assumes->integers[i]))
            return 0;
    return (held->devices == CLSPEC_EVERY_DEVICE || clspec_is_on_device(held, launch)) &&
           (!assumes->disjoint || clspec_meets_buffers(launch->kernel, assumes));
}
