/* The binaries that the application has read out lately. A program loaded from one has the same recipe. */

#define CLSPEC_BINARY_LIMIT 256
#define CLSPEC_BINARY_SOURCE_LIMIT ((size_t)64 << 20)

static struct {
    struct {
        unsigned char digest[32];
        size_t size;
        clspec_recipe *recipe;
    } at[CLSPEC_BINARY_LIMIT]; /* newest first */
    size_t count;
} clspec_binaries;

static void clspec_remember_binary(const unsigned char *binary, size_t size, clspec_recipe *recipe)
{
    size_t kept = 1, source_size = 0;
    unsigned char digest[32];
    clspec_digest_of(binary, size, digest);
    clspec_lock(&clspec_books);
    while (kept <= clspec_binaries.count && kept < CLSPEC_BINARY_LIMIT && source_size < CLSPEC_BINARY_SOURCE_LIMIT)
        source_size += clspec_binaries.at[kept++ - 1].recipe->source.size;
    while (clspec_binaries.count >= kept)
        clspec_drop_recipe(clspec_binaries.at[--clspec_binaries.count].recipe);
    memmove(clspec_binaries.at + 1, clspec_binaries.at, clspec_binaries.count++ * sizeof clspec_binaries.at[0]);
    memcpy(clspec_binaries.at[0].digest, digest, 32);
    clspec_binaries.at[0].size = size;
    clspec_binaries.at[0].recipe = clspec_hold_recipe(recipe);
    clspec_unlock(&clspec_books);
}

/* The recipe of a binary, for the caller to drop; or NULL. */
static clspec_recipe *clspec_recall_binary(const unsigned char *binary, size_t size)
{
    clspec_recipe *recipe = NULL;
    unsigned char digest[32];
    int hashed = 0;
    size_t i;
    clspec_lock(&clspec_books);
    for (i = 0; i < clspec_binaries.count && !recipe; i++) {
        if (clspec_binaries.at[i].size != size)
            continue;
        if (!hashed++)
            clspec_digest_of(binary, size, digest);
        if (!memcmp(clspec_binaries.at[i].digest, digest, 32))
            recipe = clspec_hold_recipe(clspec_binaries.at[i].recipe);
    }
    clspec_unlock(&clspec_books);
    return recipe;
}

static void clspec_remember_binaries(clspec_program *program, unsigned char *const *binaries)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER, sizes = CLSPEC_EMPTY_BUFFER;
    size_t i;
    if (CLSPEC_FETCH(&devices, GetProgramInfo, program->handle, CL_PROGRAM_DEVICES) &&
        CLSPEC_FETCH(&sizes, GetProgramInfo, program->handle, CL_PROGRAM_BINARY_SIZES))
        for (i = 0; i < CLSPEC_COUNT(devices, cl_device_id) && i < CLSPEC_COUNT(sizes, size_t); i++) {
            clspec_recipe *recipe = clspec_recipe_for(program, CLSPEC_ITEMS(devices, cl_device_id)[i]);
            if (recipe && binaries[i] && CLSPEC_ITEMS(sizes, size_t)[i])
                clspec_remember_binary(binaries[i], CLSPEC_ITEMS(sizes, size_t)[i], recipe);
            clspec_drop_recipe(recipe);
        }
    free(devices.data);
    free(sizes.data);
}
