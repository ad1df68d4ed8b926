/* An inclusive prefix sum within each group. */
__kernel void scan(__global const float *input, __global float *output, __local float *sums)
{
    const int id = get_local_id(0);
    sums[id] = input[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 1; step < get_local_size(0); step *= 2) {
        const float earlier = id >= step ? sums[id - step] : 0.0f;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[id] += earlier;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    output[get_global_id(0)] = sums[id];
}
