#define BINS 256

/* Counts bytes in local memory, then merges the groups' counts. */
__kernel void histogram(__global const uchar *input, __global uint *counts, uint count)
{
    __local uint own[BINS];
    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        own[bin] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_global_id(0); i < count; i += get_global_size(0))
        atomic_inc(&own[input[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint bin = get_local_id(0); bin < BINS; bin += get_local_size(0))
        atomic_add(&counts[bin], own[bin]);
}
