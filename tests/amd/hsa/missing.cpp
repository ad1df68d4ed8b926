// An entry point that the runtime imports and no other file defines stops the process with its name.
#include "switches.h"

#define IMPORTED(name)                           \
    extern "C" __attribute__((weak)) void name() \
    {                                            \
        stop(#name " is not implemented");       \
    }

#include "runtime_imports.inc" // unpack.sh lists them.
