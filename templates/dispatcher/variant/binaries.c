#include "variant/binaries.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/system.h"
#include "compile/builds.h"
#include "driver/traits.h"
#include "variant/cache.h"

#define CLSPEC_BINARY_LIMIT 256
#define CLSPEC_BINARY_SOURCE_LIMIT ((size_t)64 << 20)

static clspec_mutex clspec_binaries_lock = CLSPEC_UNLOCKED;
static struct {
    struct {
        unsigned char digest[32];
        size_t size;
        clspec_build *build;
    } at[CLSPEC_BINARY_LIMIT]; /* newest first */
    size_t count;
} clspec_binaries;

void clspec_remember_binary(const unsigned char *binary, size_t size, clspec_build *build)
{
    size_t kept = 1, source_size = 0;
    unsigned char digest[32];
    clspec_digest_of(binary, size, digest);
    clspec_lock(&clspec_binaries_lock);
    while (kept <= clspec_binaries.count && kept < CLSPEC_BINARY_LIMIT && source_size < CLSPEC_BINARY_SOURCE_LIMIT)
        source_size += clspec_binaries.at[kept++ - 1].build->source.size;
    while (clspec_binaries.count >= kept)
        clspec_drop_build(clspec_binaries.at[--clspec_binaries.count].build);
    memmove(clspec_binaries.at + 1, clspec_binaries.at, clspec_binaries.count++ * sizeof clspec_binaries.at[0]);
    memcpy(clspec_binaries.at[0].digest, digest, 32);
    clspec_binaries.at[0].size = size;
    clspec_binaries.at[0].build = clspec_hold_build(build);
    clspec_unlock(&clspec_binaries_lock);
}

clspec_build *clspec_recall_binary(const unsigned char *binary, size_t size)
{
    clspec_build *build = NULL;
    unsigned char digest[32];
    int hashed = 0;
    size_t i;
    clspec_lock(&clspec_binaries_lock);
    for (i = 0; i < clspec_binaries.count && !build; i++) {
        if (clspec_binaries.at[i].size != size)
            continue;
        if (!hashed++)
            clspec_digest_of(binary, size, digest);
        if (!memcmp(clspec_binaries.at[i].digest, digest, 32))
            build = clspec_hold_build(clspec_binaries.at[i].build);
    }
    clspec_unlock(&clspec_binaries_lock);
    return build;
}

int clspec_binary_was_read(const clspec_build *build)
{
    int found = 0;
    size_t i;
    clspec_lock(&clspec_binaries_lock);
    for (i = 0; i < clspec_binaries.count; i++)
        found |= !memcmp(clspec_binaries.at[i].build->key, build->key, 32);
    clspec_unlock(&clspec_binaries_lock);
    return found;
}

static void clspec_size_key(uint64_t size, unsigned char key[32])
{
    clspec_digest_of(&size, sizeof size, key);
}

static void clspec_write_if_absent(const unsigned char key[32], const void *bytes, size_t size)
{
    clspec_buffer entry = CLSPEC_EMPTY_BUFFER;
    if (!clspec_read_cached(key, &entry) || entry.size != 32 + size || memcmp(entry.data + 32, bytes, size) != 0)
        clspec_write_cached(key, bytes, size);
    clspec_keep_cached(key);
    free(entry.data);
}

void clspec_publish_binaries(const clspec_build *build)
{
    size_t i;
    for (i = 0; i < CLSPEC_BINARY_LIMIT; i++) {
        unsigned char digest[32], size_key[32];
        int wanted;
        clspec_lock(&clspec_binaries_lock);
        if ((wanted = i < clspec_binaries.count && !memcmp(clspec_binaries.at[i].build->key, build->key, 32)) != 0) {
            memcpy(digest, clspec_binaries.at[i].digest, 32);
            clspec_size_key(clspec_binaries.at[i].size, size_key);
        }
        clspec_unlock(&clspec_binaries_lock);
        if (wanted) {
            clspec_write_if_absent(digest, build->key, 32);
            clspec_write_if_absent(size_key, "", 1);
        }
    }
}

clspec_build *clspec_published_build(const unsigned char *binary, size_t size, const clspec_traits *traits)
{
    clspec_buffer marker = CLSPEC_EMPTY_BUFFER, entry = CLSPEC_EMPTY_BUFFER;
    clspec_build *build = NULL;
    unsigned char key[32];
    clspec_size_key(size, key);
    if (clspec_read_cached(key, &marker)) {
        clspec_digest_of(binary, size, key);
        if (clspec_read_cached(key, &entry) && entry.size == 64 &&
            (build = clspec_new_build(CLSPEC_BUILD, "", traits)) != NULL &&
            (build = clspec_finish_build(build)) != NULL) {
            build->is_key_only = 1;
            memcpy(build->key, entry.data + 32, 32);
        }
    }
    free(marker.data);
    free(entry.data);
    return build;
}
