/* A process may hold several clspec.c files, each with its own table. The first to start leads: it is the
   one dispatcher, and the others are members that lend it their tables and pass it their calls. */

typedef struct clspec_member {
    clspec_atomic next;
    int (*splice)(const char *source, size_t length, clspec_buffer *out);
    void (*survey)(const char *source, size_t length, const char *options, clspec_survey *out);
    void (*discard)(clspec_buffer *buffer); /* Each DLL may have its own heap. */
    clspec_key (*size_at)(const char *kernel, size_t index);
    const char *const *skipped;
    size_t size_count;
    uint64_t max_size;
    int raise_kernel_limit;
} clspec_member;

/* The kernel's size number `index` in this file's table, or 0 past the last. */
static clspec_key clspec_table_size_at(const char *kernel, size_t index)
{
    size_t count = CLSPEC_TABLE_SIZE_COUNT, size[3];
    int i;
    index += clspec_lower_bound(&kernel, clspec_table_sizes, count, sizeof *clspec_table_sizes, clspec_by_name);
    if (index >= count || strcmp(clspec_table_sizes[index].kernel, kernel))
        return 0;
    for (i = 0; i < 3; i++)
        size[i] = clspec_table_sizes[index].size[i];
    return clspec_key_of(3, size);
}

static clspec_member clspec_self = {0,
                                    clspec_splice,
                                    clspec_survey_build,
                                    clspec_free_buffer,
                                    clspec_table_size_at,
                                    clspec_table_skipped,
                                    CLSPEC_TABLE_SIZE_COUNT,
                                    CLSPEC_MAX_SIZE,
                                    CLSPEC_RAISE_KERNEL_LIMIT};

/* The leader's list starts with itself and only grows. */
#define CLSPEC_EACH_MEMBER(member)                                                                         \
    for (member = &clspec_self; member; member = (clspec_member *)clspec_load(&member->next))

static void clspec_enrol(clspec_member *member)
{
    clspec_lock(&clspec_books);
    clspec_store(&member->next, clspec_load(&clspec_self.next));
    clspec_store(&clspec_self.next, member);
    clspec_unlock(&clspec_books);
}

typedef struct {
    uint64_t max_size;
    int raise_kernel_limit, has_sizes;
} clspec_config;

/* What the members' configs allow between them. */
static clspec_config clspec_joint_config(void)
{
    clspec_config config = {0, 0, 0};
    clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        if (member->max_size > config.max_size)
            config.max_size = member->max_size;
        config.raise_kernel_limit |= member->raise_kernel_limit;
        config.has_sizes |= member->size_count != 0;
    }
    return config;
}

static int clspec_is_skipped(const char *kernel)
{
    clspec_member *member;
    const char *const *name;
    CLSPEC_EACH_MEMBER(member) {
        for (name = member->skipped; *name; name++)
            if (!strcmp(*name, kernel))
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

static size_t clspec_list_sizes(const char *kernel, size_t (*sizes)[3], size_t capacity)
{
    clspec_key key = 0;
    size_t count;
    int i;
    for (count = 0; kernel && (key = clspec_size_after(kernel, key)) != 0; count++)
        for (i = 0; i < 3 && sizes && count < capacity; i++)
            sizes[count][i] = clspec_extent(key, i);
    return count;
}
