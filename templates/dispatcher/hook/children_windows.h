/* Carries the dispatcher's DLL into the processes that this one starts. `clspec run` and `clspec.enable()` rely on it,
   since the OpenCL loader may have no layers, and ignores OPENCL_LAYERS in an elevated process. */

#pragma once

#include "base/common.h"

#if defined(_WIN32) && defined(CLSPEC_DROP_IN)

/* Does nothing unless CLSPEC_FOLLOW_CHILDREN is set. */
CLSPEC_INTERNAL void clspec_follow_children(void);

#endif
