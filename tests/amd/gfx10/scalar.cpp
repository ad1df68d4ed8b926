// The scalar unit's arithmetic.
#include "gfx10/bits.h"
#include "gfx10/table.h"

namespace gfx10
{
namespace
{

// The low 32 bits. SCC says whether they lost anything: a carry or a borrow, or for i32 an overflow.
template <class T> T narrowed(i64 exact, bool &scc)
{
    scc = exact != static_cast<T>(exact);
    return static_cast<T>(exact);
}

template <u32 shift> u32 shift_and_add(u32 a, u32 b, bool &scc)
{
    return narrowed<u32>((i64{a} << shift) + b, scc);
}

// The second source holds the offset in its low bits and the width from bit 16 on.
template <class T> T extract_field(T value, u32 field)
{
    return extract_bits(value, field, field >> 16 & 127);
}

template <class U> void define_bitwise(Table &table)
{
    using I = std::make_signed_t<U>;
    const std::string width = std::to_string(WIDTH<U>);
    table.scalar("s_mov_b" + width, [](U a) { return a; });
    table.scalar_with_scc("s_cmov_b" + width, [](U old, U a, bool &scc) { return scc ? a : old; });
    table.scalar_with_scc("s_cselect_b" + width, [](U a, U b, bool &scc) { return scc ? a : b; });
    table.scalar_tested("s_not_b" + width, [](U a) { return ~a; });
    table.scalar_tested("s_and_b" + width, [](U a, U b) { return a & b; });
    table.scalar_tested("s_or_b" + width, [](U a, U b) { return a | b; });
    table.scalar_tested("s_xor_b" + width, [](U a, U b) { return a ^ b; });
    table.scalar_tested("s_andn2_b" + width, [](U a, U b) { return a & ~b; });
    table.scalar_tested("s_orn2_b" + width, [](U a, U b) { return a | ~b; });
    table.scalar_tested("s_nand_b" + width, [](U a, U b) { return ~(a & b); });
    table.scalar_tested("s_nor_b" + width, [](U a, U b) { return ~(a | b); });
    table.scalar_tested("s_xnor_b" + width, [](U a, U b) { return ~(a ^ b); });
    table.scalar_tested("s_lshl_b" + width, shift_left<U>);
    table.scalar_tested("s_lshr_b" + width, shift_right<U>);
    table.scalar_tested("s_ashr_i" + width, shift_right<I>);
    table.scalar_tested("s_bfe_u" + width, extract_field<U>);
    table.scalar_tested("s_bfe_i" + width, extract_field<I>);
    table.scalar_tested("s_bcnt1_i32_b" + width, [](U a) { return __builtin_popcountll(a); });
    table.scalar_tested("s_bcnt0_i32_b" + width, [](U a) { return __builtin_popcountll(~a); });
    table.scalar("s_bfm_b" + width, bit_mask<U>);
    table.scalar("s_brev_b" + width, reverse_bits<U>);
    table.scalar("s_ff1_i32_b" + width, first_one_from_low<U>);
    table.scalar("s_flbit_i32_b" + width, first_one_from_high<U>);
    table.scalar("s_bitset0_b" + width, [](U old, u32 bit) { return old & ~shift_left<U>(1, bit); });
    table.scalar("s_bitset1_b" + width, [](U old, u32 bit) { return old | shift_left<U>(1, bit); });
    for (const U wanted : {0, 1})
        table.define("s_bitcmp" + std::to_string(wanted) + "_b" + width, [wanted](Wave &wave, const Instruction &it) {
            wave.scc = (shift_right(read<U>(wave, it.operands[0]), read<u32>(wave, it.operands[1])) & 1) == wanted;
        });
}

template <class T> void define_order(Table &table, const std::string &type)
{
    table.scalar_with_scc("s_min_" + type, [](T a, T b, bool &scc) {
        scc = a < b;
        return scc ? a : b;
    });
    table.scalar_with_scc("s_max_" + type, [](T a, T b, bool &scc) {
        scc = a > b;
        return scc ? a : b;
    });
}

} // namespace

void define_scalar(Table &table)
{
    define_bitwise<u32>(table);
    define_bitwise<u64>(table);
    define_order<u32>(table, "u32");
    define_order<i32>(table, "i32");

    table.scalar("s_movk_i32", [](i16 a) -> i32 { return a; });
    table.scalar("s_sext_i32_i8", [](i32 a) { return extract_bits(a, 0, 8); });
    table.scalar("s_sext_i32_i16", [](i16 a) -> i32 { return a; });
    table.scalar("s_flbit_i32", first_unlike_sign<i32>);
    table.scalar("s_flbit_i32_i64", first_unlike_sign<i64>);
    table.scalar("s_pack_ll_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | b << 16; });
    table.scalar("s_pack_lh_b32_b16", [](u32 a, u32 b) { return (a & 0xffff) | (b & 0xffff0000); });
    table.scalar("s_pack_hh_b32_b16", [](u32 a, u32 b) { return a >> 16 | (b & 0xffff0000); });
    table.scalar_tested("s_abs_i32", [](i32 a) -> u32 { return std::abs(i64{a}); });
    table.scalar_tested("s_absdiff_i32", [](u32 a, u32 b) -> u32 { return std::abs(i64{bits_as<i32>(a - b)}); });

    table.scalar_with_scc("s_add_u32", [](u32 a, u32 b, bool &scc) { return narrowed<u32>(i64{a} + b, scc); });
    table.scalar_with_scc("s_sub_u32", [](u32 a, u32 b, bool &scc) { return narrowed<u32>(i64{a} - b, scc); });
    table.scalar_with_scc("s_add_i32", [](i32 a, i32 b, bool &scc) { return narrowed<i32>(i64{a} + b, scc); });
    table.scalar_with_scc("s_sub_i32", [](i32 a, i32 b, bool &scc) { return narrowed<i32>(i64{a} - b, scc); });
    table.scalar_with_scc("s_addk_i32", [](i32 a, i16 b, bool &scc) { return narrowed<i32>(i64{a} + b, scc); });
    table.scalar_with_scc("s_addc_u32",
                          [](u32 a, u32 b, bool &scc) { return narrowed<u32>(i64{a} + b + (scc ? 1 : 0), scc); });
    table.scalar_with_scc("s_subb_u32",
                          [](u32 a, u32 b, bool &scc) { return narrowed<u32>(i64{a} - b - (scc ? 1 : 0), scc); });
    table.scalar_with_scc("s_lshl1_add_u32", shift_and_add<1>);
    table.scalar_with_scc("s_lshl2_add_u32", shift_and_add<2>);
    table.scalar_with_scc("s_lshl3_add_u32", shift_and_add<3>);
    table.scalar_with_scc("s_lshl4_add_u32", shift_and_add<4>);

    table.scalar("s_mul_i32", [](u32 a, u32 b) { return a * b; });
    table.scalar("s_mulk_i32", [](u32 a, i16 b) -> u32 { return a * b; });
    table.scalar("s_mul_hi_u32", high_product<u32>);
    table.scalar("s_mul_hi_i32", high_product<i32>);
}

} // namespace gfx10
