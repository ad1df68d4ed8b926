/* What every module needs: the C library, and the linkage of what a header declares.
 *
 * A module is a header and a C file that compiles alone. `gen` joins all modules into one clspec.c, where
 * CLSPEC_JOINED is defined and everything that the headers declare is static.
 */

#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* CLSPEC_INTERNAL marks a function in a header; its definition has no mark. Setting an argument and launching are
   one straight piece of code each: CLSPEC_HOT inlines a function into it, and CLSPEC_COLD keeps one out of line.
   Those two mark the definition as well. */
#if !defined(CLSPEC_JOINED)
#define CLSPEC_INTERNAL
#define CLSPEC_HOT
#define CLSPEC_COLD
#elif defined(__GNUC__) || defined(__clang__)
#define CLSPEC_INTERNAL static
#define CLSPEC_HOT static inline __attribute__((always_inline))
#define CLSPEC_COLD static __attribute__((noinline, cold))
#else
#define CLSPEC_INTERNAL static
#define CLSPEC_HOT static __forceinline
#define CLSPEC_COLD static __declspec(noinline)
#endif

/* The functions that those pieces are compiled into. GCC can optimize them in a build that asks for little or
   none. clspec builds its libraries so, since that takes half the time. */
#if defined(__GNUC__) && !defined(__clang__) && (!defined(__OPTIMIZE__) || defined(CLSPEC_OPTIMIZE_LAUNCHES))
#define CLSPEC_FAST __attribute__((optimize("O2")))
#else
#define CLSPEC_FAST
#endif
