/* Kernels whose results test_interpreter.py compares with PoCL's. Each item gets three random words and writes up to
   RESULTS. A probe runs once on each item's own words, and once on uniform ones, which go to the scalar unit. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL FP_CONTRACT OFF

#define PUT(value) *out++ = (value)
#define PROBE(name)                                                                                                    \
    __attribute__((always_inline)) static void name##_of(global ulong *out, ulong x, ulong y, ulong z);                \
    kernel void name(global ulong *out, global const ulong *in, ulong8 uniform)                                        \
    {                                                                                                                  \
        const size_t item = get_global_id(0);                                                                          \
        name##_of(out + item * RESULTS, in[3 * item], in[3 * item + 1], in[3 * item + 2]);                             \
        name##_of(out + item * RESULTS + RESULTS / 2, in[get_group_id(0)], uniform.s1, uniform.s6);                    \
    }                                                                                                                  \
    __attribute__((always_inline)) static void name##_of(global ulong *out, ulong x, ulong y, ulong z)

#define INTEGERS(T, U)                                                                                                 \
    PROBE(exact_##T)                                                                                                   \
    {                                                                                                                  \
        const T a = x, b = y, c = z, divisor = b == 0 || b == (T)-1 ? 3 : b;                                           \
        PUT((T)((ulong)a * b + c)), PUT(a / divisor), PUT(a % divisor), PUT(a / 517), PUT(a % 7), PUT(a / 64);         \
        PUT(mul_hi(a, b)), PUT(add_sat(a, b)), PUT(sub_sat(a, b)), PUT(hadd(a, b)), PUT(abs(a)), PUT((T)((U)a - (U)b));\
        PUT((T)((U)a << (b & 7))), PUT(a >> (b & 7)), PUT(a >> 3 & 15), PUT(rotate((U)a, (U)b)), PUT(clz(a));          \
        PUT(popcount(a)), PUT(bitselect(a, b, c)), PUT(~a & b | c), PUT(a ^ b ^ c), PUT(min(a, b));                    \
        PUT(max(max(a, b), c)), PUT(clamp(a, (T)3, (T)90)), PUT(a < b ? b : c), PUT(a >= c), PUT(a == 1000);           \
        PUT(convert_char_sat(a)), PUT(as_uint(convert_float(a))), PUT(as_ulong(convert_double(a)));                    \
        const T##4 v = (T##4)(a, b, c, divisor), w = max(v, v.wzyx) ^ (v >> (T##4)2);                                  \
        vstore4(w, 0, (global T *)out);                                                                                \
    }

INTEGERS(char, uchar)
INTEGERS(uchar, uchar)
INTEGERS(short, ushort)
INTEGERS(ushort, ushort)
INTEGERS(int, uint)
INTEGERS(uint, uint)
INTEGERS(long, ulong)
INTEGERS(ulong, ulong)

#define REALS(F, I)                                                                                                    \
    PROBE(exact_##F)                                                                                                   \
    {                                                                                                                  \
        const F a = (F)(int)x / 1024, b = (F)(int)y / 4096, c = (F)(short)z;                                           \
        int exponent;                                                                                                  \
        PUT(as_##I(a + b)), PUT(as_##I(a * b - c)), PUT(as_##I(fma(a, -b, fabs(c)))), PUT(as_##I(fmin(a, b)));         \
        PUT(as_##I(floor(a))), PUT(as_##I(ceil(a))), PUT(as_##I(rint(a))), PUT(as_##I(trunc(a)));                      \
        PUT(as_##I(ldexp(a, (int)z & 7))), PUT(as_##I(frexp(a, &exponent))), PUT(exponent), PUT(isnormal(a));          \
        PUT(as_##I(clamp(b, (F)0, (F)1))), PUT(convert_long(a)), PUT(convert_ushort_sat(a)), PUT(!(a <= b));           \
        vstore_half((float)b, 0, (global half *)out);                                                                  \
        out[1] = as_uint(vload_half(0, (global half *)out));                                                           \
    }                                                                                                                  \
    PROBE(rounded_##F)                                                                                                 \
    {                                                                                                                  \
        const F a = (F)(x % 100000 + 1) / 1024, b = (F)(y % 1000 + 1) / 256;                                           \
        const F results[] = {a / b, sqrt(a), rsqrt(a), exp(b), log(a), pow(a, b), sin(a), cos(a * 1048576), atan(a)};  \
        for (int n = 0; n < 9; n++)                                                                                    \
            PUT(as_ulong((double)results[n]));                                                                         \
    }

REALS(float, uint)
REALS(double, ulong)

/* What a remapped copy computes from its ulong8: the application's ids and sizes, for each item that it plays. */
kernel void exact_remapping(global ulong *out, global const ulong *in, ulong8 range)
{
    out += get_global_id(0) * RESULTS;
    for (ulong id = get_global_id(0), played = 0; played < 4 && id < range.s0; id += get_global_size(0), played++) {
        PUT(id / range.s4), PUT(id % range.s4), PUT(range.s0 / range.s4), PUT((range.s1 + range.s5 - 1) / range.s5);
        PUT((in[id % 64] * range.s1 + id) * range.s2 + get_global_offset(0)), PUT(id < range.s3 + range.s7);
    }
}

__attribute__((noinline)) ulong sum_of(const ulong *values, uint count)
{
    ulong sum = 0;
    for (uint n = 0; n < count; n++)
        sum = 31 * sum + values[n];
    return sum;
}

kernel void exact_memory(global ulong *out, global const ulong *in, ulong8 unused)
{
    local ulong words[64];
    local short shorts[64];
    local int counters[4];
    const uint id = get_local_id(0), size = get_local_size(0);
    const ulong x = in[get_global_id(0)];
    global ulong *first = out + get_group_id(0) * size * RESULTS;
    ulong own[40];
    char bytes[100];
    for (uint n = 0; n < 100; n++)
        bytes[n] = own[n % 40] = x * n;
    words[id] = x, shorts[id] = x, counters[id % 4] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counters[0], (short)x), atomic_min(&counters[1], (int)x), atomic_xor(&counters[2], (int)x);
    atomic_cmpxchg(&counters[3], 0, 7), atomic_max((global uint *)(first + 20), (uint)x), atom_add(first + 21, x);
    atom_cmpxchg(first + 22, 0, 1UL << 40);
    barrier(CLK_LOCAL_MEM_FENCE);
    out += get_global_id(0) * RESULTS;
    PUT(words[size - 1 - id]), PUT(words[id / 2] + words[id / 2 + 3]), PUT(shorts[x % size]), PUT(counters[id % 4]);
    PUT(own[x % 40]), PUT(bytes[x % 100]), PUT(sum_of(own, x % 40)), PUT(((global const char *)in)[x % 64]);
}
