/* Sorts each group's values. */
__kernel void bitonic(__global const float *input, __global float *output, __local float *keys)
{
    const uint id = get_local_id(0), size = get_local_size(0);
    keys[id] = input[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint run = 2; run <= size; run <<= 1) {
        for (uint distance = run >> 1; distance > 0; distance >>= 1) {
            const uint partner = id ^ distance;
            if (partner > id) {
                const float own = keys[id], other = keys[partner];
                if ((own > other) == ((id & run) == 0)) {
                    keys[id] = other;
                    keys[partner] = own;
                }
            }
            barrier(CLK_LOCAL_MEM_FENCE);
        }
    }
    output[get_global_id(0)] = keys[id];
}
