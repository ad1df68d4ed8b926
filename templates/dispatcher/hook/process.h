/* Finding the OpenCL library, and the process's other copies of clspec.c. process_posix.c implements it, and
   on Windows process_windows.c and loaders_windows.c. */

#pragma once

#include "base/system.h"
#include "hook/intercept.h"

/* Sets `clspec_next()` if the OpenCL library is loaded, or with `load`, can be. The call without `load` comes first,
   and once. On Windows it also watches for a library that is loaded later. */
CLSPEC_INTERNAL void clspec_bind(int load);

/* Drivers and other members keep pointers into this module, so this keeps it from being unloaded. */
CLSPEC_INTERNAL void clspec_pin(void);

/* Returns the leader, which is this copy if there was none. */
CLSPEC_INTERNAL const clspec_dispatcher *clspec_choose_leader(void);

#ifdef _WIN32

/* A function of the real OpenCL library, which is loaded if need be; or 0. */
CLSPEC_INTERNAL uintptr_t clspec_library_function(const char *name);

CLSPEC_INTERNAL int clspec_holds_dispatcher(HMODULE module);

/* Which entry points are defined. Beside OpenCL's headers, which a precompiled header may bring in, only those whose
   exact types the dispatcher knows; and none if they are declared dllimport. Redirected imports then do the work. */
#define CLSPEC_IS_MARKED(macro) CLSPEC_MARKED(macro)
#define CLSPEC_MARKED(expansion) CLSPEC_MARKED_##expansion
#define CLSPEC_MARKED___declspec(what) 1
#define CLSPEC_MARKED___attribute__(what) 1
#define CLSPEC_MARKED_ 0
#define CLSPEC_MARKED_CL_API_ENTRY 0
#if defined(CLSPEC_DROP_IN)
#define CLSPEC_DEFINES_ALL
#elif defined(CLSPEC_LAYER) || defined(CLSPEC_NO_ENTRY_POINTS) || CLSPEC_IS_MARKED(CL_API_ENTRY)
#elif defined(__OPENCL_CL_H)
#define CLSPEC_DEFINES_SERVED
#else
#define CLSPEC_DEFINES_ALL
#endif

/* OpenCL's exports have plain names, also where __stdcall would decorate them. MinGW needs --kill-at. */
#if defined(_MSC_VER) && !defined(_WIN64)
#if defined(__clang__) && (defined(CLSPEC_LAYER) || defined(CLSPEC_DROP_IN))
#error "clang-cl cannot give a 32-bit DLL OpenCL's export names; build it with cl or MinGW"
#endif
#define CLSPEC_EXPORT
#define CLSPEC_UNDECORATED __pragma(comment(linker, "/EXPORT:" __FUNCTION__ "=" __FUNCDNAME__))
#else
#define CLSPEC_EXPORT __declspec(dllexport)
#define CLSPEC_UNDECORATED
#endif

#ifdef CLSPEC_DROP_IN
#define CLSPEC_ENTRY CLSPEC_EXPORT
#define CLSPEC_ENTRY_NAME CLSPEC_UNDECORATED
#else
#define CLSPEC_ENTRY
#define CLSPEC_ENTRY_NAME
#endif

#else

#define CLSPEC_DEFINES_SERVED

/* Weak, so that one link may hold several tables. Protected, so that a shared library's own calls come here
   even when the OpenCL library was loaded before it. */
#ifdef __ELF__
#define CLSPEC_ENTRY __attribute__((weak, visibility("protected")))
#else
#define CLSPEC_ENTRY __attribute__((weak, visibility("default")))
#endif
#define CLSPEC_EXPORT __attribute__((visibility("default")))
#define CLSPEC_UNDECORATED

#endif
