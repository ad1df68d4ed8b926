/* Each group sums twice as many values as it has items. */
__kernel void reduce(__global const float *input, __global float *sums, uint count, __local float *partial)
{
    const uint id = get_local_id(0);
    const uint i = get_group_id(0) * get_local_size(0) * 2 + id;
    float sum = i < count ? input[i] : 0.0f;
    if (i + get_local_size(0) < count)
        sum += input[i + get_local_size(0)];
    partial[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint stride = get_local_size(0) / 2; stride > 0; stride >>= 1) {
        if (id < stride)
            partial[id] += partial[id + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (id == 0)
        sums[get_group_id(0)] = partial[0];
}
