#include "program/queries.h"

#include "base/atomic.h"
#include "base/buffer.h"
#include "compile/builds.h"
#include "driver/functions.h"
#include "driver/opencl.h"
#include "driver/queries.h"
#include "program/catalogue.h"
#include "program/logs.h"
#include "program/order.h"
#include "program/registry.h"
#include "variant/binaries.h"

size_t clspec_visible_kernels(cl_program handle, int in_order, clspec_buffer *names)
{
    clspec_program *program = clspec_find_counted_program(handle);
    clspec_catalogue *catalogue = program ? clspec_hold_catalogue(program, 0) : clspec_read_catalogue(handle);
    size_t count = 0;
    if (catalogue && catalogue->visible_count < catalogue->count) {
        clspec_append_text(names,
                           program && in_order ? clspec_ordered_names(program, catalogue) : catalogue->visible.data);
        count = names->failed ? 0 : catalogue->visible_count;
    }
    clspec_drop_catalogue(catalogue);
    return count;
}

static void clspec_remember_binaries(clspec_program *program, unsigned char *const *binaries)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER, sizes = CLSPEC_EMPTY_BUFFER;
    size_t i;
    if (CLSPEC_FETCH(&devices, GetProgramInfo, program->handle, CL_PROGRAM_DEVICES) &&
        CLSPEC_FETCH(&sizes, GetProgramInfo, program->handle, CL_PROGRAM_BINARY_SIZES))
        for (i = 0; i < CLSPEC_COUNT(devices, cl_device_id) && i < CLSPEC_COUNT(sizes, size_t); i++) {
            clspec_build *build = clspec_build_for(program, CLSPEC_ITEMS(devices, cl_device_id)[i]);
            if (build && binaries[i] && CLSPEC_ITEMS(sizes, size_t)[i])
                clspec_remember_binary(binaries[i], CLSPEC_ITEMS(sizes, size_t)[i], build);
            if (build && clspec_load(&build->has_variants))
                clspec_publish_binaries(build);
            clspec_drop_build(build);
        }
    free(devices.data);
    free(sizes.data);
}

static cl_int clspec_answer_kernels(cl_program handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    clspec_buffer names = CLSPEC_EMPTY_BUFFER;
    size_t count = clspec_visible_kernels(handle, what == CL_PROGRAM_KERNEL_NAMES && value, &names);
    cl_int status = !count ? clspec_next()->GetProgramInfo(handle, what, size, value, size_ret)
                    : what == CL_PROGRAM_NUM_KERNELS ? clspec_answer(&count, sizeof count, size, value, size_ret)
                                                     : clspec_answer_text(names.data, size, value, size_ret);
    free(names.data);
    return status;
}

cl_int clspec_on_GetProgramInfo(cl_program handle, cl_uint what, size_t size, void *value, size_t *size_ret)
{
    clspec_program *program = clspec_find_counted_program(handle);
    cl_int status;
    if (what == CL_PROGRAM_NUM_KERNELS || what == CL_PROGRAM_KERNEL_NAMES)
        return clspec_answer_kernels(handle, what, size, value, size_ret);
    if (what == CL_PROGRAM_SOURCE && program && program->splicer)
        return clspec_answer_text(program->source.data, size, value, size_ret);
    status = clspec_next()->GetProgramInfo(handle, what, size, value, size_ret);
    if (what == CL_PROGRAM_BINARIES && program && value && status == CL_SUCCESS)
        clspec_remember_binaries(program, (unsigned char *const *)value);
    return status;
}

static cl_int clspec_answer_log(cl_program handle, cl_device_id device, size_t size, void *value, size_t *size_ret)
{
    const clspec_program *program = clspec_find_counted_program(handle);
    clspec_buffer log = CLSPEC_EMPTY_BUFFER;
    cl_int status =
        program && clspec_renumbered_log(program, device, &log)
            ? clspec_answer_text(log.data, size, value, size_ret)
            : clspec_next()->GetProgramBuildInfo(handle, device, CL_PROGRAM_BUILD_LOG, size, value, size_ret);
    free(log.data);
    return status;
}

static cl_int clspec_answer_options(cl_program handle, cl_device_id device, size_t size, void *value, size_t *size_ret)
{
    const cl_uint what = CL_PROGRAM_BUILD_OPTIONS;
    clspec_program *program = clspec_find_counted_program(handle);
    clspec_build *build = program && program->source.size ? clspec_build_for(program, device) : NULL;
    size_t given;
    cl_int status = build && build->may_hold_copies &&
                            clspec_next()->GetProgramBuildInfo(handle, device, what, 0, NULL, &given) == CL_SUCCESS
                        ? clspec_answer_text(build->options.data, size, value, size_ret)
                        : clspec_next()->GetProgramBuildInfo(handle, device, what, size, value, size_ret);
    clspec_drop_build(build);
    return status;
}

cl_int clspec_on_GetProgramBuildInfo(cl_program handle, cl_device_id device, cl_uint what, size_t size, void *value,
                                     size_t *size_ret)
{
    if (what == CL_PROGRAM_BUILD_LOG)
        return clspec_answer_log(handle, device, size, value, size_ret);
    if (what == CL_PROGRAM_BUILD_OPTIONS)
        return clspec_answer_options(handle, device, size, value, size_ret);
    return clspec_next()->GetProgramBuildInfo(handle, device, what, size, value, size_ret);
}
