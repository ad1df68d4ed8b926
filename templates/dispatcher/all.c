/* The clspec dispatcher. Compile this file into the application, or with one of:
     -DCLSPEC_LAYER    as a shared library: an OpenCL loader layer
     -DCLSPEC_DROP_IN  as a shared library: a stand-in for the OpenCL library itself

   No lock is held across a call into the driver, except a program's own lock while a variant is made, and
   one while the watch on a driver is first tried. */

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Setting an argument and launching are one straight piece of code each, with the rare cases out of line. */
#if defined(__GNUC__) || defined(__clang__)
#define CLSPEC_HOT static inline __attribute__((always_inline))
#define CLSPEC_COLD static __attribute__((noinline, cold))
#else
#define CLSPEC_HOT static __forceinline
#define CLSPEC_COLD static __declspec(noinline)
#endif

/* The functions that those pieces are compiled into. GCC can optimize them in a build that asks for none. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__OPTIMIZE__)
#define CLSPEC_FAST __attribute__((optimize("O2")))
#else
#define CLSPEC_FAST
#endif

#ifndef CLSPEC_DROP_IN /* Microsoft's compiler cannot export what was declared without that. */
#include "clspec.h"
#endif
#include "opencl.h"
#include "buffer.c"
#include "sorted.c"
#include "hash.c"
#include "atomic.c"
#ifdef _WIN32
#include "system_windows.c"
#else
#include "system_posix.c"
#endif
#include "files.c"

/* Guards the dispatcher's own lists and counts. Setting an argument and launching never take it. */
static clspec_mutex clspec_books = CLSPEC_UNLOCKED;

#include "table.h"
#include "table.c"
#include "text.c"
#include "match.c"
#include "splice.c"
#include "options.c"
#include "includes.c"
#include "survey.c"

#include "messages.c"
#include "settings.c"
#include "sizes.c"
#include "members.c"
#include "handles.c"
#include "devices.c"
#include "recipes.c"
#include "repeat.c"
#include "programs.c"
#include "cache.c"
#include "binaries.c"
#include "catalogue.c"
#include "kernels.c"
#include "arguments.c"
#include "extensions.c"
#include "watched.c"
#include "watch.c"
#include "create.c"
#include "build.c"
#include "origins.c"
#include "variables.c"
#include "variants.c"
#include "queries.c"
#include "routes.c"
#include "demand.c"
#include "groups.c"
#include "padding.c"
#include "record.c"
#include "launch.c"

#include "gates.c"
#ifdef _WIN32
#include "process_windows.c"
#else
#include "process_posix.c"
#endif
#include "entry.c"
#ifdef CLSPEC_LAYER
#include "layer.c"
#endif
#if defined(CLSPEC_DROP_IN) && defined(_WIN32)
#include "drop_in.c"
#endif
