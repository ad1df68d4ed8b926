/* The product of two square matrices, in square tiles. */
__kernel void gemm(__global const float *a, __global const float *b, __global float *c, int n,
                   __local float *tile_a, __local float *tile_b)
{
    const int edge = get_local_size(0);
    const int tx = get_local_id(0), ty = get_local_id(1);
    const int column = get_global_id(0), row = get_global_id(1);
    float sum = 0.0f;
    for (int base = 0; base < n; base += edge) {
        tile_a[ty * edge + tx] = a[row * n + base + tx];
        tile_b[ty * edge + tx] = b[(base + ty) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < edge; k++)
            sum += tile_a[ty * edge + k] * tile_b[k * edge + tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}
