/* Hashes: SHA-256 (FIPS 180-4) for fingerprints and cache keys, CRC-32 for words, and a quick one for numbers. */

#pragma once

#include "base/buffer.h"

typedef struct {
    uint32_t state[8];
    uint64_t length;
    unsigned char block[64];
} clspec_hash;

CLSPEC_INTERNAL void clspec_hash_start(clspec_hash *hash);

CLSPEC_INTERNAL void clspec_hash_add(clspec_hash *hash, const void *bytes, size_t count);

CLSPEC_INTERNAL void clspec_hash_finish(clspec_hash *hash, unsigned char digest[32]);

/* Hashes one of several fields, so that no two lists of fields hash alike. */
CLSPEC_INTERNAL void clspec_hash_field(clspec_hash *hash, const void *bytes, size_t count);

CLSPEC_INTERNAL void clspec_hash_text(clspec_hash *hash, const char *text);

CLSPEC_INTERNAL void clspec_digest_of(const void *bytes, size_t count, unsigned char digest[32]);

CLSPEC_INTERNAL void clspec_append_hex(clspec_buffer *buffer, const unsigned char digest[32]);

CLSPEC_INTERNAL uint64_t clspec_fingerprint(const char *bytes, size_t count);

CLSPEC_INTERNAL uint32_t clspec_crc(uint32_t crc, const char *bytes, size_t count);

/* Spreads a number's bits over the high end of a word. */
CLSPEC_HOT uintptr_t clspec_scatter(uint64_t number);
