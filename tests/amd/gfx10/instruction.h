// A decoded instruction, and how it reads its operands and writes its result.
#pragma once

#include "gfx10/wave.h"

#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <type_traits>

namespace gfx10
{

// A byte or a 16-bit word of a register. With no bits, it is the whole.
struct Field {
    u32 shift = 0, bits = 0;
};
constexpr Field LOW_WORD{0, 16}, HIGH_WORD{16, 16};

struct Operand {
    enum class Kind : u8 { vector, scalar, aperture, integer, literal, real };
    Kind kind = Kind::integer;
    u32 index = 0;   // of a register
    u64 integer = 0; // of an aperture, an inline integer or a 32-bit literal
    f64 real = 0;    // of an inline float
    Field field;
    bool negate = false, absolute = false, sign_extend = false;
};

struct Instruction;
using Action = std::function<void(Wave &, const Instruction &)>;

struct Instruction {
    std::string text; // as the disassembler printed it
    std::string name; // without the suffix of its encoding
    u64 size = 0;
    std::vector<Operand> operands;
    std::map<std::string, std::string> modifiers;
    bool clamp = false;
    f32 output_scale = 1;
    Field result_field;
    bool keeps_other_fields = false;
    Action run;
};

inline bool has_modifier(const Instruction &instruction, const char *name)
{
    return instruction.modifiers.count(name) != 0;
}

// The number of a modifier such as offset:16, or 0.
i64 modifier(const Instruction &instruction, const char *name);
// One element of a modifier such as op_sel:[0,1,0].
u32 modifier_element(const Instruction &instruction, const char *name, size_t position, u32 when_absent = 0);

[[noreturn]] void stop_at(const Instruction &instruction, const std::string &why);

// An operand's bits, for a source of this many bytes, with its modifiers applied.
u64 read_bits(const Wave &wave, const Operand &operand, u32 lane, size_t bytes, bool is_real);

template <class T> constexpr bool is_real = !std::is_integral_v<T>;

template <class T> T read(const Wave &wave, const Operand &operand, u32 lane = 0)
{
    return bits_as<T>(read_bits(wave, operand, lane, sizeof(T), is_real<T>));
}

template <class T> Lanes<T> read_lanes(const Wave &wave, const Operand &operand)
{
    Lanes<T> values;
    if (operand.kind != Operand::Kind::vector)
        values.fill(read<T>(wave, operand));
    else if (sizeof(T) == sizeof(u32) && operand.field.bits == 0 && !operand.negate && !operand.absolute)
        values = bits_as<Lanes<T>>(wave.vector[operand.index]);
    else
        for_active_lanes(wave, [&](u32 lane) { values[lane] = read<T>(wave, operand, lane); });
    return values;
}

template <class T> T saturate(f64 value)
{
    using Limits = std::numeric_limits<T>;
    return std::isnan(value) ? 0 : static_cast<T>(std::clamp<f64>(value, Limits::min(), Limits::max()));
}

// An exact integer result. It wraps to T, or saturates under the clamp modifier.
template <class T> struct Clampable {
    i64 exact;
};

void write_bits(Wave &wave, const Instruction &instruction, u32 lane, u64 bits, size_t bytes);

// Writes one lane of the vector result.
template <class T> void write(Wave &wave, const Instruction &instruction, u32 lane, T value)
{
    if constexpr (is_real<T>) {
        if (instruction.output_scale != 1)
            value = value * instruction.output_scale;
        if (instruction.clamp)
            value = value > 0 ? std::min<T>(value, 1) : T(0);
    }
    if (sizeof(T) == sizeof(u32) && instruction.result_field.bits == 0)
        wave.vector[instruction.operands[0].index][lane] = bits_as<u32>(value);
    else
        write_bits(wave, instruction, lane, bits_as<u64>(value), sizeof(T));
}

template <class T> void write(Wave &wave, const Instruction &instruction, u32 lane, Clampable<T> value)
{
    const T result = instruction.clamp ? saturate<T>(static_cast<f64>(value.exact)) : static_cast<T>(value.exact);
    write(wave, instruction, lane, result);
}

template <class T> void write_scalar(Wave &wave, const Operand &operand, T value)
{
    if (operand.index != NULL_REGISTER)
        std::memcpy(&wave.scalar[operand.index], &value, sizeof value);
}

} // namespace gfx10
