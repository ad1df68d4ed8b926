/* For a launch with no local size: the group that its driver would choose, and a better one. */

#define CLSPEC_GOOD_GROUP 128 /* Smaller groups cannot keep a light kernel's device busy. */
#define CLSPEC_GOOD_ROW 16    /* Narrower ones read memory in pieces. */
#define CLSPEC_WARP 32
#define CLSPEC_LARGEST_GROUP 1024
#define CLSPEC_LARGE_RANGE 65536

static size_t clspec_least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* How many items the range has, up to CLSPEC_LARGE_RANGE. */
static size_t clspec_range_items(cl_uint work_dim, const size_t *global)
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

/* The items in the driver's own group. Other drivers count as AMD's, and a range that one group covers as a
   full group. */
static size_t clspec_natural_group(cl_uint vendor, cl_uint work_dim, const size_t *global)
{
    if (global[0] % CLSPEC_GOOD_GROUP == 0 || clspec_range_items(work_dim, global) <= CLSPEC_DEFAULT_CAP)
        return CLSPEC_DEFAULT_CAP;
    return vendor == CLSPEC_NVIDIA ? clspec_nvidia_group(global[0]) : clspec_amd_group(work_dim, global);
}

/* The largest groups are no faster than padded ones, and a kernel with many registers gets a tiny group in their
   place. No query tells which kernel will. */
static int clspec_needs_padding(size_t natural_group)
{
    return natural_group < CLSPEC_GOOD_GROUP || natural_group > CLSPEC_LARGEST_GROUP / 2;
}

/* Searching for divisors costs more than a launch may, so the last answer is kept beside its range's hash. */
static size_t clspec_remembered_group(clspec_kernel *kernel, const clspec_launch *launch)
{
    const uintptr_t mask = 2 * CLSPEC_LARGEST_GROUP - 1;
    uintptr_t shape = 0, last = clspec_load(&kernel->last_shape);
    cl_uint i;
    for (i = 0; i < launch->work_dim; i++)
        shape = clspec_scatter((uint64_t)launch->global[i] + (shape >> 7) + 1) & ~mask;
    if (!last || (last & ~mask) != shape) {
        last = shape | clspec_natural_group(kernel->program->vendor, launch->work_dim, launch->global);
        clspec_store(&kernel->last_shape, last);
    }
    return last & mask;
}

/* A group of up to `limit` items for a range that is not empty. It takes short rows whole, so that they need no
   padding, and a warp of long ones; then the other dimensions; then more of the row. */
static void clspec_choose_local(const clspec_launch *launch, size_t limit, size_t local[3])
{
    enum { DEEPEST = 64 }; /* NVIDIA's limit on the third dimension */
    size_t most = clspec_least(limit, CLSPEC_DEFAULT_CAP), width = launch->global[0];
    size_t rows = most / clspec_least(width < CLSPEC_GOOD_GROUP ? width : CLSPEC_WARP, most);
    local[1] = launch->work_dim > 1 ? clspec_least(launch->global[1], rows) : 1;
    local[2] = launch->work_dim > 2 ? clspec_least(launch->global[2], clspec_least(rows / local[1], DEEPEST)) : 1;
    local[0] = clspec_least(width, most / (local[1] * local[2]));
}
