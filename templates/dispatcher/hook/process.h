/* Finding the OpenCL library, and the process's other copies of clspec.c. process_posix.c and process_windows.c
   implement it. */

#pragma once

#include "hook/intercept.h"

/* Sets `clspec_next()` if the OpenCL library is loaded, or with `load`, can be. */
CLSPEC_INTERNAL void clspec_bind(int load);

/* Drivers and other members keep pointers into this module, so this keeps it from being unloaded. */
CLSPEC_INTERNAL void clspec_pin(void);

/* Returns the leader, which is this copy if there was none. */
CLSPEC_INTERNAL const clspec_dispatcher *clspec_choose_leader(void);

#ifdef _WIN32

/* The real OpenCL.dll, if it is loaded, or with `load`, can be. */
CLSPEC_INTERNAL HMODULE clspec_open_library(int load);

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
#else
#define CLSPEC_ENTRY
#endif

#else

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
