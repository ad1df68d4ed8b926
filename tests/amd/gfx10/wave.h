// The state of one wave32 wavefront.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <vector>

namespace gfx10
{

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
using f32 = float;
using f64 = double;

// The low bytes of a value, as another type.
template <class To, class From> To bits_as(From from)
{
    To to{};
    std::memcpy(static_cast<void *>(&to), static_cast<const void *>(&from), std::min(sizeof(To), sizeof(From)));
    return to;
}

// A 16-bit float. It computes as a double, and is rounded once when it is stored.
class f16
{
  public:
    f16() = default;
    f16(f64 value) : value_(static_cast<_Float16>(value))
    {
    }
    operator f64() const
    {
        return static_cast<f64>(value_);
    }

  private:
    _Float16 value_;
};

constexpr u32 LANES = 32;
template <class T> using Lanes = std::array<T, LANES>;

// Scalar registers that have names.
constexpr u32 VCC = 106, M0 = 124, NULL_REGISTER = 125, EXEC = 126;
// A vector register past the hardware's, for the interpreter's own intermediate values.
constexpr u32 SPARE = 256;
// Where flat addresses reach local and private memory. No address of the host's has these high bits.
constexpr u64 SHARED_APERTURE = u64{1} << 60, PRIVATE_APERTURE = u64{2} << 60;

enum class State : u8 { running, at_barrier, ended };

struct Wave {
    std::array<u32, 130> scalar;
    std::array<Lanes<u32>, SPARE + 1> vector;
    bool scc;
    State state;
    u64 pc; // of the next instruction
    std::vector<char> scratch;
    u32 scratch_per_lane;
    std::vector<char> *local_memory; // its group's
};

inline bool has_bit(u64 mask, u32 bit)
{
    return (mask >> bit & 1) != 0;
}

template <class Visit> void for_active_lanes(const Wave &wave, Visit visit)
{
    for (u32 rest = wave.scalar[EXEC]; rest != 0; rest &= rest - 1)
        visit(static_cast<u32>(__builtin_ctz(rest)));
}

} // namespace gfx10
