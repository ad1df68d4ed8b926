#include "base/sizes.h"

#define CLSPEC_KEY_LIMIT ((size_t)1 << 20)

CLSPEC_HOT clspec_key clspec_key_of(unsigned work_dim, const size_t *local)
{
    size_t x = local[0], y = work_dim > 1 ? local[1] : 1, z = work_dim > 2 ? local[2] : 1;
    if (!x || !y || !z || (x | y | z) >= CLSPEC_KEY_LIMIT)
        return 0;
    return (clspec_key)x << 40 | (clspec_key)y << 20 | z;
}

size_t clspec_extent(clspec_key key, int dimension)
{
    return (size_t)(key >> (40 - 20 * dimension)) & (CLSPEC_KEY_LIMIT - 1);
}

uint64_t clspec_items(clspec_key key)
{
    return (uint64_t)clspec_extent(key, 0) * clspec_extent(key, 1) * clspec_extent(key, 2);
}

clspec_label clspec_label_of(clspec_key key)
{
    clspec_label label;
    snprintf(label.text, sizeof label.text, "%ux%ux%u", (unsigned)clspec_extent(key, 0),
             (unsigned)clspec_extent(key, 1), (unsigned)clspec_extent(key, 2));
    return label;
}

clspec_key clspec_parse_size(const char *text)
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

CLSPEC_HOT int clspec_divides(unsigned work_dim, const size_t *global, const size_t *local)
{
    unsigned i;
    for (i = 0; i < work_dim; i++)
        if (local[i] & (local[i] - 1) ? global[i] % local[i] : global[i] & (local[i] - 1))
            return 0;
    return 1;
}

clspec_key clspec_key_from(const uint32_t size[3])
{
    const size_t wide[3] = {size[0], size[1], size[2]};
    return clspec_key_of(3, wide);
}

CLSPEC_HOT size_t clspec_least(size_t a, size_t b)
{
    return a < b ? a : b;
}
