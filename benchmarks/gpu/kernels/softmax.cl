float group_reduce(__local float *partial, float value, bool maximum)
{
    const int id = get_local_id(0);
    partial[id] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        if (id < stride)
            partial[id] = maximum ? fmax(partial[id], partial[id + stride]) : partial[id] + partial[id + stride];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    value = partial[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

/* One group takes one row. */
__kernel void softmax(__global const float *input, __global float *output, int columns, __local float *partial)
{
    const int row = get_group_id(0) * columns;
    float peak = -INFINITY, sum = 0.0f;
    for (int i = get_local_id(0); i < columns; i += get_local_size(0))
        peak = fmax(peak, input[row + i]);
    peak = group_reduce(partial, peak, true);
    for (int i = get_local_id(0); i < columns; i += get_local_size(0))
        sum += exp(input[row + i] - peak);
    sum = group_reduce(partial, sum, false);
    for (int i = get_local_id(0); i < columns; i += get_local_size(0))
        output[row + i] = exp(input[row + i] - peak) / sum;
}
