#include "hook/extensions.h"

#include "base/atomic.h"
#include "base/messages.h"
#include "base/settings.h"
#include "base/system.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "hook/intercept.h"
#include "launch/arguments.h"
#include "launch/kernels.h"

#define CLSPEC_WRAPPERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define CLSPEC_WRAPPER_COUNT 8

static clspec_atomic clspec_wrapped[CLSPEC_WRAPPER_COUNT]; /* the drivers' own functions */
static clspec_mutex clspec_wrappers_lock = CLSPEC_UNLOCKED;

cl_int clspec_set_pointer(clspec_pointer_setter setter, cl_kernel handle, cl_uint index, const void *value)
{
    cl_int status = setter(handle, index, value);
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && status == CL_SUCCESS)
        clspec_note_pointer(&kernel->arguments, index, value, setter);
    else if (kernel)
        clspec_note_failed_argument(kernel, index);
    return status;
}

#define CLSPEC_DEFINE_WRAPPER(n)                                                                                 \
    static cl_int CL_API_CALL clspec_wrapper_##n(cl_kernel handle, cl_uint index, const void *value)             \
    {                                                                                                            \
        return clspec_set_pointer((clspec_pointer_setter)clspec_load(&clspec_wrapped[n]), handle, index, value); \
    }
#define CLSPEC_NAME_WRAPPER(n) clspec_wrapper_##n,

CLSPEC_WRAPPERS(CLSPEC_DEFINE_WRAPPER)

static const clspec_pointer_setter clspec_wrappers[] = {CLSPEC_WRAPPERS(CLSPEC_NAME_WRAPPER)};

/* One look-up may pass through here twice, so a wrapper stands for itself. Returns 0 when none is left. */
static uintptr_t clspec_wrap(uintptr_t function)
{
    uintptr_t wrapper = 0;
    int n;
    clspec_lock(&clspec_wrappers_lock);
    for (n = 0; n < CLSPEC_WRAPPER_COUNT && !wrapper; n++) {
        if (!clspec_load(&clspec_wrapped[n]))
            clspec_store(&clspec_wrapped[n], function);
        if (function == clspec_load(&clspec_wrapped[n]) || function == (uintptr_t)clspec_wrappers[n])
            wrapper = (uintptr_t)clspec_wrappers[n];
    }
    clspec_unlock(&clspec_wrappers_lock);
    return wrapper;
}

static int clspec_takes_pointer(const char *name)
{
    return !strcmp(name, "clSetKernelArgMemPointerINTEL") || !strncmp(name, "clSetKernelArgSVMPointer", 24) ||
           (sizeof(void *) == 8 && !strcmp(name, "clSetKernelArgDevicePointerEXT"));
}

void *clspec_wrap_extension(const char *name, void *function)
{
    uintptr_t instead;
    if (!function || !name || clspec_settings()->disabled)
        return function;
    instead = clspec_intercept_named(name); /* Some drivers hand out the core functions too. */
    if (!instead && clspec_takes_pointer(name))
        instead = clspec_wrap((uintptr_t)function);
    if (instead)
        return (void *)instead;
    if (!strncmp(name, "clSetKernel", 11)) {
        clspec_stop_redirecting();
        clspec_say("%s can change kernels unseen, so they all run unspecialized from now on", name);
    }
    return function;
}

void *clspec_on_GetExtensionFunctionAddress(const char *name)
{
    return clspec_wrap_extension(name, clspec_next()->GetExtensionFunctionAddress(name));
}
