#include "launch/overruns.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/sizes.h"
#include "compile/builds.h"
#include "launch/arguments.h"
#include "launch/launch.h"
#include "program/registry.h"
#include "source/formula.h"

#define CLSPEC_LARGEST_JUDGED_GROUP 65536

typedef struct {
    const clspec_arguments *arguments;
    const clspec_launch *launch;
} clspec_launch_values;

static void clspec_gather_accesses(const clspec_build *build, uint32_t name, clspec_buffer *accesses)
{
    const uint32_t *words = CLSPEC_ITEMS(build->overrun_limits, uint32_t);
    size_t count = build->overrun_limits.failed ? 0 : CLSPEC_COUNT(build->overrun_limits, uint32_t);
    for (size_t at = 0; at < count; at += 2 + (size_t)words[at + 1])
        if (words[at] == name)
            clspec_append(accesses, words + at + 2, words[at + 1] * sizeof *words);
    for (cl_uint i = 0; i < build->part_count; i++)
        clspec_gather_accesses(build->parts[i], name, accesses);
}

/* The build that all of the program's devices share, with a holder added; or NULL. */
static clspec_build *clspec_common_build(clspec_program *program)
{
    clspec_build *common = NULL;
    int differs = 0;
    for (size_t i = 0; i < clspec_device_count(program); i++) {
        clspec_build *build = clspec_build_for(program, clspec_device_at(program, i));
        differs |= common && build && memcmp(common->key, build->key, sizeof build->key) != 0;
        if (common)
            clspec_drop_build(build);
        else
            common = build;
    }
    if (differs)
        clspec_drop_build(common);
    return differs ? NULL : common;
}

static void clspec_list_sized_arguments(clspec_overrun_limit *limit)
{
    for (size_t i = 0; i < CLSPEC_COUNT(limit->accesses, uint32_t); i++) {
        uint32_t word = CLSPEC_ITEMS(limit->accesses, uint32_t)[i], number = CLSPEC_TERM_OPERAND(word);
        int is_new = word & CLSPEC_TERM_CODED && CLSPEC_TERM_CODE(word) == CLSPEC_TERM_BYTES;
        for (size_t j = 0; is_new && j < CLSPEC_COUNT(limit->sized, uint32_t); j++)
            is_new = CLSPEC_ITEMS(limit->sized, uint32_t)[j] != number;
        if (is_new)
            clspec_append(&limit->sized, &number, sizeof number);
    }
}

clspec_overrun_limit *clspec_open_overrun_limit(clspec_program *program, const char *kernel)
{
    clspec_buffer accesses = CLSPEC_EMPTY_BUFFER;
    clspec_build *build = clspec_common_build(program);
    clspec_overrun_limit *limit = NULL;
    if (build)
        clspec_gather_accesses(build, clspec_crc(0, kernel, strlen(kernel)), &accesses);
    clspec_drop_build(build);
    if (!accesses.size || accesses.failed || (limit = (clspec_overrun_limit *)calloc(1, sizeof *limit)) == NULL) {
        free(accesses.data);
        return NULL;
    }
    limit->accesses = accesses;
    clspec_list_sized_arguments(limit);
    return limit;
}

void clspec_close_overrun_limit(clspec_overrun_limit *limit)
{
    if (!limit)
        return;
    free(limit->accesses.data);
    free(limit->sized.data);
    free(limit);
}

/* An integer that may be negative has no value here. */
static int64_t clspec_integer_of(const clspec_argument *argument)
{
    uint64_t value = 0;
    if (argument->kind != CLSPEC_VALUE || !argument->size || argument->size > sizeof value)
        return -1;
    memcpy(&value, &argument->near_value, argument->size); /* Hosts are little-endian. */
    return value >> (8 * argument->size - 1) ? -1 : (int64_t)value;
}

static int64_t clspec_read_leaf(const void *context, uint32_t word)
{
    const clspec_launch_values *values = (const clspec_launch_values *)context;
    const clspec_launch *launch = values->launch;
    uint32_t code = CLSPEC_TERM_CODE(word), number = CLSPEC_TERM_OPERAND(word);
    const clspec_argument *argument;
    if (code == CLSPEC_TERM_GLOBAL)
        return !launch ? -1 : number < launch->work_dim ? (int64_t)launch->global[number] : 1;
    if (code == CLSPEC_TERM_OFFSET)
        return launch && launch->offset && number < launch->work_dim ? (int64_t)launch->offset[number] : 0;
    if (!values->arguments || number >= values->arguments->declared || !values->arguments->at[number].stamp)
        return -1;
    argument = &values->arguments->at[number];
    if (code == CLSPEC_TERM_ARGUMENT)
        return clspec_integer_of(argument);
    return argument->kind == CLSPEC_NO_VALUE ? (int64_t)argument->size : -1;
}

CLSPEC_HOT uintptr_t clspec_mixed(uintptr_t hash, uint64_t number)
{
    return clspec_scatter((hash ^ hash >> 15) + number) | 1;
}

CLSPEC_HOT clspec_atomic *clspec_verdict_slot(clspec_overrun_limit *limit, uintptr_t hash)
{
    return &limit->fitting[hash >> (8 * sizeof hash - CLSPEC_VERDICT_BITS)];
}

/* `shape` is the hash of the local size and of the __local arguments' sizes. */
CLSPEC_COLD uint32_t clspec_judge_launch(clspec_overrun_limit *limit, clspec_key key, uintptr_t shape,
                                         const clspec_launch_values *values)
{
    const uint32_t *first = CLSPEC_ITEMS(limit->accesses, uint32_t);
    const uint32_t *end = first + CLSPEC_COUNT(limit->accesses, uint32_t);
    uintptr_t whole = shape, fitting = shape;
    uint32_t size[3];
    for (uint32_t i = 0; i < 3; i++) {
        size[i] = (uint32_t)clspec_extent(key, (int)i);
        if (values->launch && i < values->launch->work_dim && values->launch->global[i] < size[i])
            return 0; /* Not even the first group is whole. */
    }
    for (const uint32_t *at = first; at < end; at++)
        if (*at & CLSPEC_TERM_CODED && CLSPEC_TERM_CODE(*at) >= CLSPEC_TERM_GLOBAL &&
            CLSPEC_TERM_CODE(*at) <= CLSPEC_TERM_ARGUMENT)
            whole = clspec_mixed(whole, (uint64_t)clspec_read_leaf(values, *at));
    if (clspec_load(clspec_verdict_slot(limit, whole)) == whole || clspec_items(key) > CLSPEC_LARGEST_JUDGED_GROUP)
        return 0;
    for (const uint32_t *access = first; access < end; access = clspec_after_access(access)) {
        clspec_verdict verdict = clspec_judge_access(access, size, clspec_read_leaf, values);
        if (verdict == CLSPEC_OVERRUNS)
            return access[0];
        fitting = verdict == CLSPEC_FITS ? fitting : whole;
    }
    clspec_store(clspec_verdict_slot(limit, fitting), fitting);
    return 0;
}

CLSPEC_HOT uint32_t clspec_overrun_line(clspec_overrun_limit *limit, clspec_key key, const clspec_arguments *arguments,
                                        const clspec_launch *launch)
{
    clspec_launch_values values;
    uintptr_t shape;
    if (!limit || !key)
        return 0;
    shape = clspec_mixed(0, key);
    for (size_t i = 0; i < CLSPEC_COUNT(limit->sized, uint32_t); i++) {
        uint32_t number = CLSPEC_ITEMS(limit->sized, uint32_t)[i];
        int is_set = arguments && number < arguments->declared && arguments->at[number].stamp;
        shape = clspec_mixed(shape, is_set ? arguments->at[number].size : 0);
    }
    if (clspec_load(clspec_verdict_slot(limit, shape)) == shape)
        return 0;
    values.arguments = arguments;
    values.launch = launch;
    return clspec_judge_launch(limit, key, shape, &values);
}
