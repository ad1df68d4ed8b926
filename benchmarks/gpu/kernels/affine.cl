/* Knows nothing of its group, and has no bounds check. */
__kernel void affine(__global const float *input, __global float *output)
{
    const size_t i = get_global_id(1) * get_global_size(0) + get_global_id(0);
    output[i] = 2 * input[i] + 1;
}
