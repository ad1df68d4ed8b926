// Moves between the lanes of a wave.
#include "gfx10/table.h"

#include <optional>

namespace gfx10
{
namespace
{

constexpr u32 ROW = 16;

// Each lane reads the lane that its four bits of the selectors name, in its own row or in the other.
template <bool other_row> void permute_in_row(Wave &wave, const Instruction &instruction)
{
    const auto &operands = instruction.operands;
    const u64 selectors = read<u32>(wave, operands[2]) | u64{read<u32>(wave, operands[3])} << 32;
    const bool reads_inactive = modifier_element(instruction, "op_sel", 0) != 0;
    const bool else_zero = modifier_element(instruction, "op_sel", 1) != 0;
    const Lanes<u32> source = wave.vector[operands[1].index];
    for_active_lanes(wave, [&](u32 lane) {
        const u32 from = ((lane & ROW) ^ (other_row ? ROW : 0)) | (selectors >> 4 * (lane % ROW) & 15);
        if (reads_inactive || has_bit(wave.scalar[EXEC], from))
            wave.vector[operands[0].index][lane] = source[from];
        else if (else_zero)
            wave.vector[operands[0].index][lane] = 0;
    });
}

void permute_backward(Wave &wave, const Instruction &instruction)
{
    const auto address = read_lanes<u32>(wave, instruction.operands[1]);
    const auto source = read_lanes<u32>(wave, instruction.operands[2]);
    const i64 offset = modifier(instruction, "offset");
    for_active_lanes(wave, [&](u32 lane) {
        const u32 from = (address[lane] + offset) / 4 % LANES;
        write(wave, instruction, lane, has_bit(wave.scalar[EXEC], from) ? source[from] : 0);
    });
}

// The lane that this one reads under DPP, unless that is outside its row.
std::optional<u32> dpp_source(const Instruction &instruction, u32 lane)
{
    const u32 column = lane % ROW;
    const auto has = [&](const char *name) { return has_modifier(instruction, name); };
    const auto amount = [&](const char *name) { return static_cast<u32>(modifier(instruction, name)); };
    const auto in_row = [&](u32 from) { return from < ROW ? std::optional{lane - column + from} : std::nullopt; };
    if (has("dpp8"))
        return (lane & ~7U) + modifier_element(instruction, "dpp8", lane % 8);
    if (has("quad_perm"))
        return (lane & ~3U) + modifier_element(instruction, "quad_perm", lane % 4);
    if (has("row_shl"))
        return in_row(column + amount("row_shl"));
    if (has("row_shr"))
        return in_row(column - amount("row_shr"));
    if (has("row_ror"))
        return in_row((column - amount("row_ror")) % ROW);
    if (has("row_share"))
        return in_row(amount("row_share"));
    if (has("row_xmask"))
        return lane ^ amount("row_xmask");
    if (has("row_mirror"))
        return lane ^ 15;
    if (has("row_half_mirror"))
        return lane ^ 7;
    stop_at(instruction, "this DPP control is not implemented");
}

} // namespace

// The plain instruction runs on a shuffled copy of its first source, and in fewer lanes.
Action with_dpp(const Instruction &instruction, size_t first_source)
{
    Instruction plain = instruction;
    const u32 source = std::exchange(plain.operands[first_source].index, SPARE);
    const bool is_dpp8 = has_modifier(instruction, "dpp8");
    const bool else_zero = is_dpp8 || has_modifier(instruction, "bound_ctrl");
    const bool reads_inactive = modifier(instruction, "fi") != 0;
    Lanes<std::optional<u32>> sources;
    u32 enabled = 0;
    for (u32 lane = 0; lane < LANES; lane++) {
        sources[lane] = dpp_source(instruction, lane);
        if (is_dpp8 || (has_bit(modifier(instruction, "row_mask"), lane / ROW) &&
                        has_bit(modifier(instruction, "bank_mask"), lane / 4 % 4)))
            enabled |= 1U << lane;
    }
    return [=](Wave &wave, const Instruction &) {
        const u32 exec = wave.scalar[EXEC];
        u32 running = exec & enabled;
        for_active_lanes(wave, [&](u32 lane) {
            const std::optional<u32> from = sources[lane];
            wave.vector[SPARE][lane] = 0;
            if (from && (reads_inactive || has_bit(exec, *from)))
                wave.vector[SPARE][lane] = wave.vector[source][*from];
            else if (!else_zero)
                running &= ~(1U << lane);
        });
        wave.scalar[EXEC] = running;
        plain.run(wave, plain);
        wave.scalar[EXEC] = exec;
    };
}

void define_cross_lane(Table &table)
{
    table.define("v_permlane16_b32", permute_in_row<false>);
    table.define("v_permlanex16_b32", permute_in_row<true>);
    table.define("ds_bpermute_b32", permute_backward);
    table.define("v_readfirstlane_b32", [](Wave &wave, const Instruction &instruction) {
        const u32 lane = wave.scalar[EXEC] != 0 ? __builtin_ctz(wave.scalar[EXEC]) : 0;
        write_scalar(wave, instruction.operands[0], read<u32>(wave, instruction.operands[1], lane));
    });
    table.define("v_readlane_b32", [](Wave &wave, const Instruction &instruction) {
        const u32 lane = read<u32>(wave, instruction.operands[2]) % LANES;
        write_scalar(wave, instruction.operands[0], read<u32>(wave, instruction.operands[1], lane));
    });
    table.define("v_writelane_b32", [](Wave &wave, const Instruction &instruction) {
        const u32 lane = read<u32>(wave, instruction.operands[2]) % LANES;
        write(wave, instruction, lane, read<u32>(wave, instruction.operands[1]));
    });
    table.define("v_mbcnt_lo_u32_b32", [](Wave &wave, const Instruction &instruction) {
        const auto mask = read_lanes<u32>(wave, instruction.operands[1]);
        const auto addend = read_lanes<u32>(wave, instruction.operands[2]);
        for_active_lanes(wave, [&](u32 lane) {
            write<u32>(wave, instruction, lane, __builtin_popcount(mask[lane] & ((1U << lane) - 1)) + addend[lane]);
        });
    });
    table.vector("v_mbcnt_hi_u32_b32", [](u32, u32 addend) { return addend; }); // No lane is in the high half.
}

} // namespace gfx10
