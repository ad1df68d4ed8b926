/* The rest of OpenCL.dll's exports, for a build that stands beside an executable under that name.

   Each is passed on as a row of words: as many as it takes on 32-bit Windows, where a 64-bit argument is two.
   On 64-bit Windows the caller owns the stack, so a word too many does no harm. */

#include "base/atomic.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "hook/process.h"

#if defined(CLSPEC_DROP_IN) && defined(_WIN32)

#define CLSPEC_WORDS_1(T) T w1
#define CLSPEC_WORDS_2(T) CLSPEC_WORDS_1(T), T w2
#define CLSPEC_WORDS_3(T) CLSPEC_WORDS_2(T), T w3
#define CLSPEC_WORDS_4(T) CLSPEC_WORDS_3(T), T w4
#define CLSPEC_WORDS_5(T) CLSPEC_WORDS_4(T), T w5
#define CLSPEC_WORDS_6(T) CLSPEC_WORDS_5(T), T w6
#define CLSPEC_WORDS_7(T) CLSPEC_WORDS_6(T), T w7
#define CLSPEC_WORDS_8(T) CLSPEC_WORDS_7(T), T w8
#define CLSPEC_WORDS_9(T) CLSPEC_WORDS_8(T), T w9
#define CLSPEC_WORDS_10(T) CLSPEC_WORDS_9(T), T w10
#define CLSPEC_WORDS_11(T) CLSPEC_WORDS_10(T), T w11
#define CLSPEC_WORDS_12(T) CLSPEC_WORDS_11(T), T w12
#define CLSPEC_WORDS_13(T) CLSPEC_WORDS_12(T), T w13
#define CLSPEC_WORDS_14(T) CLSPEC_WORDS_13(T), T w14
#define CLSPEC_PARAMETERS(count) CLSPEC_WORDS_##count(intptr_t)
#define CLSPEC_ARGUMENTS(count) CLSPEC_WORDS_##count(+)

static uintptr_t clspec_real_function(clspec_atomic *known, const char *name)
{
    HMODULE library;
    if (!clspec_load(known) && (library = clspec_open_library(1)) != NULL)
        clspec_store(known, GetProcAddress(library, name));
    return clspec_load(known);
}

#define CLSPEC_PASS_ON(name, parameters, arguments, missing)                                 \
    CLSPEC_EXPORT intptr_t CL_API_CALL cl##name parameters                                   \
    {                                                                                        \
        CLSPEC_UNDECORATED                                                                   \
        static clspec_atomic known;                                                          \
        uintptr_t function = clspec_real_function(&known, "cl" #name);                       \
        return function ? ((intptr_t(CL_API_CALL *) parameters)function)arguments : missing; \
    }
#define CLSPEC_PASS_STATUS(name, count) \
    CLSPEC_PASS_ON(name, (CLSPEC_PARAMETERS(count)), (CLSPEC_ARGUMENTS(count)), CL_INVALID_OPERATION)
#define CLSPEC_PASS_POINTER(name, count) CLSPEC_PASS_ON(name, (CLSPEC_PARAMETERS(count)), (CLSPEC_ARGUMENTS(count)), 0)

#ifdef __cplusplus
extern "C" {
#endif

CLSPEC_PASSED_STATUS(CLSPEC_PASS_STATUS)
CLSPEC_PASSED_POINTER(CLSPEC_PASS_POINTER)
CLSPEC_PASS_ON(UnloadCompiler, (void), (), CL_INVALID_OPERATION)

#ifdef __cplusplus
}
#endif

#endif
