/* The binaries that the application has read out lately. A program loaded from one has the same recipe.

   An application that keeps binaries gives no source on its next run. So once a recipe has variants, the cache
   also leads from its binaries' digests to its key. An entry for a binary's size saves hashing all the others. */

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

static int clspec_binary_was_read(const clspec_recipe *recipe)
{
    int found = 0;
    size_t i;
    clspec_lock(&clspec_books);
    for (i = 0; i < clspec_binaries.count; i++)
        found |= !memcmp(clspec_binaries.at[i].recipe->key, recipe->key, 32);
    clspec_unlock(&clspec_books);
    return found;
}

static void clspec_size_key(uint64_t size, unsigned char key[32])
{
    clspec_digest_of(&size, sizeof size, key);
}

static void clspec_write_if_absent(const unsigned char key[32], const void *bytes, size_t size)
{
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    if (!clspec_read_cached(key, &entry) || entry.size != 32 + size || memcmp(entry.data + 32, bytes, size))
        clspec_write_cached(key, bytes, size);
    free(entry.data);
}

static void clspec_publish_binaries(const clspec_recipe *recipe)
{
    size_t i;
    for (i = 0; i < CLSPEC_BINARY_LIMIT; i++) {
        unsigned char digest[32], size_key[32];
        int wanted;
        clspec_lock(&clspec_books);
        if ((wanted = i < clspec_binaries.count && !memcmp(clspec_binaries.at[i].recipe->key, recipe->key, 32)) != 0) {
            memcpy(digest, clspec_binaries.at[i].digest, 32);
            clspec_size_key(clspec_binaries.at[i].size, size_key);
        }
        clspec_unlock(&clspec_books);
        if (wanted) {
            clspec_write_if_absent(digest, recipe->key, 32);
            clspec_write_if_absent(size_key, "", 1);
        }
    }
}

/* What an earlier process published of a binary's recipe, for the caller to drop; or NULL. */
static clspec_recipe *clspec_published_recipe(const unsigned char *binary, size_t size)
{
    clspec_buffer marker = CLSPEC_EMPTY_BUFFER, entry = CLSPEC_EMPTY_BUFFER;
    clspec_recipe *recipe = NULL;
    unsigned char key[32];
    clspec_size_key(size, key);
    if (clspec_read_cached(key, &marker)) {
        clspec_digest_of(binary, size, key);
        if (clspec_read_cached(key, &entry) && entry.size == 64 &&
            (recipe = clspec_new_recipe(CLSPEC_BUILD, "")) != NULL && (recipe = clspec_seal_recipe(recipe)) != NULL) {
            recipe->only_key = 1;
            memcpy(recipe->key, entry.data + 32, 32);
        }
    }
    free(marker.data);
    free(entry.data);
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
            if (recipe && clspec_load(&recipe->has_variants))
                clspec_publish_binaries(recipe);
            clspec_drop_recipe(recipe);
        }
    free(devices.data);
    free(sizes.data);
}
