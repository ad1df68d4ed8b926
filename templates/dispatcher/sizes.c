/* A local size in one number: 20 bits for each dimension. 0 is no size. */

typedef uint64_t clspec_key;

#define CLSPEC_KEY_LIMIT ((size_t)1 << 20)
#define CLSPEC_GUARDED ((clspec_key)1 << 60) /* marks a guarded copy; alone, the one for any size */

/* The group that every driver allows a kernel without a required size, unless it says otherwise. */
#define CLSPEC_DEFAULT_CAP 256

typedef struct {
    char text[64];
} clspec_label;

/* Reads `work_dim` entries, 1 to 3. Gives 0 for a size that only the driver should judge. */
CLSPEC_HOT clspec_key clspec_key_of(cl_uint work_dim, const size_t *local)
{
    size_t x = local[0], y = work_dim > 1 ? local[1] : 1, z = work_dim > 2 ? local[2] : 1;
    if (!x || !y || !z || (x | y | z) >= CLSPEC_KEY_LIMIT)
        return 0;
    return (clspec_key)x << 40 | (clspec_key)y << 20 | z;
}

static size_t clspec_extent(clspec_key key, int dimension)
{
    return (size_t)(key >> (40 - 20 * dimension)) & (CLSPEC_KEY_LIMIT - 1);
}

static uint64_t clspec_items(clspec_key key)
{
    return (uint64_t)clspec_extent(key, 0) * clspec_extent(key, 1) * clspec_extent(key, 2);
}

static clspec_label clspec_label_of(clspec_key key)
{
    clspec_label label;
    snprintf(label.text, sizeof label.text, "%ux%ux%u", (unsigned)clspec_extent(key, 0),
             (unsigned)clspec_extent(key, 1), (unsigned)clspec_extent(key, 2));
    return label;
}

/* The key of text that is exactly XxYxZ, else 0. */
static clspec_key clspec_parse_size(const char *text)
{
    size_t size[3];
    int i;
    for (i = 0; i < 3; i++) {
        char *end;
        if (*text < '1' || *text > '9')
            return 0;
        size[i] = strtoul(text, &end, 10);
        if (*end != (i < 2 ? 'x' : 0))
            return 0;
        text = end + 1;
    }
    return clspec_key_of(3, size);
}

/* Whether every group is whole. No local entry may be 0. */
CLSPEC_HOT int clspec_divides(cl_uint work_dim, const size_t *global, const size_t *local)
{
    cl_uint i;
    for (i = 0; i < work_dim; i++)
        if (local[i] & (local[i] - 1) ? global[i] % local[i] : global[i] & (local[i] - 1))
            return 0;
    return 1;
}
