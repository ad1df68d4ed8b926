#include "observe/xxh64.h"

#define CLSPEC_PRIME_1 UINT64_C(0x9E3779B185EBCA87)
#define CLSPEC_PRIME_2 UINT64_C(0xC2B2AE3D27D4EB4F)
#define CLSPEC_PRIME_3 UINT64_C(0x165667B19E3779F9)
#define CLSPEC_PRIME_4 UINT64_C(0x85EBCA77C2B2AE63)
#define CLSPEC_PRIME_5 UINT64_C(0x27D4EB2F165667C5)

/* Macros, so that the loop has no calls in a build that does not optimize. */
#define CLSPEC_ROTATE_LEFT(word, by) ((word) << (by) | (word) >> (64 - (by)))
#define CLSPEC_ABSORB(lane, word) \
    ((lane) += CLSPEC_PRIME_2 * (word), (lane) = CLSPEC_ROTATE_LEFT(lane, 31) * CLSPEC_PRIME_1)

static uint64_t clspec_mix_word(uint64_t word)
{
    uint64_t lane = 0;
    CLSPEC_ABSORB(lane, word);
    return lane;
}

/* The state after `count` stripes of 32 bytes. */
static CLSPEC_FAST uint64_t clspec_hash_stripes(const unsigned char *at, size_t count)
{
    uint64_t a = CLSPEC_PRIME_1 + CLSPEC_PRIME_2, b = CLSPEC_PRIME_2, c = 0, d = 0 - CLSPEC_PRIME_1;
    uint64_t word, hash;
    for (; count; count--, at += 32) {
        memcpy(&word, at, 8);
        CLSPEC_ABSORB(a, word);
        memcpy(&word, at + 8, 8);
        CLSPEC_ABSORB(b, word);
        memcpy(&word, at + 16, 8);
        CLSPEC_ABSORB(c, word);
        memcpy(&word, at + 24, 8);
        CLSPEC_ABSORB(d, word);
    }
    hash = CLSPEC_ROTATE_LEFT(a, 1) + CLSPEC_ROTATE_LEFT(b, 7) + CLSPEC_ROTATE_LEFT(c, 12) + CLSPEC_ROTATE_LEFT(d, 18);
    hash = (hash ^ clspec_mix_word(a)) * CLSPEC_PRIME_1 + CLSPEC_PRIME_4;
    hash = (hash ^ clspec_mix_word(b)) * CLSPEC_PRIME_1 + CLSPEC_PRIME_4;
    hash = (hash ^ clspec_mix_word(c)) * CLSPEC_PRIME_1 + CLSPEC_PRIME_4;
    return (hash ^ clspec_mix_word(d)) * CLSPEC_PRIME_1 + CLSPEC_PRIME_4;
}

uint64_t clspec_xxh64(const void *bytes, size_t count)
{
    const unsigned char *all = (const unsigned char *)bytes;
    uint64_t hash = (count >= 32 ? clspec_hash_stripes(all, count / 32) : CLSPEC_PRIME_5) + count;
    size_t at = count - count % 32;
    for (; at + 8 <= count; at += 8) {
        uint64_t word;
        memcpy(&word, all + at, 8);
        hash ^= clspec_mix_word(word);
        hash = CLSPEC_ROTATE_LEFT(hash, 27) * CLSPEC_PRIME_1 + CLSPEC_PRIME_4;
    }
    if (at + 4 <= count) {
        uint32_t half;
        memcpy(&half, all + at, 4);
        hash ^= half * CLSPEC_PRIME_1;
        hash = CLSPEC_ROTATE_LEFT(hash, 23) * CLSPEC_PRIME_2 + CLSPEC_PRIME_3;
        at += 4;
    }
    for (; at < count; at++) {
        hash ^= all[at] * CLSPEC_PRIME_5;
        hash = CLSPEC_ROTATE_LEFT(hash, 11) * CLSPEC_PRIME_1;
    }
    hash = (hash ^ hash >> 33) * CLSPEC_PRIME_2;
    hash = (hash ^ hash >> 29) * CLSPEC_PRIME_3;
    return hash ^ hash >> 32;
}
