#include "driver/queries.h"

#include "base/buffer.h"
#include "base/sizes.h"
#include "driver/functions.h"
#include "driver/opencl.h"

const char *clspec_platform_text(cl_device_id device, cl_uint what, clspec_buffer *into)
{
    cl_platform_id platform;
    return CLSPEC_ASK(platform, GetDeviceInfo, device, CL_DEVICE_PLATFORM) &&
                   CLSPEC_FETCH(into, GetPlatformInfo, platform, what)
               ? into->data
               : "";
}

size_t clspec_stated_limit(cl_kernel kernel, cl_device_id device)
{
    size_t limit;
    return CLSPEC_ASK(limit, GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE) ? limit : 0;
}

clspec_key clspec_required_size(cl_kernel kernel, cl_device_id device)
{
    size_t size[3];
    return CLSPEC_ASK(size, GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
               ? clspec_key_of(3, size)
               : CLSPEC_NOT_BUILT;
}

int clspec_exceeds_local_memory(cl_kernel kernel, cl_device_id device, uint64_t bytes[2])
{
    return CLSPEC_ASK(bytes[0], GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) &&
           CLSPEC_ASK(bytes[1], GetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) && bytes[0] > bytes[1];
}

int clspec_has_partial_groups(cl_device_id device)
{
    cl_uint supported;
    return !CLSPEC_ASK(supported, GetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) || supported;
}

int clspec_fetch_binary(cl_program handle, cl_device_id device, clspec_buffer *into)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER, sizes = CLSPEC_EMPTY_BUFFER;
    char **binaries = NULL;
    size_t count = 0, i;
    int found = 0;
    if (CLSPEC_FETCH(&devices, GetProgramInfo, handle, CL_PROGRAM_DEVICES) &&
        CLSPEC_FETCH(&sizes, GetProgramInfo, handle, CL_PROGRAM_BINARY_SIZES) &&
        CLSPEC_COUNT(sizes, size_t) >= CLSPEC_COUNT(devices, cl_device_id) &&
        (binaries = (char **)calloc(CLSPEC_COUNT(sizes, size_t) + 1, sizeof *binaries)) != NULL)
        count = CLSPEC_COUNT(devices, cl_device_id);
    for (i = 0; i < count && (binaries[i] = (char *)malloc(CLSPEC_ITEMS(sizes, size_t)[i] + 1)) != NULL; i++)
        continue; /* Not every driver accepts NULL for the other devices. */
    if (count && i == count &&
        clspec_next()->GetProgramInfo(handle, CL_PROGRAM_BINARIES, count * sizeof *binaries, (void *)binaries, NULL) ==
            CL_SUCCESS)
        for (i = 0; i < count && !found; i++)
            if (count == 1 || CLSPEC_ITEMS(devices, cl_device_id)[i] == device) {
                clspec_append(into, binaries[i], CLSPEC_ITEMS(sizes, size_t)[i]);
                found = into->size && !into->failed;
            }
    for (i = 0; i < count; i++)
        free(binaries[i]);
    free((void *)binaries);
    free(devices.data);
    free(sizes.data);
    return found;
}

int clspec_has_build_status(cl_program handle, cl_int wanted)
{
    clspec_buffer devices = CLSPEC_EMPTY_BUFFER;
    size_t count =
        CLSPEC_FETCH(&devices, GetProgramInfo, handle, CL_PROGRAM_DEVICES) ? CLSPEC_COUNT(devices, cl_device_id) : 0;
    int found = 0;
    for (size_t i = 0; i < count; i++) {
        cl_int status;
        found |= CLSPEC_ASK(status, GetProgramBuildInfo, handle, CLSPEC_ITEMS(devices, cl_device_id)[i],
                            CL_PROGRAM_BUILD_STATUS) &&
                 status == wanted;
    }
    free(devices.data);
    return found;
}

cl_int clspec_answer(const void *answer, size_t answer_size, size_t size, void *value, size_t *size_ret)
{
    if (value && size < answer_size)
        return CL_INVALID_VALUE;
    if (value)
        memcpy(value, answer, answer_size);
    if (size_ret)
        *size_ret = answer_size;
    return CL_SUCCESS;
}

cl_int clspec_answer_text(const char *text, size_t size, void *value, size_t *size_ret)
{
    return clspec_answer(text, strlen(text) + 1, size, value, size_ret);
}
