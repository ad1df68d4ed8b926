/* A filter over a signal that is `tap_count - 1` samples longer than its output. */
__kernel void fir(__global const float *signal, __constant float *taps, __global float *output, int tap_count,
                  __local float *window)
{
    const int id = get_local_id(0), first = get_group_id(0) * get_local_size(0);
    for (int i = id; i < get_local_size(0) + tap_count - 1; i += get_local_size(0))
        window[i] = signal[first + i];
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0.0f;
    for (int tap = 0; tap < tap_count; tap++)
        sum += taps[tap] * window[id + tap];
    output[first + id] = sum;
}
