// Branches, calls, barriers and the execution mask.
#include "gfx10/table.h"

namespace gfx10
{
namespace
{

void define_branch(Table &table, const std::string &name, bool (*is_taken)(const Wave &))
{
    table.define(name, [is_taken](Wave &wave, const Instruction &instruction) {
        if (is_taken(wave))
            wave.pc += 4 * i64{read<i16>(wave, instruction.operands[0])};
    });
}

void define_save_exec(Table &table, const std::string &operation, u32 (*combine)(u32 source, u32 exec))
{
    table.define("s_" + operation + "_saveexec_b32", [combine](Wave &wave, const Instruction &instruction) {
        const u32 source = read<u32>(wave, instruction.operands[1]);
        const u32 exec = wave.scalar[EXEC];
        write_scalar(wave, instruction.operands[0], exec);
        wave.scalar[EXEC] = combine(source, exec);
        wave.scc = wave.scalar[EXEC] != 0;
    });
}

} // namespace

void define_control(Table &table)
{
    // Memory is coherent at once, and there is one floating-point mode.
    for (const char *name : {"s_nop", "v_nop", "s_waitcnt", "s_waitcnt_vscnt", "s_waitcnt_depctr", "s_clause",
                             "s_inst_prefetch", "buffer_gl0_inv", "buffer_gl1_inv", "s_dcache_inv", "s_gl1_inv",
                             "s_setreg_b32", "s_denorm_mode", "s_sleep", "s_setprio"})
        table.define(name, [](Wave &, const Instruction &) {});
    table.define("s_endpgm", [](Wave &wave, const Instruction &) { wave.state = State::ended; });
    table.define("s_barrier", [](Wave &wave, const Instruction &) { wave.state = State::at_barrier; });

    define_branch(table, "s_branch", [](const Wave &) { return true; });
    define_branch(table, "s_cbranch_scc0", [](const Wave &wave) { return !wave.scc; });
    define_branch(table, "s_cbranch_scc1", [](const Wave &wave) { return wave.scc; });
    define_branch(table, "s_cbranch_vccz", [](const Wave &wave) { return wave.scalar[VCC] == 0; });
    define_branch(table, "s_cbranch_vccnz", [](const Wave &wave) { return wave.scalar[VCC] != 0; });
    define_branch(table, "s_cbranch_execz", [](const Wave &wave) { return wave.scalar[EXEC] == 0; });
    define_branch(table, "s_cbranch_execnz", [](const Wave &wave) { return wave.scalar[EXEC] != 0; });

    table.define("s_getpc_b64", [](Wave &wave, const Instruction &instruction) {
        write_scalar(wave, instruction.operands[0], wave.pc);
    });
    table.define("s_setpc_b64", [](Wave &wave, const Instruction &instruction) {
        wave.pc = read<u64>(wave, instruction.operands[0]);
    });
    table.define("s_swappc_b64", [](Wave &wave, const Instruction &instruction) {
        write_scalar(wave, instruction.operands[0], std::exchange(wave.pc, read<u64>(wave, instruction.operands[1])));
    });

    define_save_exec(table, "and", [](u32 source, u32 exec) { return source & exec; });
    define_save_exec(table, "or", [](u32 source, u32 exec) { return source | exec; });
    define_save_exec(table, "xor", [](u32 source, u32 exec) { return source ^ exec; });
    define_save_exec(table, "andn2", [](u32 source, u32 exec) { return source & ~exec; });
    define_save_exec(table, "orn2", [](u32 source, u32 exec) { return source | ~exec; });
}

} // namespace gfx10
