#include "gfx10/instruction.h"

#include "switches.h"

namespace gfx10
{
namespace
{

u64 raw_bits(const Wave &wave, const Operand &operand, u32 lane, size_t bytes, bool is_real)
{
    const bool wide = bytes == sizeof(u64);
    const u32 index = operand.index;
    switch (operand.kind) {
    case Operand::Kind::vector:
        return wave.vector[index][lane] | (wide ? u64{wave.vector[index + 1][lane]} << 32 : 0);
    case Operand::Kind::scalar:
        return wave.scalar[index] | (wide ? u64{wave.scalar[index + 1]} << 32 : 0);
    case Operand::Kind::aperture:
        return wide ? operand.integer : operand.integer >> 32;
    case Operand::Kind::literal: // Of a double, a literal is the high half.
        return is_real && wide && operand.integer >> 32 == 0 ? operand.integer << 32 : operand.integer;
    case Operand::Kind::real:
        if (bytes == sizeof(f16))
            return bits_as<u16>(f16{operand.real});
        return wide ? bits_as<u64>(operand.real) : bits_as<u32>(static_cast<f32>(operand.real));
    case Operand::Kind::integer:
        break;
    }
    return operand.integer;
}

} // namespace

i64 modifier(const Instruction &instruction, const char *name)
{
    const auto found = instruction.modifiers.find(name);
    return found == instruction.modifiers.end() ? 0 : std::strtoll(found->second.c_str(), nullptr, 0);
}

u32 modifier_element(const Instruction &instruction, const char *name, size_t position, u32 when_absent)
{
    const auto found = instruction.modifiers.find(name);
    const size_t digit = 1 + (2 * position); // Each element is one digit.
    if (found == instruction.modifiers.end() || digit + 1 >= found->second.size())
        return when_absent;
    return found->second[digit] - '0';
}

void stop_at(const Instruction &instruction, const std::string &why)
{
    stop(why + ":" + instruction.text);
}

u64 read_bits(const Wave &wave, const Operand &operand, u32 lane, size_t bytes, bool is_real)
{
    u64 bits = raw_bits(wave, operand, lane, bytes, is_real);
    if (const Field field = operand.field; field.bits != 0) {
        const u64 mask = (u64{1} << field.bits) - 1;
        bits = bits >> field.shift & mask;
        if (operand.sign_extend && has_bit(bits, field.bits - 1))
            bits |= ~mask;
    }
    const u64 sign = u64{1} << (8 * bytes - 1);
    if (operand.absolute)
        bits &= ~sign;
    return operand.negate ? bits ^ sign : bits;
}

void write_bits(Wave &wave, const Instruction &instruction, u32 lane, u64 bits, size_t bytes)
{
    const u32 index = instruction.operands[0].index;
    u32 &low = wave.vector[index][lane];
    if (const Field field = instruction.result_field; field.bits != 0) {
        const u32 mask = ((1U << field.bits) - 1) << field.shift;
        low = (bits << field.shift & mask) | (instruction.keeps_other_fields ? low & ~mask : 0);
    } else {
        low = bytes == sizeof(u16) ? (low & 0xffff0000) | bits : bits;
        if (bytes == sizeof(u64))
            wave.vector[index + 1][lane] = bits >> 32;
    }
}

} // namespace gfx10
