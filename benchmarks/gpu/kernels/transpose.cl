/* Transposes a square matrix in square tiles, padded against bank conflicts. */
__kernel void transpose(__global const float *input, __global float *output, int n, __local float *tile)
{
    const int edge = get_local_size(0);
    const int tx = get_local_id(0), ty = get_local_id(1);
    tile[ty * (edge + 1) + tx] = input[get_global_id(1) * n + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    const int x = get_group_id(1) * edge + tx, y = get_group_id(0) * edge + ty;
    output[y * n + x] = tile[tx * (edge + 1) + ty];
}
