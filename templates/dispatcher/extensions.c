/* Extensions set arguments through pointers that the driver hands out. The application gets wrappers that
   note those calls. A setter that cannot be wrapped ends all redirection. */

#define CLSPEC_WRAPPERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#define CLSPEC_WRAPPER_COUNT 8

static clspec_atomic clspec_wrapped[CLSPEC_WRAPPER_COUNT]; /* the drivers' own functions */
static clspec_atomic clspec_foreign_setter;

static cl_int clspec_set_pointer(clspec_pointer_setter setter, cl_kernel handle, cl_uint index, const void *value)
{
    cl_int status = setter(handle, index, value);
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (kernel && status == CL_SUCCESS)
        clspec_note_pointer(kernel, index, value, setter);
    return status;
}

#define CLSPEC_DEFINE_WRAPPER(n)                                                                           \
    static cl_int CL_API_CALL clspec_wrapper_##n(cl_kernel handle, cl_uint index, const void *value)       \
    {                                                                                                      \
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
    clspec_lock(&clspec_books);
    for (n = 0; n < CLSPEC_WRAPPER_COUNT && !wrapper; n++) {
        if (!clspec_load(&clspec_wrapped[n]))
            clspec_store(&clspec_wrapped[n], function);
        if (function == clspec_load(&clspec_wrapped[n]) || function == (uintptr_t)clspec_wrappers[n])
            wrapper = (uintptr_t)clspec_wrappers[n];
    }
    clspec_unlock(&clspec_books);
    return wrapper;
}

static int clspec_takes_pointer(const char *name)
{
    return !strcmp(name, "clSetKernelArgMemPointerINTEL") || !strncmp(name, "clSetKernelArgSVMPointer", 24) ||
           (sizeof(void *) == 8 && !strcmp(name, "clSetKernelArgDevicePointerEXT"));
}

static uintptr_t clspec_gate_named(const char *name);

static void *clspec_hand_out(const char *name, void *function)
{
    uintptr_t instead;
    if (!function || !name || clspec_settings.disabled)
        return function;
    instead = clspec_gate_named(name); /* Some drivers hand out the core functions too. */
    if (!instead && clspec_takes_pointer(name))
        instead = clspec_wrap((uintptr_t)function);
    if (instead)
        return (void *)instead;
    if (!strncmp(name, "clSetKernel", 11)) {
        clspec_store(&clspec_foreign_setter, 1);
        clspec_say("%s can change kernels unseen, so they all run unspecialized from now on", name);
    }
    return function;
}

static void *clspec_on_GetExtensionFunctionAddress(const char *name)
{
    return clspec_hand_out(name, clspec_next.GetExtensionFunctionAddress(name));
}

/* Why launches must go to the original for now, or NULL. */
CLSPEC_HOT const char *clspec_why_alone(const clspec_kernel *kernel)
{
    if (kernel->unset)
        return "not all of its arguments were set where clspec could see it";
    if (clspec_load(&clspec_foreign_setter))
        return "an extension may set its arguments where clspec cannot see it";
    return (const char *)clspec_load(&kernel->alone);
}
