/* Which of a program's kernels are copies. It goes by their names, so it serves binaries too. */

#define CLSPEC_INFIX "_clspec_"

/* The index of the first name that starts with these bytes, or of the first one after them. */
static size_t clspec_first_name(const clspec_catalogue *catalogue, const char *start, size_t length)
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

static clspec_catalogue *clspec_read_catalogue(cl_program handle)
{
    clspec_catalogue *catalogue = (clspec_catalogue *)calloc(1, sizeof *catalogue);
    if (catalogue && CLSPEC_FETCH(&catalogue->names, GetProgramInfo, handle, CL_PROGRAM_KERNEL_NAMES)) {
        if (!strstr(catalogue->names.data, CLSPEC_INFIX)) {
            clspec_free_buffer(&catalogue->names);
            return catalogue;
        }
        if (clspec_index_names(catalogue))
            return catalogue;
    }
    clspec_free_catalogue(catalogue);
    return NULL;
}

/* Takes `clspec_books`, for the caller to give back, and returns the catalogue if it holds any copies. */
static const clspec_catalogue *clspec_lock_catalogue(clspec_program *program)
{
    clspec_lock(&clspec_books);
    if (!program->catalogue) {
        clspec_catalogue *catalogue;
        clspec_unlock(&clspec_books);
        catalogue = clspec_read_catalogue(program->handle);
        clspec_lock(&clspec_books);
        clspec_forget_catalogue(program);
        program->catalogue = catalogue;
    }
    return program->catalogue && program->catalogue->visible_count < program->catalogue->count ? program->catalogue
                                                                                               : NULL;
}

/* The key that follows the infix in a copy's name, or 0 for a kind of copy that is not known here. */
static clspec_key clspec_parse_suffix(const char *suffix)
{
    clspec_key key;
    if (!strcmp(suffix, "guard"))
        return CLSPEC_GUARDED;
    if (strncmp(suffix, "guard_", 6))
        return clspec_parse_size(suffix);
    key = clspec_parse_size(suffix + 6);
    return key ? CLSPEC_GUARDED | key : 0;
}

static void clspec_append_copy_name(clspec_buffer *into, const char *original, clspec_key key)
{
    clspec_append_text(into, original);
    clspec_append_text(into, CLSPEC_INFIX);
    if (key & CLSPEC_GUARDED)
        clspec_append_text(into, key == CLSPEC_GUARDED ? "guard" : "guard_");
    if (key & ~CLSPEC_GUARDED)
        clspec_append_text(into, clspec_label_of(key).text);
}

/* For a valid program that holds copies, how many originals it has, and their names. Otherwise 0. */
static size_t clspec_visible_kernels(cl_program handle, clspec_buffer *names)
{
    clspec_program *program = clspec_find_counted_program(handle);
    clspec_catalogue *own = program ? NULL : clspec_read_catalogue(handle);
    const clspec_catalogue *catalogue = program ? clspec_lock_catalogue(program) : own;
    size_t count = 0;
    if (catalogue && catalogue->visible_count < catalogue->count) {
        clspec_append_text(names, catalogue->visible.data);
        count = names->failed ? 0 : catalogue->visible_count;
    }
    if (program)
        clspec_unlock(&clspec_books);
    clspec_free_catalogue(own);
    return count;
}
