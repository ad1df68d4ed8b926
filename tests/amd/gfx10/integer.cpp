// The vector unit's integer arithmetic.
#include "gfx10/bits.h"
#include "gfx10/table.h"

namespace gfx10
{
namespace
{

// The low 24 bits, with their sign if T has one.
template <class T> i64 low24(T value)
{
    return extract_bits(value, 0, 24);
}

// Each byte of `selectors` picks a byte of a:b, the sign of one of its words, or a constant.
u32 permute_bytes(u32 a, u32 b, u32 selectors)
{
    const u64 bytes = u64{a} << 32 | b;
    u32 result = 0;
    for (u32 shift = 0; shift < 32; shift += 8) {
        const u32 selector = selectors >> shift & 0xff;
        u32 byte = selector == 12 ? 0 : 0xff;
        if (selector < 8)
            byte = bytes >> 8 * selector & 0xff;
        else if (selector < 12)
            byte = has_bit(bytes, (16 * (selector - 8)) + 15) ? 0xff : 0;
        result |= byte << shift;
    }
    return result;
}

template <class Element, class Sum> Clampable<Sum> dot(u32 a, u32 b, Sum addend)
{
    i64 sum = addend;
    for (u32 shift = 0; shift < 32; shift += WIDTH<Element>)
        sum += i64{static_cast<Element>(a >> shift)} * static_cast<Element>(b >> shift);
    return {sum};
}

template <class T> void define_arithmetic(Table &table, const std::string &type)
{
    table.vector("v_add_nc_" + type, [](T a, T b) { return Clampable<T>{i64{a} + b}; });
    table.vector("v_sub_nc_" + type, [](T a, T b) { return Clampable<T>{i64{a} - b}; });
    table.vector("v_subrev_nc_" + type, [](T a, T b) { return Clampable<T>{i64{b} - a}; });
    table.vector("v_min_" + type, [](T a, T b) { return std::min(a, b); });
    table.vector("v_max_" + type, [](T a, T b) { return std::max(a, b); });
    table.vector("v_min3_" + type, [](T a, T b, T c) { return std::min({a, b, c}); });
    table.vector("v_max3_" + type, [](T a, T b, T c) { return std::max({a, b, c}); });
    table.vector("v_med3_" + type, median<T>);
}

template <class U> void define_shifts(Table &table)
{
    using I = std::make_signed_t<U>;
    using Count = std::conditional_t<sizeof(U) == sizeof(u16), u16, u32>;
    const std::string width = std::to_string(WIDTH<U>);
    table.vector("v_lshlrev_b" + width, [](Count count, U a) { return shift_left(a, count); });
    table.vector("v_lshrrev_b" + width, [](Count count, U a) { return shift_right(a, count); });
    table.vector("v_ashrrev_i" + width, [](Count count, I a) { return shift_right(a, count); });
}

// The operands are the result, the lanes' carries out, two sources, and perhaps the lanes' carries in.
void define_with_carry(Table &table, const std::string &name, u64 (*function)(u64 a, u64 b, u64 carry))
{
    table.define(name, [function](Wave &wave, const Instruction &instruction) {
        const auto &operands = instruction.operands;
        const auto a = read_lanes<u32>(wave, operands[2]);
        const auto b = read_lanes<u32>(wave, operands[3]);
        const u32 carries_in = operands.size() > 4 ? read<u32>(wave, operands[4]) : 0;
        u32 carries_out = 0;
        for_active_lanes(wave, [&](u32 lane) {
            const u64 result = function(a[lane], b[lane], carries_in >> lane & 1);
            write(wave, instruction, lane, static_cast<u32>(result));
            carries_out |= (result >> 32 != 0 ? 1U : 0U) << lane;
        });
        write_scalar(wave, operands[1], carries_out);
    });
}

// A product of 32-bit factors plus a 64-bit addend. The second operand gets bit 64 of each lane's sum.
template <class Factor, class Sum> void multiply_add_wide(Wave &wave, const Instruction &instruction)
{
    const auto a = read_lanes<Factor>(wave, instruction.operands[2]);
    const auto b = read_lanes<Factor>(wave, instruction.operands[3]);
    const auto addend = read_lanes<Sum>(wave, instruction.operands[4]);
    u32 carries = 0;
    for_active_lanes(wave, [&](u32 lane) {
        const __int128 sum = (__int128{a[lane]} * b[lane]) + addend[lane];
        write(wave, instruction, lane, static_cast<u64>(sum));
        carries |= static_cast<u32>(sum >> 64 & 1) << lane;
    });
    write_scalar(wave, instruction.operands[1], carries);
}

void define_moves(Table &table)
{
    table.vector("v_mov_b32", [](u32 a) { return a; });
    table.define("v_cndmask_b32", [](Wave &wave, const Instruction &instruction) {
        const u32 mask = read<u32>(wave, instruction.operands[3]);
        for_active_lanes(wave, [&](u32 lane) {
            write(wave, instruction, lane, read<u32>(wave, instruction.operands[has_bit(mask, lane) ? 2 : 1], lane));
        });
    });
    table.define("v_swap_b32", [](Wave &wave, const Instruction &instruction) {
        auto &a = wave.vector[instruction.operands[0].index];
        auto &b = wave.vector[instruction.operands[1].index];
        for_active_lanes(wave, [&](u32 lane) { std::swap(a[lane], b[lane]); });
    });
    table.define("v_movrels_b32", [](Wave &wave, const Instruction &instruction) {
        const auto &from = wave.vector[(instruction.operands[1].index + wave.scalar[M0]) % SPARE];
        for_active_lanes(wave, [&](u32 lane) { write(wave, instruction, lane, from[lane]); });
    });
    table.define("v_movreld_b32", [](Wave &wave, const Instruction &instruction) {
        auto &to = wave.vector[(instruction.operands[0].index + wave.scalar[M0]) % SPARE];
        for_active_lanes(wave, [&](u32 lane) { to[lane] = read<u32>(wave, instruction.operands[1], lane); });
    });
}

void define_bitwise(Table &table)
{
    table.vector("v_not_b32", [](u32 a) { return ~a; });
    table.vector("v_and_b32", [](u32 a, u32 b) { return a & b; });
    table.vector("v_or_b32", [](u32 a, u32 b) { return a | b; });
    table.vector("v_xor_b32", [](u32 a, u32 b) { return a ^ b; });
    table.vector("v_xnor_b32", [](u32 a, u32 b) { return ~(a ^ b); });
    table.vector("v_or3_b32", [](u32 a, u32 b, u32 c) { return a | b | c; });
    table.vector("v_xor3_b32", [](u32 a, u32 b, u32 c) { return a ^ b ^ c; });
    table.vector("v_and_or_b32", [](u32 a, u32 b, u32 c) { return (a & b) | c; });
    table.vector("v_lshl_or_b32", [](u32 a, u32 b, u32 c) { return shift_left(a, b) | c; });
    table.vector("v_bfi_b32", [](u32 mask, u32 b, u32 c) { return (mask & b) | (~mask & c); });
    table.vector("v_bfe_u32", [](u32 a, u32 offset, u32 width) { return extract_bits(a, offset, width % 32); });
    table.vector("v_bfe_i32", [](i32 a, u32 offset, u32 width) { return extract_bits(a, offset, width % 32); });
    table.vector("v_bfm_b32", bit_mask<u32>);
    table.vector("v_bfrev_b32", reverse_bits<u32>);
    table.vector("v_ffbl_b32", first_one_from_low<u32>);
    table.vector("v_ffbh_u32", first_one_from_high<u32>);
    table.vector("v_ffbh_i32", first_unlike_sign<i32>);
    table.vector("v_bcnt_u32_b32", [](u32 a, u32 b) -> u32 { return __builtin_popcount(a) + b; });
    table.vector("v_alignbit_b32", [](u32 a, u32 b, u32 c) -> u32 { return (u64{a} << 32 | b) >> c % 32; });
    table.vector("v_alignbyte_b32", [](u32 a, u32 b, u32 c) -> u32 { return (u64{a} << 32 | b) >> 8 * (c % 4); });
    table.vector("v_perm_b32", permute_bytes);
    table.vector("v_pack_b32_f16", [](u16 a, u16 b) -> u32 { return a | u32{b} << 16; });
    define_shifts<u16>(table);
    define_shifts<u32>(table);
    define_shifts<u64>(table);
}

void define_sums(Table &table)
{
    define_arithmetic<u16>(table, "u16");
    define_arithmetic<i16>(table, "i16");
    define_arithmetic<u32>(table, "u32");
    define_arithmetic<i32>(table, "i32");
    table.vector("v_add3_u32", [](u32 a, u32 b, u32 c) { return a + b + c; });
    table.vector("v_lshl_add_u32", [](u32 a, u32 b, u32 c) { return shift_left(a, b) + c; });
    table.vector("v_add_lshl_u32", [](u32 a, u32 b, u32 c) { return shift_left(a + b, c); });
    table.vector("v_xad_u32", [](u32 a, u32 b, u32 c) { return (a ^ b) + c; });
    table.vector("v_sad_u32", [](u32 a, u32 b, u32 c) { return std::max(a, b) - std::min(a, b) + c; });
    for (const std::string carry_in : {"", "_ci"}) {
        define_with_carry(table, "v_add_co" + carry_in + "_u32", [](u64 a, u64 b, u64 c) { return a + b + c; });
        define_with_carry(table, "v_sub_co" + carry_in + "_u32", [](u64 a, u64 b, u64 c) { return a - b - c; });
        define_with_carry(table, "v_subrev_co" + carry_in + "_u32", [](u64 a, u64 b, u64 c) { return b - a - c; });
    }
}

template <class T> void define_products_of_24_bits(Table &table, const std::string &types)
{
    table.vector("v_mul_" + types, [](T a, T b) -> u32 { return low24(a) * low24(b); });
    table.vector("v_mul_hi_" + types, [](T a, T b) -> u32 { return low24(a) * low24(b) >> 32; });
    table.vector("v_mad_" + types, [](T a, T b, T c) { return Clampable<T>{(low24(a) * low24(b)) + c}; });
}

template <class Factor, class Sum> Clampable<Sum> multiply_add(Factor a, Factor b, Sum c)
{
    return {(i64{a} * b) + c};
}

void define_products(Table &table)
{
    table.vector("v_mul_lo_u16", [](u16 a, u16 b) -> u16 { return u32{a} * b; });
    table.vector("v_mul_lo_u32", [](u32 a, u32 b) { return a * b; });
    table.vector("v_mul_hi_u32", high_product<u32>);
    table.vector("v_mul_hi_i32", high_product<i32>);
    define_products_of_24_bits<u32>(table, "u32_u24");
    define_products_of_24_bits<i32>(table, "i32_i24");
    table.vector("v_mad_u16", multiply_add<u16, u16>);
    table.vector("v_mad_i16", multiply_add<i16, i16>);
    table.vector("v_mad_u32_u16", multiply_add<u16, u32>);
    table.vector("v_mad_i32_i16", multiply_add<i16, i32>);
    table.define("v_mad_u64_u32", multiply_add_wide<u32, u64>);
    table.define("v_mad_i64_i32", multiply_add_wide<i32, i64>);
    table.vector("v_dot4_i32_i8", dot<i8, i32>);
    table.vector("v_dot4c_i32_i8", dot<i8, i32>);
    table.vector("v_dot4_u32_u8", dot<u8, u32>);
    table.vector("v_dot2_i32_i16", dot<i16, i32>);
    table.vector("v_dot2_u32_u16", dot<u16, u32>);
}

} // namespace

void define_integer(Table &table)
{
    define_moves(table);
    define_bitwise(table);
    define_sums(table);
    define_products(table);
}

} // namespace gfx10
