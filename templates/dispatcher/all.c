/* The clspec dispatcher. Compile this file into the application, or with one of:
     -DCLSPEC_LAYER    as a shared library: an OpenCL loader layer
     -DCLSPEC_DROP_IN  as a shared library: a stand-in for the OpenCL library itself

   Each folder includes only from those above it in this list. Each module has its own lock, and none is held across a
   call into the driver, except a program's while a variant is made, and one while a driver's watch is first tried. */

#define CLSPEC_JOINED

#include "base/common.h"
#ifndef CLSPEC_DROP_IN /* Microsoft's compiler cannot export what was declared without that. */
#include "clspec.h"
#endif

#include "base/buffer.c"
#include "base/files.c"
#include "base/hash.c"
#include "base/map.c"
#include "base/messages.c"
#include "base/settings.c"
#include "base/sizes.c"
#include "base/sorted.c"
#include "base/system_posix.c"
#include "base/system_windows.c"

#include "driver/functions.c"
#include "driver/groups.c"
#include "driver/queries.c"
#include "driver/traits.c"
#include "driver/watch.c"

#include "source/defines.c"
#include "source/expand.c"
#include "source/includes.c"
#include "source/match.c"
#include "source/members.c"
#include "source/names.c"
#include "source/options.c"
#include "source/proofs.c"
#include "source/splice.c"
#include "source/switches.c"
#include "source/text.c"

#include "compile/builds.c"
#include "compile/rebuild.c"
#include "compile/variables.c"

#include "variant/binaries.c"
#include "variant/cache.c"
#include "variant/forms.c"
#include "variant/variants.c"

#include "program/build.c"
#include "program/callbacks.c"
#include "program/catalogue.c"
#include "program/create.c"
#include "program/link.c"
#include "program/order.c"
#include "program/origins.c"
#include "program/queries.c"
#include "program/registry.c"

#include "launch/advice.c"
#include "launch/arguments.c"
#include "launch/assumptions.c"
#include "launch/choose.c"
#include "launch/copies.c"
#include "launch/create.c"
#include "launch/demand.c"
#include "launch/dispatch.c"
#include "launch/kernels.c"
#include "launch/launch.c"
#include "launch/limits.c"
#include "launch/objects.c"
#include "launch/remap.c"
#include "launch/rescue.c"
#include "launch/routes.c"

#include "observe/calls.c"
#include "observe/record.c"

#include "hook/drop_in.c"
#include "hook/entry.c"
#include "hook/extensions.c"
#include "hook/intercept.c"
#include "hook/layer.c"
#include "hook/process_posix.c"
#include "hook/process_windows.c"
#include "hook/tracking.c"
