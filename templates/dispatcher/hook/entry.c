#include "hook/entry.h"

#include "base/atomic.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "hook/children_windows.h"
#include "hook/intercept.h"
#include "hook/process.h"
#include "source/members.h"

static clspec_atomic clspec_joined;

/* Modules start one at a time, so this needs no lock. The leader binds at once, to be there before the
   application looks any function up. */
CLSPEC_COLD void clspec_join(void)
{
    const clspec_dispatcher *leader;
    if (clspec_load(&clspec_joined))
        return;
    leader = clspec_choose_leader();
    clspec_pin();
    if (leader != clspec_own_dispatcher())
        leader->add_member(clspec_first_member());
#ifndef CLSPEC_LAYER
    else
        clspec_bind(0);
#endif
#if defined(_WIN32) && defined(CLSPEC_DROP_IN)
    clspec_follow_children();
#elif defined(_WIN32)
    if (leader == clspec_own_dispatcher())
        clspec_expect_calls();
#endif
    clspec_store(&clspec_joined, leader);
}

#ifdef _MSC_VER
/* /GL drops a constructor that nothing names, as in an executable with no OpenCL call, unless the linker is told. */
#ifdef _M_IX86
#pragma comment(linker, "/INCLUDE:_clspec_constructor")
#else
#pragma comment(linker, "/INCLUDE:clspec_constructor")
#endif
#pragma section(".CRT$XCT", read)
EXTERN_C void (*const clspec_constructor)(void);
__declspec(allocate(".CRT$XCT")) void (*const clspec_constructor)(void) = clspec_join;
#else
__attribute__((constructor(101))) static void clspec_constructor(void)
{
    clspec_join();
}
#endif

CLSPEC_HOT const clspec_dispatcher *clspec_leader(void)
{
    /* Another constructor may call OpenCL first. */
    if (!clspec_load(&clspec_joined))
        clspec_join();
    return (const clspec_dispatcher *)clspec_load(&clspec_joined);
}

#ifndef CLSPEC_LAYER

#define CLSPEC_DEFINE_ENTRY(result, name, slot, parameters, arguments, missing) \
    CLSPEC_ENTRY result CL_API_CALL cl##name parameters;                        \
    CLSPEC_ENTRY CLSPEC_FAST result CL_API_CALL cl##name parameters             \
    {                                                                           \
        return clspec_leader()->name arguments;                                 \
    }
#define CLSPEC_DEFINE_VOID_ENTRY(result, name, slot, parameters, arguments, missing) \
    CLSPEC_ENTRY void CL_API_CALL cl##name parameters;                               \
    CLSPEC_ENTRY void CL_API_CALL cl##name parameters                                \
    {                                                                                \
        clspec_leader()->name arguments;                                             \
    }

#ifdef __cplusplus
extern "C" {
#endif

#ifdef CLSPEC_DEFINES_SERVED
CLSPEC_HANDLED(CLSPEC_DEFINE_ENTRY)
CLSPEC_OBSERVED_FUNCTIONS(CLSPEC_DEFINE_ENTRY)
CLSPEC_OBSERVED_PROCEDURES(CLSPEC_DEFINE_VOID_ENTRY)
#endif

CLSPEC_ENTRY size_t clspec_sizes(const char *kernel, size_t (*sizes)[3], size_t capacity)
{
    return clspec_leader()->sizes(kernel, sizes, capacity);
}

CLSPEC_ENTRY int clspec_prepare(cl_kernel kernel, cl_device_id device, unsigned work_dim, const size_t *local_size)
{
    return clspec_leader()->prepare(kernel, device, work_dim, local_size);
}

#ifdef __cplusplus
}
#endif

#endif
