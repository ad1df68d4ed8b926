// Floating point, in the host's arithmetic. Where the hardware approximates, the last bit may differ from its result.
#include "gfx10/bits.h"
#include "gfx10/table.h"

namespace gfx10
{
namespace
{

// Rounds towards zero.
u32 truncated_half(f32 value)
{
    const f16 nearest = value;
    return bits_as<u16>(nearest) - (std::fabs(nearest) > std::fabs(value) ? 1 : 0);
}

// 53 bits of 2/pi, for reducing the large argument of a sine.
f64 two_over_pi_segment(f64 argument, u32 segment)
{
    static constexpr std::array<u64, 19> FRACTION = {
        0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
        0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
        0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
        0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab};
    constexpr int BITS_IN_HARDWARE = 1201;
    const int exponent = static_cast<int>(bits_as<u64>(argument) >> 52 & 2047);
    const int first = (static_cast<int>(segment % 32) * 53) + std::max(exponent - 1077, 0);
    u64 digits = 0;
    for (int bit = first; bit < first + 53; bit++)
        digits = digits << 1 | (bit < BITS_IN_HARDWARE && has_bit(FRACTION[bit / 64], 63 - (bit % 64)) ? 1 : 0);
    return std::ldexp(static_cast<f64>(digits), (exponent >= 1968 ? 128 : 0) - 53 - first);
}

template <class F> F least_of_three(F a, F b, F c)
{
    return std::fmin(std::fmin(a, b), c);
}

template <class F> void define_arithmetic(Table &table, const std::string &type)
{
    table.vector("v_add_" + type, [](F a, F b) -> F { return a + b; });
    table.vector("v_sub_" + type, [](F a, F b) -> F { return a - b; });
    table.vector("v_subrev_" + type, [](F a, F b) -> F { return b - a; });
    table.vector("v_mul_" + type, [](F a, F b) -> F { return a * b; });
    for (const char *name : {"v_fma_", "v_fmac_", "v_fmaak_", "v_fmamk_"})
        table.vector(name + type, [](F a, F b, F c) -> F { return std::fma(a, b, c); });
    for (const char *name : {"v_mad_", "v_mac_", "v_madak_", "v_madmk_"})
        table.vector(name + type, [](F a, F b, F c) -> F { return (a * b) + c; });
    table.vector("v_min_" + type, [](F a, F b) -> F { return std::fmin(a, b); });
    table.vector("v_max_" + type, [](F a, F b) -> F { return std::fmax(a, b); });
    table.vector("v_min3_" + type, least_of_three<F>);
    table.vector("v_max3_" + type, [](F a, F b, F c) -> F { return std::fmax(std::fmax(a, b), c); });
    table.vector("v_med3_" + type, [](F a, F b, F c) {
        return std::isunordered(f64{a}, f64{b}) || std::isnan(f64{c}) ? least_of_three(a, b, c) : median(a, b, c);
    });
}

// A division is div_scale, Newton steps, div_fmas and then div_fixup, which is given the denominator and the numerator
// again. It divides them, so the steps before it need not scale.
template <class F> void define_division(Table &table, const std::string &type)
{
    table.define("v_div_scale_" + type, [](Wave &wave, const Instruction &instruction) {
        const auto unscaled = read_lanes<F>(wave, instruction.operands[2]);
        for_active_lanes(wave, [&](u32 lane) { write(wave, instruction, lane, unscaled[lane]); });
        write_scalar(wave, instruction.operands[1], 0U);
    });
    table.define("v_div_fmas_" + type, table.find("v_fma_" + type));
    table.vector("v_div_fixup_" + type, [](F, F denominator, F numerator) -> F { return numerator / denominator; });
    for (const char *name : {"v_rcp_", "v_rcp_iflag_"})
        table.vector(name + type, [](F a) -> F { return 1 / a; });
}

template <class F> void define_functions(Table &table, const std::string &type)
{
    table.vector("v_sqrt_" + type, [](F a) -> F { return std::sqrt(a); });
    table.vector("v_rsq_" + type, [](F a) -> F { return 1 / std::sqrt(a); });
    table.vector("v_exp_" + type, [](F a) -> F { return std::exp2(a); });
    table.vector("v_log_" + type, [](F a) -> F { return std::log2(a); });
    table.vector("v_sin_" + type, [](F turns) -> F { return std::sin(2 * M_PI * turns); });
    table.vector("v_cos_" + type, [](F turns) -> F { return std::cos(2 * M_PI * turns); });
    table.vector("v_trunc_" + type, [](F a) -> F { return std::trunc(a); });
    table.vector("v_floor_" + type, [](F a) -> F { return std::floor(a); });
    table.vector("v_ceil_" + type, [](F a) -> F { return std::ceil(a); });
    table.vector("v_rndne_" + type, [](F a) -> F { return std::nearbyint(a); });
    table.vector("v_fract_" + type, [](F a) -> F {
        const F just_below_one = bits_as<F>(bits_as<u64>(F(1)) - 1);
        return std::min<F>(a - std::floor(a), just_below_one);
    });
}

// I is the integer type that instructions pair with F.
template <class F, class I> void define_conversions(Table &table, const std::string &type)
{
    using U = std::make_unsigned_t<I>;
    const std::string width = std::to_string(WIDTH<I>);
    table.vector("v_cvt_" + type + "_u" + width, [](U a) { return static_cast<F>(a); });
    table.vector("v_cvt_" + type + "_i" + width, [](I a) { return static_cast<F>(a); });
    table.vector("v_cvt_u" + width + "_" + type, [](F a) { return saturate<U>(a); });
    table.vector("v_cvt_i" + width + "_" + type, [](F a) { return saturate<I>(a); });
    table.vector("v_ldexp_" + type, [](F a, I exponent) -> F { return std::ldexp(a, exponent); });
    table.vector("v_frexp_mant_" + type, [](F a) -> F {
        int exponent = 0;
        return std::frexp(a, &exponent);
    });
    table.vector("v_frexp_exp_i" + width + "_" + type, [](F a) {
        int exponent = 0;
        (void)std::frexp(a, &exponent);
        return static_cast<I>(std::isfinite(f64{a}) ? exponent : 0);
    });
}

template <class F, class I> void define_type(Table &table, const std::string &type)
{
    define_arithmetic<F>(table, type);
    define_division<F>(table, type);
    define_functions<F>(table, type);
    define_conversions<F, I>(table, type);
}

// A source that has a field is a half, and any other is a float.
template <class Result> void fused_multiply_add_mixed(Wave &wave, const Instruction &instruction)
{
    for_active_lanes(wave, [&](u32 lane) {
        const auto source = [&](size_t position) {
            const Operand &operand = instruction.operands[position];
            return operand.field.bits != 0 ? static_cast<f32>(read<f16>(wave, operand, lane))
                                           : read<f32>(wave, operand, lane);
        };
        write(wave, instruction, lane, Result{std::fma(source(1), source(2), source(3))});
    });
}

template <u32 byte> f32 from_byte(u32 bytes)
{
    return static_cast<f32>(bytes >> 8 * byte & 0xff);
}

} // namespace

void define_floating(Table &table)
{
    define_type<f16, i16>(table, "f16");
    define_type<f32, i32>(table, "f32");
    define_type<f64, i32>(table, "f64");
    table.vector("v_trig_preop_f64", two_over_pi_segment);
    table.vector("v_cvt_f16_f32", [](f32 a) { return f16{a}; });
    table.vector("v_cvt_f32_f16", [](f16 a) { return static_cast<f32>(a); });
    table.vector("v_cvt_f32_f64", [](f64 a) { return static_cast<f32>(a); });
    table.vector("v_cvt_f64_f32", [](f32 a) { return f64{a}; });
    table.vector("v_cvt_pkrtz_f16_f32", [](f32 a, f32 b) { return truncated_half(a) | truncated_half(b) << 16; });
    table.vector("v_cvt_flr_i32_f32", [](f32 a) { return saturate<i32>(std::floor(a)); });
    table.vector("v_cvt_rpi_i32_f32", [](f32 a) { return saturate<i32>(std::floor(a + 0.5)); });
    table.vector("v_cvt_f32_ubyte0", from_byte<0>);
    table.vector("v_cvt_f32_ubyte1", from_byte<1>);
    table.vector("v_cvt_f32_ubyte2", from_byte<2>);
    table.vector("v_cvt_f32_ubyte3", from_byte<3>);
    table.define("v_fma_mix_f32", fused_multiply_add_mixed<f32>);
    table.define("v_fma_mixlo_f16", fused_multiply_add_mixed<f16>);
    table.define("v_fma_mixhi_f16", fused_multiply_add_mixed<f16>);
}

} // namespace gfx10
