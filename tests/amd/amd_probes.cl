/* Features that PoCL lacks, so test_interpreter.py holds them to NumPy. The arguments are those of probes.cl. */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_subgroups : enable

kernel void lanes(global ulong *out, global const ulong *in, ulong8 unused)
{
    const uint x = in[3 * get_global_id(0)];
    out += get_global_id(0) * RESULTS;
    out[0] = x;
    out[1] = work_group_reduce_add(x);
    out[2] = work_group_scan_inclusive_add(x);
    out[3] = work_group_scan_inclusive_max(x);
    out[4] = sub_group_broadcast(x, 3);
}

kernel void halves(global ulong *out, global const ulong *in, ulong8 unused)
{
    const size_t item = get_global_id(0);
    const half4 a = convert_half4(as_short4(in[3 * item])) * (half)0x1p-8f;
    const half4 b = convert_half4(as_short4(in[3 * item + 1])) * (half)0x1p-8f;
    out += item * RESULTS;
    out[0] = as_ulong(a);
    out[1] = as_ulong(b);
    out[2] = as_ulong(a * b.wzyx);
    out[3] = as_ulong(fmax(a, -b));
    out[4] = as_ulong(fma(a, b, (half4)1));
    out[5] = as_ulong(convert_half4(fma(convert_float4(a), convert_float4(b), 0.1f)));
}
