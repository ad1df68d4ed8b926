#include "driver/groups.h"

#include "base/sizes.h"
#include "driver/opencl.h"
#include "driver/traits.h"

#define CLSPEC_GOOD_GROUP 128 /* Smaller groups cannot keep a light kernel's device busy. */
#define CLSPEC_GOOD_ROW 16    /* Narrower ones read memory in pieces. */
#define CLSPEC_WARP 32

size_t clspec_range_items(cl_uint work_dim, const size_t *global)
{
    uint64_t items = 1;
    cl_uint i;
    for (i = 0; i < work_dim; i++)
        items *= clspec_least(global[i], CLSPEC_LARGE_RANGE);
    return items < CLSPEC_LARGE_RANGE ? (size_t)items : CLSPEC_LARGE_RANGE;
}

static size_t clspec_largest_divisor(size_t number, size_t most)
{
    size_t divisor = clspec_least(number, most);
    while (number % divisor)
        divisor--;
    return divisor;
}

/* AMD's driver takes the largest divisors that fit, in order. A group that is too narrow counts as small. */
static size_t clspec_amd_group(cl_uint work_dim, const size_t *global)
{
    size_t width = clspec_largest_divisor(global[0], CLSPEC_DEFAULT_CAP), items = width;
    cl_uint i;
    for (i = 1; i < work_dim; i++)
        items *= clspec_largest_divisor(global[i], CLSPEC_DEFAULT_CAP / items);
    return width < CLSPEC_GOOD_ROW && width < global[0] ? clspec_least(items, CLSPEC_GOOD_GROUP - 1) : items;
}

/* NVIDIA's divides only the first dimension, and goes past the default cap if it finds less than a warp below. */
static size_t clspec_nvidia_group(size_t width)
{
    size_t items = clspec_largest_divisor(width, CLSPEC_DEFAULT_CAP);
    return items < CLSPEC_WARP ? clspec_largest_divisor(width, CLSPEC_LARGEST_GROUP) : items;
}

size_t clspec_natural_group(clspec_group_rule rule, cl_uint work_dim, const size_t *global)
{
    if (rule == CLSPEC_UNKNOWN_GROUPS || global[0] % CLSPEC_GOOD_GROUP == 0 ||
        clspec_range_items(work_dim, global) <= CLSPEC_DEFAULT_CAP)
        return CLSPEC_DEFAULT_CAP;
    return rule == CLSPEC_NVIDIA_GROUPS ? clspec_nvidia_group(global[0]) : clspec_amd_group(work_dim, global);
}

int clspec_needs_padding(size_t natural_group)
{
    return natural_group < CLSPEC_GOOD_GROUP || natural_group > CLSPEC_LARGEST_GROUP / 2;
}

void clspec_choose_group(cl_uint work_dim, const size_t *global, const size_t limits[4], size_t group[3])
{
    enum { DEEPEST = 64 }; /* NVIDIA's limit on the third dimension */
    size_t most = clspec_least(limits[3], CLSPEC_DEFAULT_CAP), width = clspec_least(global[0], limits[0]);
    size_t rows = most / clspec_least(width < CLSPEC_GOOD_GROUP ? width : CLSPEC_WARP, most);
    group[1] = work_dim > 1 ? clspec_least(clspec_least(global[1], limits[1]), rows) : 1;
    group[2] =
        work_dim > 2 ? clspec_least(clspec_least(global[2], limits[2]), clspec_least(rows / group[1], DEEPEST)) : 1;
    group[0] = clspec_least(width, most / (group[1] * group[2]));
}
