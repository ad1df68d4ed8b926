#include "base/sorted.h"

#include "base/buffer.h"

size_t clspec_lower_bound(const void *key, const void *items, size_t count, size_t size,
                          int (*compare)(const void *, const void *))
{
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (compare((const char *)items + middle * size, key) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

int clspec_by_name(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

int clspec_by_first_word(const void *a, const void *b)
{
    uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

void clspec_sort_by_first_word(clspec_buffer *items, size_t size)
{
    if (items->size)
        qsort(items->data, items->size / size, size, clspec_by_first_word);
}

size_t clspec_count_below(const clspec_buffer *items, size_t size, uint32_t word)
{
    return clspec_lower_bound(&word, items->data, items->size / size, size, clspec_by_first_word);
}
