#include "launch/launch.h"

#include "driver/functions.h"
#include "driver/opencl.h"

CLSPEC_HOT cl_int clspec_enqueue(const clspec_launch *launch, cl_kernel handle, const size_t *global,
                                 const size_t *local)
{
    return clspec_next()->EnqueueNDRangeKernel(launch->queue, handle, launch->work_dim, launch->offset, global, local,
                                               launch->wait_count, launch->waits, launch->event);
}

CLSPEC_HOT int clspec_is_refusal(cl_int status)
{
    return status == CL_INVALID_WORK_GROUP_SIZE || status == CL_INVALID_WORK_ITEM_SIZE || status == CL_OUT_OF_RESOURCES;
}
