/* Shared by all kernel files. */
#ifndef DEVICE_H
#define DEVICE_H

#ifdef __CUDACC__
#define KERNEL extern "C" __global__
#define GLOBAL
#else
#define KERNEL __kernel
#define GLOBAL __global
#endif

#define STANDARD_ARGS GLOBAL const float *input, GLOBAL float *output, const int count, const float factor
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#define GROUP_ITEMS get_local_size(0)
#define MAX_GROUP 1024

static inline float group_sum(__local float *scratch, float value)
{
    const int lid = get_local_id(0);
    scratch[lid] = value;
    for (int active = get_local_size(0); active > 1; active = (active + 1) / 2) {
        SYNC();
        if (lid < active / 2)
            scratch[lid] += scratch[lid + (active + 1) / 2];
    }
    SYNC();
    return scratch[0];
}

#endif
