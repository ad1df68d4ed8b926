/* The entry points on Windows, in the application or in the drop-in OpenCL.dll.
 *
 * All of OpenCL is defined here, and not only what the dispatcher serves, so that the linker takes nothing from
 * OpenCL.lib. A static one keeps many functions in each object, and any one of them would bring duplicates.
 */

#include "base/atomic.h"
#include "driver/opencl.h"
#include "hook/entry.h"
#include "hook/exports_windows.h"
#include "hook/modules_windows.h"
#include "hook/process.h"

#ifdef CLSPEC_DEFINES_ALL

#define CLSPEC_PLATFORM_NOT_FOUND (-1001)

typedef void *clspec_type_p;
typedef clspec_function clspec_type_f;
typedef int32_t clspec_type_i;
typedef uint32_t clspec_type_u;
typedef uint64_t clspec_type_q;
typedef size_t clspec_type_z;

/* clang-format off */
#define CLSPEC_PARAMETERS_0() void
#define CLSPEC_PARAMETERS_1(A) clspec_type_##A a1
#define CLSPEC_PARAMETERS_2(A,B) CLSPEC_PARAMETERS_1(A), clspec_type_##B a2
#define CLSPEC_PARAMETERS_3(A,B,C) CLSPEC_PARAMETERS_2(A,B), clspec_type_##C a3
#define CLSPEC_PARAMETERS_4(A,B,C,D) CLSPEC_PARAMETERS_3(A,B,C), clspec_type_##D a4
#define CLSPEC_PARAMETERS_5(A,B,C,D,E) CLSPEC_PARAMETERS_4(A,B,C,D), clspec_type_##E a5
#define CLSPEC_PARAMETERS_6(A,B,C,D,E,F) CLSPEC_PARAMETERS_5(A,B,C,D,E), clspec_type_##F a6
#define CLSPEC_PARAMETERS_7(A,B,C,D,E,F,G) CLSPEC_PARAMETERS_6(A,B,C,D,E,F), clspec_type_##G a7
#define CLSPEC_PARAMETERS_8(A,B,C,D,E,F,G,H) CLSPEC_PARAMETERS_7(A,B,C,D,E,F,G), clspec_type_##H a8
#define CLSPEC_PARAMETERS_9(A,B,C,D,E,F,G,H,I) CLSPEC_PARAMETERS_8(A,B,C,D,E,F,G,H), clspec_type_##I a9
#define CLSPEC_PARAMETERS_10(A,B,C,D,E,F,G,H,I,J) CLSPEC_PARAMETERS_9(A,B,C,D,E,F,G,H,I), clspec_type_##J a10
#define CLSPEC_PARAMETERS_11(A,B,C,D,E,F,G,H,I,J,K) CLSPEC_PARAMETERS_10(A,B,C,D,E,F,G,H,I,J), clspec_type_##K a11
#define CLSPEC_PARAMETERS_12(A,B,C,D,E,F,G,H,I,J,K,L) CLSPEC_PARAMETERS_11(A,B,C,D,E,F,G,H,I,J,K), clspec_type_##L a12
#define CLSPEC_PARAMETERS_13(A,B,C,D,E,F,G,H,I,J,K,L,M) CLSPEC_PARAMETERS_12(A,B,C,D,E,F,G,H,I,J,K,L), clspec_type_##M a13
#define CLSPEC_PARAMETERS_14(A,B,C,D,E,F,G,H,I,J,K,L,M,N) CLSPEC_PARAMETERS_13(A,B,C,D,E,F,G,H,I,J,K,L,M), clspec_type_##N a14
#define CLSPEC_ARGUMENTS_0
#define CLSPEC_ARGUMENTS_1 a1
#define CLSPEC_ARGUMENTS_2 CLSPEC_ARGUMENTS_1, a2
#define CLSPEC_ARGUMENTS_3 CLSPEC_ARGUMENTS_2, a3
#define CLSPEC_ARGUMENTS_4 CLSPEC_ARGUMENTS_3, a4
#define CLSPEC_ARGUMENTS_5 CLSPEC_ARGUMENTS_4, a5
#define CLSPEC_ARGUMENTS_6 CLSPEC_ARGUMENTS_5, a6
#define CLSPEC_ARGUMENTS_7 CLSPEC_ARGUMENTS_6, a7
#define CLSPEC_ARGUMENTS_8 CLSPEC_ARGUMENTS_7, a8
#define CLSPEC_ARGUMENTS_9 CLSPEC_ARGUMENTS_8, a9
#define CLSPEC_ARGUMENTS_10 CLSPEC_ARGUMENTS_9, a10
#define CLSPEC_ARGUMENTS_11 CLSPEC_ARGUMENTS_10, a11
#define CLSPEC_ARGUMENTS_12 CLSPEC_ARGUMENTS_11, a12
#define CLSPEC_ARGUMENTS_13 CLSPEC_ARGUMENTS_12, a13
#define CLSPEC_ARGUMENTS_14 CLSPEC_ARGUMENTS_13, a14
/* clang-format on */

/* For each kind of result: its type, and what a call does when the library lacks the function. */
#define CLSPEC_TYPE_STATUS cl_int
#define CLSPEC_TYPE_PLATFORMS cl_int
#define CLSPEC_TYPE_HANDLE void *
#define CLSPEC_TYPE_POINTER void *
#define CLSPEC_TYPE_NOTHING void
#define CLSPEC_LACK_STATUS(last) CL_INVALID_OPERATION
#define CLSPEC_LACK_PLATFORMS(last) ((last) ? *(cl_uint *)(last) = 0 : 0, CLSPEC_PLATFORM_NOT_FOUND)
#define CLSPEC_LACK_HANDLE(last) ((last) ? *(cl_int *)(last) = CL_INVALID_OPERATION : 0, (void *)0)
#define CLSPEC_LACK_POINTER(last) NULL
#define CLSPEC_LACK_NOTHING(last) (void)0
#define CLSPEC_GIVE_STATUS return
#define CLSPEC_GIVE_PLATFORMS return
#define CLSPEC_GIVE_HANDLE return
#define CLSPEC_GIVE_POINTER return
#define CLSPEC_GIVE_NOTHING

CLSPEC_COLD uintptr_t clspec_first_call(clspec_atomic *target, const char *name)
{
    clspec_store(target, clspec_leader()->function_named(name));
    return clspec_load(target);
}

/* Code that was compiled with dllimport calls through these. Microsoft's C cannot spell their 32-bit names. */
#if defined(CLSPEC_DROP_IN) || (!defined(_WIN64) && !defined(__GNUC__) && !defined(__clang__))
#define CLSPEC_DEFINE_IMPORT(name, bytes)
#elif defined(_WIN64)
#define CLSPEC_DEFINE_IMPORT(name, bytes)      \
    extern const clspec_function __imp_##name; \
    const clspec_function __imp_##name = (clspec_function)name;
#else
#define CLSPEC_DEFINE_IMPORT(name, bytes)                                           \
    extern const clspec_function clspec_##name __asm__("__imp__" #name "@" #bytes); \
    const clspec_function clspec_##name = (clspec_function)name;
#endif

#define CLSPEC_DEFINE_EXPORT(result, name, count, bytes, types)                                                      \
    CLSPEC_ENTRY CLSPEC_TYPE_##result CL_API_CALL cl##name(CLSPEC_PARAMETERS_##count types);                         \
    CLSPEC_ENTRY CLSPEC_FAST CLSPEC_TYPE_##result CL_API_CALL cl##name(CLSPEC_PARAMETERS_##count types)              \
    {                                                                                                                \
        CLSPEC_ENTRY_NAME                                                                                            \
        typedef CLSPEC_TYPE_##result(CL_API_CALL *call)(CLSPEC_PARAMETERS_##count types);                            \
        static clspec_atomic target;                                                                                 \
        uintptr_t function = clspec_load(&target);                                                                   \
        if (!function)                                                                                               \
            function = clspec_first_call(&target, "cl" #name);                                                       \
        CLSPEC_GIVE_##result function ? ((call)function)(CLSPEC_ARGUMENTS_##count) : CLSPEC_LACK_##result(a##count); \
    }                                                                                                                \
    CLSPEC_DEFINE_IMPORT(cl##name, bytes)

#ifdef __cplusplus
extern "C" {
#endif

CLSPEC_EXPORTS(CLSPEC_DEFINE_EXPORT)

#ifdef __cplusplus
}
#endif

#endif
