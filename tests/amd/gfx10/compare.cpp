// Comparisons, on both units.
#include "gfx10/table.h"

namespace gfx10
{
namespace
{

// v_cmp gives one bit for each lane to its first operand, and v_cmpx to EXEC.
template <class A, class B> void define_vector_test(Table &table, const std::string &name, bool (*holds)(A, B))
{
    for (const bool to_exec : {false, true})
        table.define((to_exec ? "v_cmpx_" : "v_cmp_") + name, [=](Wave &wave, const Instruction &instruction) {
            const auto last = instruction.operands.rbegin();
            const auto a = read_lanes<A>(wave, last[1]);
            const auto b = read_lanes<B>(wave, *last);
            u32 mask = 0;
            for_active_lanes(wave, [&](u32 lane) { mask |= (holds(a[lane], b[lane]) ? 1U : 0U) << lane; });
            if (to_exec)
                wave.scalar[EXEC] = mask;
            else
                write_scalar(wave, instruction.operands[0], mask);
        });
}

// The second source is read as a Source: a T, or the 16-bit constant of s_cmpk.
template <class T, class Source> Action scalar_test(bool (*holds)(T, T))
{
    return [holds](Wave &wave, const Instruction &instruction) {
        wave.scc = holds(read<T>(wave, instruction.operands[0]), read<Source>(wave, instruction.operands[1]));
    };
}

template <class T> void define_relation(Table &table, const std::string &name, bool (*holds)(T, T))
{
    define_vector_test(table, name, holds);
    if constexpr (!is_real<T> && sizeof(T) >= sizeof(u32)) {
        table.define("s_cmp_" + name, scalar_test<T, T>(holds));
        table.define("s_cmpk_" + name, scalar_test<T, std::conditional_t<std::is_signed_v<T>, i16, u16>>(holds));
    }
}

template <class T> void define_order(Table &table, const std::string &type)
{
    define_relation<T>(table, "lt_" + type, [](T a, T b) { return a < b; });
    define_relation<T>(table, "le_" + type, [](T a, T b) { return a <= b; });
    define_relation<T>(table, "gt_" + type, [](T a, T b) { return a > b; });
    define_relation<T>(table, "ge_" + type, [](T a, T b) { return a >= b; });
    define_relation<T>(table, "eq_" + type, [](T a, T b) { return a == b; });
    define_relation<T>(table, (is_real<T> ? "neq_" : "ne_") + type, [](T a, T b) { return a != b; });
    define_relation<T>(table, "lg_" + type, [](T a, T b) { return a < b || a > b; });
}

// The bits of `classes` are the two NaNs, then infinity, normal, denormal and zero below 0, and the reverse above.
template <class F, int least_normal_exponent> bool is_in_class(F number, u32 classes)
{
    const f64 value = number;
    if (std::isnan(value))
        return has_bit(classes, 1);
    u32 magnitude = value != 0 ? 1 : 0;
    if (std::fabs(value) >= std::ldexp(1.0, least_normal_exponent))
        magnitude = std::isinf(value) ? 3 : 2;
    return has_bit(classes, std::signbit(value) ? 5 - magnitude : 6 + magnitude);
}

template <class F, int least_normal_exponent> void define_real(Table &table, const std::string &type)
{
    define_order<F>(table, type);
    define_relation<F>(table, "nlt_" + type, [](F a, F b) { return !(a < b); });
    define_relation<F>(table, "nle_" + type, [](F a, F b) { return !(a <= b); });
    define_relation<F>(table, "ngt_" + type, [](F a, F b) { return !(a > b); });
    define_relation<F>(table, "nge_" + type, [](F a, F b) { return !(a >= b); });
    define_relation<F>(table, "nlg_" + type, [](F a, F b) { return !std::islessgreater(f64{a}, f64{b}); });
    define_relation<F>(table, "o_" + type, [](F a, F b) { return !std::isunordered(f64{a}, f64{b}); });
    define_relation<F>(table, "u_" + type, [](F a, F b) { return std::isunordered(f64{a}, f64{b}); });
    define_vector_test(table, "class_" + type, is_in_class<F, least_normal_exponent>);
}

} // namespace

void define_comparisons(Table &table)
{
    define_order<u16>(table, "u16");
    define_order<i16>(table, "i16");
    define_order<u32>(table, "u32");
    define_order<i32>(table, "i32");
    define_order<u64>(table, "u64");
    define_order<i64>(table, "i64");
    define_real<f16, -14>(table, "f16");
    define_real<f32, -126>(table, "f32");
    define_real<f64, -1022>(table, "f64");
}

} // namespace gfx10
