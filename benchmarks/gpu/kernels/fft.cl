/* A radix-2 Stockham transform. Each group takes twice as many points as it has items. */
__kernel void fft(__global const float2 *input, __global float2 *output, __local float2 *points)
{
    const int id = get_local_id(0), middle = get_local_size(0);
    const int first = get_group_id(0) * 2 * middle;
    points[id] = input[first + id];
    points[id + middle] = input[first + id + middle];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int span = 1; span <= middle; span *= 2) {
        const int k = id & (span - 1);
        const float angle = -M_PI_F * k / span;
        const float2 turn = (float2)(native_cos(angle), native_sin(angle));
        const float2 even = points[id], odd = points[id + middle];
        const float2 turned = (float2)(odd.x * turn.x - odd.y * turn.y, odd.x * turn.y + odd.y * turn.x);
        barrier(CLK_LOCAL_MEM_FENCE);
        points[2 * id - k] = even + turned;
        points[2 * id - k + span] = even - turned;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    output[first + id] = points[id];
    output[first + id + middle] = points[id + middle];
}
