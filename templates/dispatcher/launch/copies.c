#include "launch/copies.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sizes.h"
#include "program/catalogue.h"
#include "program/registry.h"
#include "source/copies.h"
#include "source/members.h"

/* The copies that their names describe in full. A plain one assumes the size in its name. */
static const clspec_copy clspec_plain_copy = {"", "", {{0}, 0, {0}, {0}, 0, NULL, 0, NULL, NULL, 0}, {{0}, {0}, 0, 0}};
static const clspec_copy clspec_remapped_copies[] = {
    {"", "remap", {{0}, 0, {0}, {0}, 0, NULL, 0, NULL, NULL, 0}, {{1, 1, 1}, {0}, 0, 0}},
    {"", "remap_sized", {{0}, 0, {0}, {0}, 0, NULL, 0, NULL, NULL, 0}, {{1, 1, 1}, {0}, 1, 0}}};

CLSPEC_HOT int clspec_is_remapped(const clspec_copy *copy)
{
    return copy && copy->remap.coarsening[0];
}

int clspec_is_tuned(const clspec_copy *copy)
{
    return !strncmp(copy->suffix, "tuned_", 6);
}

void clspec_append_copy_name(clspec_buffer *into, const char *kernel, const clspec_copy *copy, clspec_key key)
{
    clspec_append_text(into, kernel);
    if (!copy)
        return;
    clspec_append_text(into, CLSPEC_INFIX);
    if (*copy->suffix)
        clspec_append_text(into, copy->suffix);
    else if (key)
        clspec_append_text(into, clspec_label_of(key).text);
}

static uintptr_t clspec_devices_named(const clspec_program *program, const char *wanted)
{
    const char *name = program->names.data;
    size_t count = clspec_device_count(program), matches = 0;
    uintptr_t devices = 0;
    for (size_t i = 0; wanted && i < count; i++, name = clspec_after_text(name))
        if (!strcmp(name, wanted)) {
            devices |= i < 8 * sizeof devices - 1 ? (uintptr_t)1 << i : 0;
            matches++;
        }
    return !wanted || matches == count ? CLSPEC_EVERY_DEVICE : devices;
}

/* The suffixes of a kernel's copies in a catalogue. */
typedef struct {
    const char *const *names;
    size_t count, prefix;
} clspec_suffixes;

/* Adds the copy if the catalogue has it and there is room, which there is unless two tables have its row. */
static void clspec_hold_copy(clspec_held_copies *held, const clspec_program *program, const clspec_suffixes *suffixes,
                             const clspec_copy *copy)
{
    for (size_t i = 0; i < held->count; i++)
        if (held->at[i].copy && !strcmp(held->at[i].copy->suffix, copy->suffix))
            return;
    for (size_t i = 0; i < suffixes->count && held->count < suffixes->count; i++)
        if (!strcmp(suffixes->names[i] + suffixes->prefix, copy->suffix)) {
            clspec_held_copy entry = {clspec_key_from(copy->assumes.size), 0, 0, copy,
                                      clspec_devices_named(program, copy->assumes.device)};
            if (entry.devices)
                held->at[held->count++] = entry;
            return;
        }
}

static int clspec_by_size(const void *a, const void *b)
{
    clspec_key x = ((const clspec_held_copy *)a)->key, y = ((const clspec_held_copy *)b)->key;
    return (x > y) - (x < y);
}

static void clspec_hold_copies(clspec_held_copies *held, const clspec_program *program, const char *kernel,
                               const clspec_suffixes *suffixes)
{
    const clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        size_t count;
        const clspec_copy *rows = clspec_rows_for(member, kernel, &count);
        for (size_t i = 0; i < count; i++)
            if (clspec_is_tuned(&rows[i]))
                clspec_hold_copy(held, program, suffixes, &rows[i]);
    }
    held->tuned = held->count;
    for (size_t i = 0; i < suffixes->count; i++) {
        clspec_held_copy entry = {clspec_parse_size(suffixes->names[i] + suffixes->prefix), 0, 0, &clspec_plain_copy,
                                  CLSPEC_EVERY_DEVICE};
        if (entry.key)
            held->at[held->count++] = entry;
    }
    held->plain = held->count;
    qsort(held->at + held->tuned, held->plain - held->tuned, sizeof *held->at, clspec_by_size);
    for (size_t i = 0; i < sizeof clspec_remapped_copies / sizeof *clspec_remapped_copies && held->count == held->plain;
         i++)
        clspec_hold_copy(held, program, suffixes, &clspec_remapped_copies[i]);
}

void clspec_find_copies(clspec_held_copies *held, clspec_program *program, const char *kernel)
{
    clspec_catalogue *catalogue = clspec_hold_catalogue(program, 1);
    clspec_buffer start = CLSPEC_EMPTY_BUFFER;
    clspec_suffixes suffixes = {NULL, 0, 0};
    if (!catalogue)
        return;
    clspec_append_copy_name(&start, kernel, &clspec_plain_copy, 0);
    if (!start.failed) {
        size_t first = clspec_first_name(catalogue, start.data, start.size);
        suffixes.names = catalogue->sorted + first;
        suffixes.prefix = start.size;
        while (first + suffixes.count < catalogue->count &&
               !strncmp(suffixes.names[suffixes.count], start.data, start.size))
            suffixes.count++;
    }
    if (suffixes.count && (held->at = (clspec_held_copy *)calloc(suffixes.count, sizeof *held->at)) != NULL)
        clspec_hold_copies(held, program, kernel, &suffixes);
    clspec_drop_catalogue(catalogue);
    free(start.data);
}

CLSPEC_HOT clspec_held_copy *clspec_if_usable(clspec_held_copy *held)
{
    return clspec_load(&held->is_unusable) ? NULL : held;
}

CLSPEC_HOT clspec_held_copy *clspec_plain_copy_for(const clspec_held_copies *held, clspec_key key)
{
    size_t low = held->tuned, high = held->plain;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (held->at[middle].key == key)
            return clspec_if_usable(&held->at[middle]);
        if (held->at[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

CLSPEC_HOT clspec_held_copy *clspec_remapped_copy_for(const clspec_held_copies *held, int is_whole)
{
    return held->plain < held->count && (is_whole || !held->at[held->plain].copy->remap.reads_group)
               ? clspec_if_usable(&held->at[held->plain])
               : NULL;
}
