/* The clspec dispatcher. Compile this file into the application, or with one of:
     -DCLSPEC_LAYER    as a shared library: an OpenCL loader layer
     -DCLSPEC_DROP_IN  as a shared library: a stand-in for the OpenCL library itself

   No lock is held across a call into the driver, except a program's own lock while a variant is made, and
   one while the watch on a driver is first tried. */

#define CLSPEC_JOINED

#include "base/common.h"
#ifndef CLSPEC_DROP_IN /* Microsoft's compiler cannot export what was declared without that. */
#include "clspec.h"
#endif
#include "opencl.h"

#include "base/atomic.h"
#include "base/buffer.c"
#include "base/files.c"
#include "base/hash.c"
#include "base/sorted.c"
#include "base/system_posix.c"
#include "base/system_windows.c"
#include "source/includes.c"
#include "source/match.c"
#include "source/options.c"
#include "source/splice.c"
#include "source/defines.c"
#include "source/names.c"
#include "source/proofs.c"
#include "source/switches.c"
#include "source/survey.c"
#include "source/text.c"

/* Guards the dispatcher's own lists and counts. Setting an argument and launching never take it. */
static clspec_mutex clspec_books = CLSPEC_UNLOCKED;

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
