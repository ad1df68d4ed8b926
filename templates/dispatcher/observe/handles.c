#include "observe/handles.h"

#include "base/map.h"
#include "base/sorted.h"
#include "base/system.h"

static clspec_mutex clspec_handles_lock = CLSPEC_UNLOCKED;
static clspec_map clspec_handle_kinds;
static clspec_buffer clspec_allocations; /* by address; none overlaps another */

void clspec_note_handle(const void *handle, clspec_parameter_kind kind)
{
    static clspec_parameter_kind kinds[] = {CLSPEC_IS_VALUE,   CLSPEC_IS_BUFFER, CLSPEC_IS_IMAGE,
                                            CLSPEC_IS_SAMPLER, CLSPEC_IS_PIPE,   CLSPEC_IS_QUEUE};
    if (!handle || clspec_handle_kind(handle) == kind)
        return;
    clspec_lock(&clspec_handles_lock);
    clspec_map_put(&clspec_handle_kinds, handle, &kinds[kind]);
    clspec_unlock(&clspec_handles_lock);
}

clspec_parameter_kind clspec_handle_kind(const void *handle)
{
    const void *kind = handle ? clspec_map_find(&clspec_handle_kinds, handle) : NULL;
    return kind ? *(const clspec_parameter_kind *)kind : CLSPEC_IS_VALUE;
}

static int clspec_by_address(const void *a, const void *b)
{
    uintptr_t x = *(const uintptr_t *)a, y = *(const uintptr_t *)b;
    return (x > y) - (x < y);
}

static size_t clspec_allocations_below(uintptr_t address)
{
    return clspec_lower_bound(&address, clspec_allocations.data, CLSPEC_COUNT(clspec_allocations, clspec_allocation),
                              sizeof(clspec_allocation), clspec_by_address);
}

void clspec_note_allocation(const void *address, size_t size, uint64_t flags)
{
    clspec_allocation fresh, *all;
    size_t first, end, count;
    fresh.address = (uintptr_t)address;
    fresh.size = size;
    fresh.flags = flags;
    clspec_lock(&clspec_handles_lock);
    count = CLSPEC_COUNT(clspec_allocations, clspec_allocation);
    first = clspec_allocations_below(fresh.address);
    end = clspec_allocations_below(fresh.address + size);
    clspec_append(&clspec_allocations, &fresh, sizeof fresh);
    all = CLSPEC_ITEMS(clspec_allocations, clspec_allocation);
    if (clspec_allocations.failed) {
        clspec_allocations.size = 0;
    } else { /* Those that it overlaps were freed out of sight. */
        first -= first && all[first - 1].address + all[first - 1].size > fresh.address;
        memmove(all + first + 1, all + end, (count - end) * sizeof fresh);
        all[first] = fresh;
        clspec_allocations.size = (first + 1 + count - end) * sizeof fresh;
    }
    clspec_unlock(&clspec_handles_lock);
}

void clspec_forget_allocation(const void *address)
{
    clspec_allocation *all;
    size_t place, count;
    clspec_lock(&clspec_handles_lock);
    all = CLSPEC_ITEMS(clspec_allocations, clspec_allocation);
    count = CLSPEC_COUNT(clspec_allocations, clspec_allocation);
    place = clspec_allocations_below((uintptr_t)address);
    if (place < count && all[place].address == (uintptr_t)address) {
        memmove(all + place, all + place + 1, (count - place - 1) * sizeof *all);
        clspec_allocations.size -= sizeof *all;
    }
    clspec_unlock(&clspec_handles_lock);
}

clspec_allocation clspec_allocation_at(const void *pointer)
{
    clspec_allocation found = {0, 0, 0};
    size_t below;
    clspec_lock(&clspec_handles_lock);
    below = clspec_allocations_below((uintptr_t)pointer + 1);
    if (below)
        found = CLSPEC_ITEMS(clspec_allocations, clspec_allocation)[below - 1];
    clspec_unlock(&clspec_handles_lock);
    if ((uintptr_t)pointer - found.address > found.size)
        found.size = 0;
    return found;
}
