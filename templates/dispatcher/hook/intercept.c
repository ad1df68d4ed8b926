#include "hook/intercept.h"

#include "base/atomic.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/traits.h"
#include "hook/extensions.h"
#include "hook/process.h"
#include "hook/tracking.h"
#include "launch/create.h"
#include "launch/objects.h"
#include "launch/rescue.h"
#include "observe/calls.h"
#include "program/build.h"
#include "program/create.h"
#include "program/link.h"
#include "program/origins.h"
#include "program/queries.h"
#include "source/members.h"
#include "source/table.h"

static clspec_mutex clspec_start_lock = CLSPEC_UNLOCKED;
static clspec_atomic clspec_started;
static int clspec_started_as_layer;

/* The calls that do not go to their handlers: a capture's, or all while the dispatcher is disabled. */
static clspec_functions clspec_detours;

/* The environment is read this late because the application may set it itself. */
CLSPEC_COLD void clspec_start(void)
{
    clspec_lock(&clspec_start_lock);
    if (!clspec_load(&clspec_started)) {
        clspec_read_settings();
        if (!clspec_next()->SetKernelArg)
            clspec_bind(1);
        if (!clspec_next()->SetKernelArg)
            clspec_say("the OpenCL library was not found");
        clspec_note_driver_options();
        clspec_start_tracking(clspec_started_as_layer);
        clspec_start_observing(&clspec_detours);
        if (clspec_settings()->disabled)
            clspec_detours = *clspec_next();
        clspec_log("version " CLSPEC_VERSION " is %s",
                   clspec_settings()->disabled ? "disabled" : "serving this process");
        clspec_store(&clspec_started, 1);
    }
    clspec_unlock(&clspec_start_lock);
}

#define CLSPEC_DEFINE_INTERCEPT(result, name, parameters, arguments, missing, handler)  \
    static CLSPEC_FAST result CL_API_CALL clspec_intercept_##name parameters            \
    {                                                                                   \
        if (!clspec_load(&clspec_started))                                              \
            clspec_start();                                                             \
        if (!clspec_next()->name)                                                       \
            return missing;                                                             \
        return clspec_detours.name ? clspec_detours.name arguments : handler arguments; \
    }
#define CLSPEC_DEFINE_HANDLED(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_INTERCEPT(result, name, parameters, arguments, missing, clspec_on_##name)
#define CLSPEC_DEFINE_OBSERVED(result, name, slot, parameters, arguments, missing) \
    CLSPEC_DEFINE_INTERCEPT(result, name, parameters, arguments, missing, clspec_next()->name)
#define CLSPEC_DEFINE_PROCEDURE(result, name, slot, parameters, arguments, missing)      \
    static void CL_API_CALL clspec_intercept_##name parameters                           \
    {                                                                                    \
        if (!clspec_load(&clspec_started))                                               \
            clspec_start();                                                              \
        if (clspec_next()->name)                                                         \
            (clspec_detours.name ? clspec_detours.name : clspec_next()->name) arguments; \
    }

CLSPEC_HANDLED(CLSPEC_DEFINE_HANDLED)
CLSPEC_OBSERVED_FUNCTIONS(CLSPEC_DEFINE_OBSERVED)
CLSPEC_OBSERVED_PROCEDURES(CLSPEC_DEFINE_PROCEDURE)

#define CLSPEC_MATCH_INTERCEPT(result, name, slot, parameters, arguments, missing) \
    if (!strcmp(wanted, "cl" #name) && clspec_next()->name)                        \
        return (uintptr_t)clspec_intercept_##name;

uintptr_t clspec_intercept_named(const char *wanted)
{
    CLSPEC_SERVED(CLSPEC_MATCH_INTERCEPT)
    return 0;
}

#define CLSPEC_TAKE_SLOT(result, name, slot, parameters, arguments, missing) \
    below.name = (slot) < length ? (clspec_##name##_call)table[slot] : NULL;

/* A loader has made the dispatcher a layer. From now on calls go to the layer below: through the loader they
   would come back here. Any loader can serve any handle, so the first one stays. */
static void clspec_become_layer(const uintptr_t *table, size_t length)
{
    clspec_lock(&clspec_start_lock);
    if (!clspec_started_as_layer) {
        clspec_functions below;
        CLSPEC_CALLED(CLSPEC_TAKE_SLOT)
        clspec_set_next(&below);
        if (clspec_settings()->disabled)
            clspec_detours = below;
        clspec_started_as_layer = 1;
        clspec_start_tracking(1);
    }
    clspec_unlock(&clspec_start_lock);
    clspec_start();
}

#ifdef _WIN32

static uintptr_t clspec_function_named(const char *name)
{
    uintptr_t function = clspec_library_function(name), intercept = clspec_intercept_named(name);
    if (!function)
        clspec_start(); /* It says so if there is no library. */
    return intercept ? intercept : function;
}

#ifndef CLSPEC_DROP_IN
static void clspec_log_if_unused(void)
{
    if (clspec_load(&clspec_started))
        return;
    clspec_read_settings();
    clspec_log("no OpenCL call reached the dispatcher. A DLL that was linked with a static OpenCL.lib needs a clspec.c "
               "of its own");
}

void clspec_expect_calls(void)
{
    atexit(clspec_log_if_unused);
}
#endif

static int clspec_has_started(void)
{
    return clspec_load(&clspec_started) != 0;
}

#endif

#define CLSPEC_NAME_INTERCEPT(result, name, slot, parameters, arguments, missing) clspec_intercept_##name,

static const clspec_dispatcher clspec_own = {CLSPEC_VERSION,
                                             clspec_add_member,
                                             clspec_become_layer,
                                             clspec_list_sizes,
                                             clspec_prepare_size,
                                             clspec_describe_origin,
                                             clspec_adopt_origin,
#ifdef _WIN32
                                             clspec_function_named,
                                             clspec_has_started,
#endif
                                             CLSPEC_SERVED(CLSPEC_NAME_INTERCEPT)};

const clspec_dispatcher *clspec_own_dispatcher(void)
{
    return &clspec_own;
}
