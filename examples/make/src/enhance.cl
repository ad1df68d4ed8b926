/* Cleans up the 8-bit image of a line-scan camera. Every kernel works at any group size up to 1024. */

#define MAX_GROUP 1024
#define MAX_EDGE 32
#define LEVELS 256

/* The sum of `value` over the group, whose size need not be a power of two. */
uint group_sum(__local uint *partial, uint value)
{
    const uint id = get_local_id(0);
    partial[id] = value;
    for (uint active = get_local_size(0); active > 1; active = (active + 1) / 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < active / 2)
            partial[id] += partial[id + (active + 1) / 2];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    return partial[0];
}

/* Removes flicker by moving each row's mean to mid-grey. One group takes one row. */
__kernel void level_rows(__global const uchar *input, __global uchar *output, int width)
{
    __local uint partial[MAX_GROUP];
    const int row = get_group_id(0) * width;
    uint sum = 0;
    for (int x = get_local_id(0); x < width; x += get_local_size(0))
        sum += input[row + x];
    const int shift = LEVELS / 2 - (int)(group_sum(partial, sum) / width);
    for (int x = get_local_id(0); x < width; x += get_local_size(0))
        output[row + x] = convert_uchar_sat(input[row + x] + shift);
}

/* A 3x3 binomial blur, through a tile in local memory. */
__kernel void blur(__global const uchar *input, __global uchar *output, int width, int height)
{
    __local uchar tile[MAX_EDGE + 2][MAX_EDGE + 2];
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int x = get_global_id(0), y = get_global_id(1);
    for (int j = ty; j < get_local_size(1) + 2; j += get_local_size(1))
        for (int i = tx; i < get_local_size(0) + 2; i += get_local_size(0))
            tile[j][i] = input[clamp(y - ty + j - 1, 0, height - 1) * width + clamp(x - tx + i - 1, 0, width - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (x >= width || y >= height)
        return;
    int sum = 8;
    for (int j = 0; j < 3; j++)
        sum += (tile[ty + j][tx] + 2 * tile[ty + j][tx + 1] + tile[ty + j][tx + 2]) * (j == 1 ? 2 : 1);
    output[y * width + x] = sum / 16;
}

__kernel void histogram(__global const uchar *input, __global uint *counts, int pixels)
{
    __local uint own[LEVELS];
    for (int level = get_local_id(0); level < LEVELS; level += get_local_size(0))
        own[level] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < pixels; i += get_global_size(0))
        atomic_inc(&own[input[i]]);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int level = get_local_id(0); level < LEVELS; level += get_local_size(0))
        atomic_add(&counts[level], own[level]);
}
