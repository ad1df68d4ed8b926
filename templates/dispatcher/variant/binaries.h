/* The binaries that the application has read out lately. A program loaded from one has the same build.

   An application that keeps binaries gives no source on its next run. So once a build has variants, the cache
   also leads from its binaries' digests to its key. An entry for a binary's size saves hashing all the others. */

#pragma once

#include "compile/builds.h"
#include "driver/traits.h"

/* Notes that the application has read this binary of the build. */
CLSPEC_INTERNAL void clspec_remember_binary(const unsigned char *binary, size_t size, clspec_build *build);

/* The build of a binary, for the caller to drop; or NULL. */
CLSPEC_INTERNAL clspec_build *clspec_recall_binary(const unsigned char *binary, size_t size);

CLSPEC_INTERNAL int clspec_binary_was_read(const clspec_build *build);

/* Writes the cache entries that lead from the build's binaries to its key. */
CLSPEC_INTERNAL void clspec_publish_binaries(const clspec_build *build);

/* What an earlier process published of a binary's build, for the caller to drop; or NULL. */
CLSPEC_INTERNAL clspec_build *clspec_published_build(const unsigned char *binary, size_t size,
                                                     const clspec_traits *traits);
