#include "launch/kernels.h"

#include "base/atomic.h"
#include "base/map.h"
#include "base/system.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "driver/watch.h"
#include "launch/arguments.h"
#include "launch/copies.h"
#include "launch/objects.h"
#include "launch/overruns.h"
#include "launch/routes.h"
#include "program/registry.h"
#include "source/members.h"

static clspec_mutex clspec_kernels_lock = CLSPEC_UNLOCKED;
static clspec_map clspec_kernels;
static clspec_atomic clspec_has_unseen_setter;

CLSPEC_HOT clspec_kernel *clspec_find_kernel(cl_kernel handle)
{
    return (clspec_kernel *)clspec_map_find(&clspec_kernels, handle);
}

/* Hidden kernels go with the application's, or they would block a rebuild. */
static void clspec_free_kernel(clspec_kernel *kernel)
{
    for (size_t i = 0; i < kernel->copies.count; i++)
        clspec_free_routes(&kernel->copies.at[i].routes);
    clspec_free_routes(&kernel->demanded.first);
    clspec_close_context(kernel->program->context);
    clspec_uncount_kernel(kernel->program);
    clspec_close_arguments(&kernel->arguments);
    clspec_close_overrun_limit(kernel->overruns);
    free(kernel->copies.at);
    free((void *)kernel->observed);
    free(kernel->name.data);
    free(kernel);
}

void clspec_forget_kernel(cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (!kernel)
        return;
    clspec_lock(&clspec_kernels_lock);
    clspec_map_erase(&clspec_kernels, handle);
    clspec_unlock(&clspec_kernels_lock);
    clspec_free_kernel(kernel);
}

static int clspec_describe_kernel(clspec_kernel *kernel)
{
    cl_uint declared;
    if (!CLSPEC_FETCH(&kernel->name, GetKernelInfo, kernel->handle, CL_KERNEL_FUNCTION_NAME) ||
        !CLSPEC_ASK(declared, GetKernelInfo, kernel->handle, CL_KERNEL_NUM_ARGS) ||
        !clspec_open_arguments(&kernel->arguments, declared))
        return 0;
    if (clspec_is_skipped(kernel->name.data))
        kernel->original_only = (uintptr_t)"clspec.toml says to skip it";
    else if (!clspec_watch_kernel(kernel->handle, &kernel->program->visibility))
        kernel->original_only = (uintptr_t)"its driver's calls cannot be watched; start the program with `clspec run`";
    clspec_find_copies(&kernel->copies, kernel->program, kernel->name.data);
    kernel->overruns = clspec_open_overrun_limit(kernel->program, kernel->name.data);
    return 1;
}

clspec_kernel *clspec_register_kernel(cl_program program_handle, cl_kernel handle)
{
    clspec_program *program;
    clspec_kernel *kernel;
    int registered = 0;
    if (!handle)
        return NULL;
    clspec_forget_kernel(handle);
    if ((program = clspec_count_kernel(program_handle)) == NULL)
        return NULL;
    kernel = (clspec_kernel *)calloc(1, sizeof *kernel);
    if (!kernel || !clspec_open_context(program->context, program->visibility.is_watched)) {
        clspec_uncount_kernel(program);
        free(kernel);
        return NULL;
    }
    kernel->handle = handle;
    kernel->program = program;
    kernel->references = 1;
    kernel->generation = clspec_load(&program->generation);
    if (clspec_describe_kernel(kernel)) {
        clspec_lock(&clspec_kernels_lock);
        registered = clspec_map_put(&clspec_kernels, handle, kernel);
        clspec_unlock(&clspec_kernels_lock);
    }
    if (registered)
        return kernel;
    clspec_free_kernel(kernel);
    return NULL;
}

int clspec_is_current(const clspec_kernel *kernel)
{
    return kernel->generation == clspec_load(&kernel->program->generation);
}

CLSPEC_COLD void clspec_note_failed_argument(clspec_kernel *kernel, cl_uint index)
{
    if (!kernel->program->traits.keeps_failed_arguments)
        clspec_unset_argument(&kernel->arguments, index);
}

void clspec_stop_redirecting(void)
{
    clspec_store(&clspec_has_unseen_setter, 1);
}

CLSPEC_HOT const char *clspec_why_original_only(const clspec_kernel *kernel)
{
    if (kernel->arguments.unset)
        return "not all of its arguments were set, or not where clspec could see it";
    if (clspec_load(&clspec_has_unseen_setter))
        return "an extension may set its arguments where clspec cannot see it";
    return (const char *)clspec_load(&kernel->original_only);
}
