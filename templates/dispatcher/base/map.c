#include "base/map.h"

#include "base/atomic.h"
#include "base/hash.h"

typedef struct {
    clspec_atomic handle, record;
} clspec_slot;

typedef struct clspec_slots {
    struct clspec_slots *outgrown; /* kept for readers that are still in it; all together are smaller than this */
    clspec_slot *at;
    size_t mask;
    int shift;
} clspec_slots;

CLSPEC_HOT size_t clspec_first_slot(const clspec_slots *slots, uintptr_t handle)
{
    return clspec_scatter(handle) >> slots->shift;
}

/* The slot that holds the handle, or the empty one that would. At least half of them are empty. */
CLSPEC_HOT clspec_slot *clspec_probe(const clspec_slots *slots, uintptr_t handle)
{
    size_t index = clspec_first_slot(slots, handle);
    uintptr_t found;
    while ((found = clspec_load(&slots->at[index].handle)) != 0 && found != handle)
        index = (index + 1) & slots->mask;
    return &slots->at[index];
}

CLSPEC_HOT void *clspec_map_find(clspec_map *map, const void *handle)
{
    for (;;) {
        uintptr_t version = clspec_load(&map->version), record;
        const clspec_slots *slots = (const clspec_slots *)clspec_load(&map->slots);
        if (!slots)
            return NULL;
        record = clspec_load(&clspec_probe(slots, (uintptr_t)handle)->record);
        if (!(version & 1) && version == clspec_load(&map->version))
            return (void *)record;
    }
}

static void clspec_fill_slot(clspec_slot *slot, uintptr_t handle, uintptr_t record)
{
    clspec_store(&slot->record, record);
    clspec_store(&slot->handle, handle);
}

static clspec_slots *clspec_grow_map(clspec_map *map, clspec_slots *old)
{
    size_t count = old ? 2 * (old->mask + 1) : 64, index;
    clspec_slots *slots = (clspec_slots *)calloc(1, sizeof *slots + count * sizeof(clspec_slot));
    if (!slots)
        return NULL;
    slots->outgrown = old;
    slots->at = (clspec_slot *)(slots + 1);
    slots->mask = count - 1;
    slots->shift = old ? old->shift - 1 : (int)(8 * sizeof(uintptr_t)) - 6;
    for (index = 0; old && index <= old->mask; index++) {
        uintptr_t handle = clspec_load(&old->at[index].handle);
        if (handle)
            clspec_fill_slot(clspec_probe(slots, handle), handle, clspec_load(&old->at[index].record));
    }
    clspec_store(&map->slots, slots);
    return slots;
}

int clspec_map_put(clspec_map *map, const void *handle, void *record)
{
    clspec_slots *slots = (clspec_slots *)clspec_load(&map->slots);
    clspec_slot *slot;
    if ((!slots || 2 * map->count > slots->mask) && (slots = clspec_grow_map(map, slots)) == NULL)
        return 0;
    slot = clspec_probe(slots, (uintptr_t)handle);
    map->count += !clspec_load(&slot->handle);
    clspec_add(&map->version, 1);
    clspec_fill_slot(slot, (uintptr_t)handle, (uintptr_t)record);
    clspec_add(&map->version, 1);
    return 1;
}

void clspec_map_erase(clspec_map *map, const void *handle)
{
    const clspec_slots *slots = (const clspec_slots *)clspec_load(&map->slots);
    size_t gap = (size_t)(clspec_probe(slots, (uintptr_t)handle) - slots->at), index = gap;
    clspec_add(&map->version, 1);
    for (;;) {
        uintptr_t later;
        index = (index + 1) & slots->mask;
        if ((later = clspec_load(&slots->at[index].handle)) == 0)
            break;
        if (((index - clspec_first_slot(slots, later)) & slots->mask) >= ((index - gap) & slots->mask)) {
            clspec_fill_slot(&slots->at[gap], later, clspec_load(&slots->at[index].record));
            gap = index;
        }
    }
    clspec_fill_slot(&slots->at[gap], 0, 0);
    clspec_add(&map->version, 1);
    map->count--;
}
