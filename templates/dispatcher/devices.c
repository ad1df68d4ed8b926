/* Asking the driver about devices, programs and kernels. */

#define CLSPEC_AMD 0x1002
#define CLSPEC_NVIDIA 0x10DE

/* Puts the answer to a query of any length in `into`, and tells whether there was one. The last arguments
   are the query's own, up to its name. */
#define CLSPEC_FETCH(into, query, ...)                                                                     \
    (clspec_next.query(__VA_ARGS__, 0, NULL, &(into)->size) == CL_SUCCESS &&                               \
     clspec_make_room(into, (into)->size) &&                                                               \
     clspec_next.query(__VA_ARGS__, (into)->size, (into)->data, NULL) == CL_SUCCESS)

/* The same for an answer that has the size of `variable`. */
#define CLSPEC_ASK(variable, query, ...)                                                                   \
    (clspec_next.query(__VA_ARGS__, sizeof(variable), &(variable), NULL) == CL_SUCCESS)

static cl_uint clspec_vendor_of(cl_device_id device)
{
    cl_uint vendor;
    return CLSPEC_ASK(vendor, GetDeviceInfo, device, CL_DEVICE_VENDOR_ID) ? vendor : 0;
}

static const char *clspec_platform_text(cl_device_id device, cl_uint what, clspec_buffer *into)
{
    cl_platform_id platform;
    return CLSPEC_ASK(platform, GetDeviceInfo, device, CL_DEVICE_PLATFORM) &&
                   CLSPEC_FETCH(into, GetPlatformInfo, platform, what)
               ? into->data
               : "";
}

static int clspec_is_pocl(cl_device_id device)
{
    clspec_buffer version = CLSPEC_EMPTY_BUFFER;
    int found = strstr(clspec_platform_text(device, CL_PLATFORM_VERSION, &version), "PoCL") != NULL;
    free(version.data);
    return found;
}

/* What the driver says that the kernel can run at, or 0. It is often too low. */
static size_t clspec_stated_limit(cl_kernel kernel, cl_device_id device)
{
    size_t limit;
    return CLSPEC_ASK(limit, GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_WORK_GROUP_SIZE) ? limit : 0;
}

#define CLSPEC_NOT_BUILT (~(clspec_key)0)

/* The size that the driver says the kernel requires: 0 for none, CLSPEC_NOT_BUILT if it does not say. */
static clspec_key clspec_required_size(cl_kernel kernel, cl_device_id device)
{
    size_t size[3];
    return CLSPEC_ASK(size, GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE)
               ? clspec_key_of(3, size)
               : CLSPEC_NOT_BUILT;
}

/* AMD's drivers, and others that state exactly the default cap, may run more than they state. */
static int clspec_is_true_limit(cl_device_id device, size_t stated)
{
    return stated != CLSPEC_DEFAULT_CAP && clspec_vendor_of(device) != CLSPEC_AMD;
}

/* The largest group that is worth a variant. */
static uint64_t clspec_device_limit(cl_device_id device)
{
    uint64_t limit = clspec_joint_config().max_size;
    size_t stated;
    if (CLSPEC_ASK(stated, GetDeviceInfo, device, CL_DEVICE_MAX_WORK_GROUP_SIZE) && stated < limit &&
        clspec_is_true_limit(device, stated))
        return stated;
    return limit;
}

static int clspec_fits_device(cl_device_id device, clspec_key key)
{
    size_t stated[16] = {0};
    int i;
    if (CLSPEC_ASK(stated, GetDeviceInfo, device, CL_DEVICE_MAX_WORK_ITEM_SIZES))
        for (i = 0; i < 3; i++)
            if (clspec_extent(key, i) > stated[i] && clspec_is_true_limit(device, stated[i]))
                return 0;
    return clspec_items(key) <= clspec_device_limit(device);
}

static int clspec_fits_local_memory(cl_kernel kernel, cl_device_id device)
{
    uint64_t used, available;
    return !CLSPEC_ASK(used, GetKernelWorkGroupInfo, kernel, device, CL_KERNEL_LOCAL_MEM_SIZE) ||
           !CLSPEC_ASK(available, GetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE) || used <= available;
}

/* Before OpenCL 3.0 there was no query, and no choice. */
static int clspec_has_partial_groups(cl_device_id device)
{
    cl_uint supported;
    return !CLSPEC_ASK(supported, GetDeviceInfo, device, CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT) || supported;
}
