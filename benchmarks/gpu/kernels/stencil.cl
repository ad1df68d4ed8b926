#define RADIUS 2

/* A 5x5 mean of a square image, through a tile with a halo. */
__kernel void stencil(__global const float *input, __global float *output, int n, __local float *tile)
{
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int left = get_group_id(0) * get_local_size(0) - RADIUS;
    const int top = get_group_id(1) * get_local_size(1) - RADIUS;
    const int width = get_local_size(0) + 2 * RADIUS, height = get_local_size(1) + 2 * RADIUS;
    for (int y = ty; y < height; y += get_local_size(1))
        for (int x = tx; x < width; x += get_local_size(0))
            tile[y * width + x] = input[clamp(top + y, 0, n - 1) * n + clamp(left + x, 0, n - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int y = 0; y <= 2 * RADIUS; y++)
        for (int x = 0; x <= 2 * RADIUS; x++)
            sum += tile[(ty + y) * width + tx + x];
    output[get_global_id(1) * n + get_global_id(0)] = sum * (1.0f / 25);
}
