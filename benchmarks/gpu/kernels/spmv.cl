/* A sparse matrix in CSR form times a vector. One group takes one row. */
__kernel void spmv(__global const int *starts, __global const int *columns, __global const float *values,
                   __global const float *x, __global float *y, __local float *partial)
{
    const int id = get_local_id(0), row = get_group_id(0);
    float sum = 0.0f;
    for (int i = starts[row] + id; i < starts[row + 1]; i += get_local_size(0))
        sum += values[i] * x[columns[i]];
    partial[id] = sum;
    for (int stride = get_local_size(0) / 2; stride > 0; stride /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (id < stride)
            partial[id] += partial[id + stride];
    }
    if (id == 0)
        y[row] = partial[0];
}
