#include "program/catalogue.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sorted.h"
#include "driver/opencl.h"
#include "driver/queries.h"

void clspec_drop_catalogue(clspec_catalogue *catalogue)
{
    if (!catalogue || clspec_add(&catalogue->holders, -1))
        return;
    free(catalogue->names.data);
    free(catalogue->visible.data);
    free((void *)catalogue->ordered);
    free((void *)catalogue->sorted);
    free(catalogue);
}

size_t clspec_first_name(const clspec_catalogue *catalogue, const char *start, size_t length)
{
    size_t low = 0, high = catalogue->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strncmp(catalogue->sorted[middle], start, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* A kernel that only looks like a copy has no original. */
static int clspec_is_copy(const clspec_catalogue *catalogue, const char *name)
{
    const char *infix;
    for (infix = strstr(name, CLSPEC_INFIX); infix; infix = strstr(infix + 1, CLSPEC_INFIX)) {
        size_t length = (size_t)(infix - name), index = clspec_first_name(catalogue, name, length);
        if (index < catalogue->count && strlen(catalogue->sorted[index]) == length &&
            !memcmp(catalogue->sorted[index], name, length))
            return 1;
    }
    return 0;
}

static int clspec_index_names(clspec_catalogue *catalogue)
{
    char *at = catalogue->names.data;
    const char *name = at;
    size_t i;
    catalogue->sorted = (const char **)calloc(catalogue->names.size / 2 + 1, sizeof *catalogue->sorted);
    if (!catalogue->sorted)
        return 0;
    while (*at && *at != ';') {
        catalogue->sorted[catalogue->count++] = at;
        at += strcspn(at, ";");
        if (*at)
            *at++ = 0;
    }
    qsort((void *)catalogue->sorted, catalogue->count, sizeof *catalogue->sorted, clspec_by_name);
    for (i = 0; i < catalogue->count; i++, name = clspec_after_text(name)) {
        if (clspec_is_copy(catalogue, name))
            continue;
        clspec_append_text(&catalogue->visible, catalogue->visible_count++ ? ";" : "");
        clspec_append_text(&catalogue->visible, name);
    }
    return !catalogue->visible.failed;
}

clspec_catalogue *clspec_read_catalogue(cl_program handle)
{
    clspec_catalogue *catalogue;
    size_t count = 0;
    if (!CLSPEC_ASK(count, GetProgramInfo, handle, CL_PROGRAM_NUM_KERNELS) || !count ||
        (catalogue = (clspec_catalogue *)calloc(1, sizeof *catalogue)) == NULL)
        return NULL;
    catalogue->holders = 1;
    if (CLSPEC_FETCH(&catalogue->names, GetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES)) {
        if (!strstr(catalogue->names.data, CLSPEC_INFIX)) {
            clspec_free_buffer(&catalogue->names);
            return catalogue;
        }
        if (clspec_index_names(catalogue))
            return catalogue;
    }
    clspec_drop_catalogue(catalogue);
    return NULL;
}
