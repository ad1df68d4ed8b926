/* The XXH64 hash, which names a capture's objects. It is about as quick as reading the memory. */

#pragma once

#include "base/common.h"

/* With seed 0. Like the rest of a capture's bytes, it presumes a little-endian host. */
CLSPEC_INTERNAL uint64_t clspec_xxh64(const void *bytes, size_t count);
