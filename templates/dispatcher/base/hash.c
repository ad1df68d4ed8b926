#include "base/hash.h"

#include "base/buffer.h"

static uint32_t clspec_rotate(uint32_t x, int by)
{
    return x >> by | x << (32 - by);
}

static void clspec_hash_block(uint32_t state[8], const unsigned char *block)
{
    static const uint32_t k[64] = {
        0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
        0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
        0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
        0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
        0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
        0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
        0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
        0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};
    uint32_t w[64], a = state[0], b = state[1], c = state[2], d = state[3];
    uint32_t e = state[4], f = state[5], g = state[6], h = state[7];
    int i;
    for (i = 0; i < 16; i++, block += 4)
        w[i] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 | block[3];
    for (; i < 64; i++) {
        uint32_t x = w[i - 15], y = w[i - 2];
        w[i] = w[i - 16] + (clspec_rotate(x, 7) ^ clspec_rotate(x, 18) ^ x >> 3) + w[i - 7] +
               (clspec_rotate(y, 17) ^ clspec_rotate(y, 19) ^ y >> 10);
    }
    for (i = 0; i < 64; i++) {
        uint32_t t = h + (clspec_rotate(e, 6) ^ clspec_rotate(e, 11) ^ clspec_rotate(e, 25)) + ((e & f) ^ (~e & g)) +
                     k[i] + w[i];
        uint32_t u =
            (clspec_rotate(a, 2) ^ clspec_rotate(a, 13) ^ clspec_rotate(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    state[0] += a, state[1] += b, state[2] += c, state[3] += d;
    state[4] += e, state[5] += f, state[6] += g, state[7] += h;
}

void clspec_hash_start(clspec_hash *hash)
{
    static const uint32_t first[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                      0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    memcpy(hash->state, first, sizeof first);
    hash->length = 0;
}

void clspec_hash_add(clspec_hash *hash, const void *bytes, size_t count)
{
    const unsigned char *at = (const unsigned char *)bytes;
    while (count) {
        size_t used = (size_t)(hash->length % 64), take = count < 64 - used ? count : 64 - used;
        if (take < 64)
            memcpy(hash->block + used, at, take);
        if (used + take == 64)
            clspec_hash_block(hash->state, used ? hash->block : at);
        hash->length += take, at += take, count -= take;
    }
}

void clspec_hash_finish(clspec_hash *hash, unsigned char digest[32])
{
    static const unsigned char padding[64] = {0x80};
    uint64_t bits = hash->length * 8;
    unsigned char length[8];
    int i;
    for (i = 0; i < 8; i++)
        length[i] = (unsigned char)(bits >> (56 - 8 * i));
    clspec_hash_add(hash, padding, 1 + (size_t)((119 - hash->length % 64) % 64));
    clspec_hash_add(hash, length, 8);
    for (i = 0; i < 32; i++)
        digest[i] = (unsigned char)(hash->state[i / 4] >> (24 - 8 * (i % 4)));
}

void clspec_hash_field(clspec_hash *hash, const void *bytes, size_t count)
{
    uint64_t length = count;
    clspec_hash_add(hash, &length, sizeof length);
    clspec_hash_add(hash, bytes, count);
}

void clspec_hash_text(clspec_hash *hash, const char *text)
{
    clspec_hash_field(hash, text, strlen(text));
}

void clspec_digest_of(const void *bytes, size_t count, unsigned char digest[32])
{
    clspec_hash hash;
    clspec_hash_start(&hash);
    clspec_hash_add(&hash, bytes, count);
    clspec_hash_finish(&hash, digest);
}

void clspec_append_hex(clspec_buffer *buffer, const unsigned char digest[32])
{
    int i;
    for (i = 0; i < 64; i++)
        clspec_append(buffer, &"0123456789abcdef"[(digest[i / 2] >> (i % 2 ? 0 : 4)) & 15], 1);
}

uint64_t clspec_fingerprint(const char *bytes, size_t count)
{
    unsigned char digest[32];
    uint64_t value = 0;
    int i;
    clspec_digest_of(bytes, count, digest);
    for (i = 0; i < 8; i++)
        value = value << 8 | digest[i];
    return value;
}

uint32_t clspec_crc(uint32_t crc, const char *bytes, size_t count)
{
    static const uint32_t nibbles[16] = {0x00000000, 0x1db71064, 0x3b6e20c8, 0x26d930ac, 0x76dc4190, 0x6b6b51f4,
                                         0x4db26158, 0x5005713c, 0xedb88320, 0xf00f9344, 0xd6d6a3e8, 0xcb61b38c,
                                         0x9b64c2b0, 0x86d3d2d4, 0xa00ae278, 0xbdbdf21c};
    for (crc = ~crc; count--; bytes++) {
        crc ^= (unsigned char)*bytes;
        crc = crc >> 4 ^ nibbles[crc & 15];
        crc = crc >> 4 ^ nibbles[crc & 15];
    }
    return ~crc;
}

CLSPEC_HOT uintptr_t clspec_scatter(uint64_t number)
{
    return (uintptr_t)(number * UINT64_C(0x9E3779B97F4A7C15) >> (64 - 8 * sizeof(uintptr_t)));
}
