// The instructions by name. Most are defined by a function of their sources, whose types say how to read and write:
//     table.vector("v_mul_hi_u32", [](u32 a, u32 b) -> u32 { return u64{a} * b >> 32; });
#pragma once

#include "gfx10/instruction.h"

#include <tuple>
#include <utility>

namespace gfx10
{

class Table
{
  public:
    void define(const std::string &name, Action action);
    // The action of that name, or an empty one.
    [[nodiscard]] Action find(const std::string &name) const;

    // Runs in each active lane. A source that is not written, like the addend of v_fmac, is the destination.
    template <class Function> void vector(const std::string &name, Function function)
    {
        define(name, in_each_lane(+function));
    }

    // The sources are the last operands, so the destination of s_addk is a source too. SCC is left alone.
    template <class Function> void scalar(const std::string &name, Function function)
    {
        define(name, once(+function, false));
    }

    // The same, and SCC says whether the result is not zero.
    template <class Function> void scalar_tested(const std::string &name, Function function)
    {
        define(name, once(+function, true));
    }

    // The same, for a function of two sources that reads or sets SCC itself.
    template <class Function> void scalar_with_scc(const std::string &name, Function function)
    {
        define(name, once_with_scc(+function));
    }

  private:
    template <class... Source, size_t... n>
    static auto vector_sources(const Wave &wave, const std::vector<Operand> &operands, std::index_sequence<n...> /*n*/)
    {
        return std::tuple{read_lanes<Source>(wave, operands[n + 1 < operands.size() ? n + 1 : 0])...};
    }

    template <class... Source, size_t... n>
    static auto scalar_sources(const Wave &wave, const std::vector<Operand> &operands, std::index_sequence<n...> /*n*/)
    {
        return std::tuple{read<Source>(wave, operands[operands.size() - sizeof...(n) + n])...};
    }

    template <class Result, class... Source> static Action in_each_lane(Result (*function)(Source...))
    {
        return [function](Wave &wave, const Instruction &instruction) {
            const auto run = [&](const Lanes<Source> &...source) {
                for_active_lanes(wave, [&](u32 lane) { write(wave, instruction, lane, function(source[lane]...)); });
            };
            std::apply(run,
                       vector_sources<Source...>(wave, instruction.operands, std::index_sequence_for<Source...>{}));
        };
    }

    template <class Result, class... Source> static Action once(Result (*function)(Source...), bool sets_scc)
    {
        return [function, sets_scc](Wave &wave, const Instruction &instruction) {
            const auto sources =
                scalar_sources<Source...>(wave, instruction.operands, std::index_sequence_for<Source...>{});
            const Result result = std::apply(function, sources);
            write_scalar(wave, instruction.operands[0], result);
            if (sets_scc)
                wave.scc = result != 0;
        };
    }

    template <class Result, class A, class B> static Action once_with_scc(Result (*function)(A, B, bool &))
    {
        return [function](Wave &wave, const Instruction &instruction) {
            const auto last = instruction.operands.rbegin();
            write_scalar(wave, instruction.operands[0],
                         function(read<A>(wave, last[1]), read<B>(wave, *last), wave.scc));
        };
    }

    std::map<std::string, Action> actions_;
};

void define_control(Table &table);
void define_scalar(Table &table);
void define_integer(Table &table);
void define_floating(Table &table);
void define_comparisons(Table &table);
void define_cross_lane(Table &table);

// Memory instructions are too many to list, so their names are read. Any other instruction gets an empty action.
Action memory_action(const Instruction &instruction);

// Makes an instruction's action read its first source from another lane, as its DPP modifiers say.
Action with_dpp(const Instruction &instruction, size_t first_source);

} // namespace gfx10
