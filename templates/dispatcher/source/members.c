#include "source/members.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "base/sizes.h"
#include "base/sorted.h"
#include "base/system.h"
#include "source/copies.h"
#include "source/overruns.h"
#include "source/splice.h"
#include "source/switches.h"
#include "source/table.h"

/* The kernel's size number `index` in this file's table, or 0 past the last. */
static clspec_key clspec_table_size_at(const char *kernel, size_t index)
{
    size_t count = CLSPEC_TABLE_SIZE_COUNT;
    index += clspec_lower_bound(&kernel, clspec_table_sizes, count, sizeof *clspec_table_sizes, clspec_by_name);
    if (index >= count || strcmp(clspec_table_sizes[index].kernel, kernel) != 0)
        return 0;
    return clspec_key_from(clspec_table_sizes[index].size);
}

static clspec_member clspec_self = {0,
                                    clspec_splice,
                                    clspec_choose_switches,
                                    clspec_find_overrun_limits,
                                    clspec_free_buffer,
                                    clspec_table_size_at,
                                    clspec_table_skipped,
                                    clspec_table_limited,
                                    clspec_table_copies,
                                    CLSPEC_TABLE_COPY_COUNT,
                                    CLSPEC_TABLE_DEFINITION_COUNT,
                                    CLSPEC_TABLE_SIZE_COUNT,
                                    CLSPEC_TABLE_OVERRUN_LIMIT_COUNT,
                                    CLSPEC_MAX_SIZE,
                                    CLSPEC_RAISE_KERNEL_LIMIT,
                                    CLSPEC_TABLE_HAS_TUNED_COPIES};

clspec_member *clspec_first_member(void)
{
    return &clspec_self;
}

static clspec_mutex clspec_members_lock = CLSPEC_UNLOCKED;

void clspec_add_member(clspec_member *member)
{
    clspec_lock(&clspec_members_lock);
    clspec_store(&member->next, clspec_load(&clspec_self.next));
    clspec_store(&clspec_self.next, member);
    clspec_unlock(&clspec_members_lock);
}

clspec_config clspec_joint_config(void)
{
    clspec_config config = {0, 0, 0, 0};
    clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        if (member->max_size > config.max_size)
            config.max_size = member->max_size;
        config.raise_kernel_limit |= member->raise_kernel_limit;
        config.has_table |=
            member->definition_count || member->size_count || member->overrun_limit_count || *member->skipped;
        config.has_tuned_copies |= member->has_tuned_copies;
    }
    return config;
}

static int clspec_names_kernel(const char *const *names, const char *kernel)
{
    while (*names && strcmp(*names, kernel) != 0)
        names++;
    return *names != NULL;
}

int clspec_is_skipped(const char *kernel)
{
    clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        if (clspec_names_kernel(member->skipped, kernel))
            return 1;
    }
    return 0;
}

int clspec_is_sized_by_limit(const char *kernel)
{
    clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        if (clspec_names_kernel(member->limited, kernel))
            return 1;
    }
    return 0;
}

/* The smallest of the kernel's keys in any table that is above `after`, or 0. */
static clspec_key clspec_size_after(const char *kernel, clspec_key after)
{
    clspec_key best = 0, key;
    clspec_member *member;
    size_t index;
    CLSPEC_EACH_MEMBER(member) {
        for (index = 0; (key = member->size_at(kernel, index)) != 0; index++)
            if (key > after && (!best || key < best))
                best = key;
    }
    return best;
}

size_t clspec_list_sizes(const char *kernel, size_t (*sizes)[3], size_t capacity)
{
    clspec_key key = 0;
    size_t count;
    int i;
    for (count = 0; kernel && (key = clspec_size_after(kernel, key)) != 0; count++)
        for (i = 0; i < 3 && sizes && count < capacity; i++)
            sizes[count][i] = clspec_extent(key, i);
    return count;
}

int clspec_is_listed(const char *kernel, clspec_key key)
{
    return clspec_size_after(kernel, key - 1) == key;
}

const clspec_copy *clspec_rows_for(const clspec_member *member, const char *kernel, size_t *count)
{
    size_t first = clspec_lower_bound((const void *)&kernel, member->copies, member->copy_count, sizeof(clspec_copy),
                                      clspec_by_name);
    for (*count = 0; first + *count < member->copy_count && !strcmp(member->copies[first + *count].kernel, kernel);)
        ++*count;
    return member->copies + first;
}
