// The kernels are compiled into the program as a string.
#pragma once

inline constexpr char kernel_source[] = R"CLC(
// Replaces each group's samples by their running sums.
__kernel void accumulate(__global uint *samples, __local uint *sums)
{
    const uint id = get_local_id(0);
    sums[id] = samples[get_global_id(0)];
    for (uint step = 1; step < get_local_size(0); step *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint earlier = id >= step ? sums[id - step] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += earlier;
    }
    samples[get_global_id(0)] = sums[id];
}
)CLC";
