// Arithmetic that the scalar and the vector unit share.
#pragma once

#include "gfx10/wave.h"

#include <type_traits>

namespace gfx10
{

template <class T> constexpr u32 WIDTH = 8 * sizeof(T);

// A shift count is taken modulo the width.
template <class T> T shift_left(T value, u32 count)
{
    return static_cast<T>(value << count % WIDTH<T>);
}

template <class T> T shift_right(T value, u32 count)
{
    return static_cast<T>(value >> count % WIDTH<T>);
}

// `width` bits from `offset` on, with their sign if T has one.
template <class T> T extract_bits(T value, u32 offset, u32 width)
{
    const T shifted = shift_right(value, offset);
    if (width == 0 || width >= WIDTH<T>)
        return width == 0 ? 0 : shifted;
    const u32 rest = WIDTH<T> - width;
    return static_cast<T>(static_cast<std::make_unsigned_t<T>>(shifted) << rest) >> rest;
}

template <class T> T bit_mask(u32 width, u32 offset)
{
    return shift_left<T>(shift_left<T>(1, width) - 1, offset);
}

template <class T> T reverse_bits(T value)
{
    T reversed = 0;
    for (u32 bit = 0; bit < WIDTH<T>; bit++)
        reversed = reversed << 1 | (value >> bit & 1);
    return reversed;
}

// These three give -1 where there is no such bit.
template <class T> i32 first_one_from_low(T value)
{
    return value != 0 ? __builtin_ctzll(value) : -1;
}

template <class T> i32 first_one_from_high(T value)
{
    return value != 0 ? __builtin_clzll(value) - static_cast<i32>(64 - WIDTH<T>) : -1;
}

template <class T> i32 first_unlike_sign(T value)
{
    return first_one_from_high<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

template <class T> T high_product(T a, T b)
{
    return static_cast<T>(static_cast<u64>(a) * static_cast<u64>(b) >> 32);
}

template <class T> T median(T a, T b, T c)
{
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
}

} // namespace gfx10
