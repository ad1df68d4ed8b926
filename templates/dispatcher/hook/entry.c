#include "hook/entry.h"

#include "base/atomic.h"
#include "driver/functions.h"
#include "driver/opencl.h"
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
    clspec_store(&clspec_joined, leader);
}

#ifdef _MSC_VER
#pragma section(".CRT$XCT", read)
__declspec(allocate(".CRT$XCT")) static void (*const volatile clspec_constructor)(void) = clspec_join;
#else
__attribute__((constructor(101))) static void clspec_constructor(void)
{
    clspec_join();
}
#endif

CLSPEC_HOT const clspec_dispatcher *clspec_leader(void)
{
    /* Another constructor may call OpenCL first. Naming ours here also keeps the linker from dropping it. */
    if (!clspec_load(&clspec_joined))
        clspec_constructor();
    return (const clspec_dispatcher *)clspec_load(&clspec_joined);
}

#ifndef CLSPEC_LAYER

#ifdef CLSPEC_DROP_IN
#define CLSPEC_ENTRY_NAME CLSPEC_UNDECORATED
#else
#define CLSPEC_ENTRY_NAME
#endif

#define CLSPEC_DEFINE_ENTRY(result, name, slot, parameters, arguments, missing) \
    CLSPEC_ENTRY result CL_API_CALL cl##name parameters;                        \
    CLSPEC_ENTRY CLSPEC_FAST result CL_API_CALL cl##name parameters             \
    {                                                                           \
        CLSPEC_ENTRY_NAME return clspec_leader()->name arguments;               \
    }

#ifdef __cplusplus
extern "C" {
#endif

CLSPEC_SERVED(CLSPEC_DEFINE_ENTRY)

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
