#include "gfx10/decode.h"

#include "gfx10/table.h"
#include "switches.h"

#include <amd_comgr/amd_comgr.h>
#include <sstream>

namespace gfx10
{
namespace
{

// Never destroyed, since a queue's thread may still run while the process exits.
const Table &instructions()
{
    static const Table *const table = [] {
        auto *made = new Table;
        for (const auto define :
             {define_control, define_scalar, define_integer, define_floating, define_comparisons, define_cross_lane})
            define(*made);
        return made;
    }();
    return *table;
}

Instruction disassemble(u64 address)
{
    static const amd_comgr_disassembly_info_t disassembler = [] {
        const auto read_code = [](u64 from, char *to, u64 size, void *) {
            std::memcpy(to, bits_as<const char *>(from), size);
            return size;
        };
        const auto keep_text = [](const char *text, void *into) { static_cast<Instruction *>(into)->text = text; };
        amd_comgr_disassembly_info_t made{};
        amd_comgr_create_disassembly_info(
            "amdgcn-amd-amdhsa--gfx1012", read_code, keep_text, [](u64, void *) {}, &made);
        return made;
    }();
    Instruction instruction;
    if (amd_comgr_disassemble_instruction(disassembler, address, &instruction, &instruction.size) != 0)
        stop("a kernel ran into bytes that are no instruction");
    return instruction;
}

// Removes a prefix and a suffix, if the text has both.
bool unwrap(std::string &text, const std::string &prefix, const std::string &suffix)
{
    if (text.size() <= prefix.size() + suffix.size() || text.rfind(prefix, 0) != 0 ||
        text.compare(text.size() - suffix.size(), suffix.size(), suffix) != 0)
        return false;
    text = text.substr(prefix.size(), text.size() - prefix.size() - suffix.size());
    return true;
}

Operand parse_operand(std::string text)
{
    static const std::map<std::string, u32> NAMED = {{"vcc", VCC},         {"vcc_lo", VCC}, {"vcc_hi", VCC + 1},
                                                     {"m0", M0},           {"exec", EXEC},  {"exec_lo", EXEC},
                                                     {"exec_hi", EXEC + 1}};
    using Kind = Operand::Kind;
    Operand operand;
    operand.sign_extend = unwrap(text, "sext(", ")");
    operand.negate = unwrap(text, "neg(", ")") || (std::isdigit(text[1]) == 0 && unwrap(text, "-", ""));
    operand.absolute = unwrap(text, "|", "|");
    if (NAMED.count(text) != 0) {
        operand.kind = Kind::scalar;
        operand.index = NAMED.at(text);
    } else if (text == "null" || text == "off") { // It reads as the integer 0.
        operand.index = NULL_REGISTER;
    } else if (text == "src_shared_base" || text == "src_private_base") {
        operand.kind = Kind::aperture;
        operand.integer = text == "src_shared_base" ? SHARED_APERTURE : PRIVATE_APERTURE;
    } else if ((text[0] == 's' || text[0] == 'v') && (std::isdigit(text[1]) != 0 || text[1] == '[')) {
        operand.kind = text[0] == 's' ? Kind::scalar : Kind::vector;
        operand.index = std::stoul(text.substr(text[1] == '[' ? 2 : 1));
    } else if (text.find('.') != std::string::npos) {
        operand.kind = Kind::real;
        std::istringstream number(text);
        number.imbue(std::locale::classic());
        number >> operand.real;
    } else {
        operand.kind = text[1] == 'x' ? Kind::literal : Kind::integer;
        operand.integer = std::strtoull(text.c_str(), nullptr, 0);
    }
    return operand;
}

// The text is a name, operands with commas between them, and modifiers: v_add_f32_e64 v0, -v1, 2.0 clamp mul:2
void parse(Instruction &instruction)
{
    std::istringstream words(instruction.text);
    words >> instruction.name;
    for (const char *encoding : {"_e32", "_e64", "_sdwa", "_dpp"})
        unwrap(instruction.name, "", encoding);
    std::string word;
    for (bool has_more = true; has_more && words >> word;) {
        has_more = unwrap(word, "", ",");
        instruction.operands.push_back(parse_operand(word));
    }
    while (words >> word) {
        const size_t colon = word.find(':');
        instruction.modifiers[word.substr(0, colon)] = colon == std::string::npos ? "1" : word.substr(colon + 1);
    }
}

bool is_named(const Instruction &instruction, const char *part)
{
    return instruction.name.find(part) != std::string::npos;
}

Field word_selected(const Instruction &instruction, const char *modifier_name, size_t position, u32 when_absent = 0)
{
    return modifier_element(instruction, modifier_name, position, when_absent) != 0 ? HIGH_WORD : LOW_WORD;
}

// op_sel picks the high word of each source, and with its last element that of the result.
void apply_word_selection(Instruction &instruction)
{
    const size_t sources = instruction.operands.size() - 1;
    bool to_high_word = false;
    if (is_named(instruction, "_mix")) { // op_sel_hi says which sources are halves.
        for (size_t n = 0; n < sources; n++)
            if (modifier_element(instruction, "op_sel_hi", n) != 0)
                instruction.operands[n + 1].field = word_selected(instruction, "op_sel", n);
        to_high_word = is_named(instruction, "mixhi");
    } else if (has_modifier(instruction, "op_sel") && !is_named(instruction, "v_pk_") &&
               !is_named(instruction, "permlane")) {
        if (is_named(instruction, "v_dot"))
            stop_at(instruction, "op_sel is not implemented here");
        for (size_t n = 0; n < sources; n++)
            if (modifier_element(instruction, "op_sel", n) != 0)
                instruction.operands[n + 1].field = HIGH_WORD;
        to_high_word = modifier_element(instruction, "op_sel", sources) != 0;
    }
    if (to_high_word) {
        instruction.result_field = HIGH_WORD;
        instruction.keeps_other_fields = true;
    }
}

// SDWA picks BYTE_0 to BYTE_3, WORD_0, WORD_1 or DWORD, of two sources and of the result.
void apply_sdwa(Instruction &instruction, size_t first_source)
{
    const auto field = [&](const char *name) {
        const std::string &text = instruction.modifiers.at(name);
        const u32 bits = text[0] == 'B' ? 8 : 16;
        return text == "DWORD" ? Field{} : Field{bits * (text.back() - '0'), bits};
    };
    if (has_modifier(instruction, "src0_sel"))
        instruction.operands[first_source].field = field("src0_sel");
    if (has_modifier(instruction, "src1_sel"))
        instruction.operands[first_source + 1].field = field("src1_sel");
    if (has_modifier(instruction, "dst_sel")) {
        instruction.result_field = field("dst_sel");
        instruction.keeps_other_fields = instruction.modifiers["dst_unused"] == "UNUSED_PRESERVE";
    }
}

// A packed instruction runs as the 16-bit one of the same name, once for each word.
Action packed_action(const Instruction &packed)
{
    std::string name = "v_" + packed.name.substr(std::strlen("v_pk_"));
    if (!instructions().find(name))
        name.insert(name.rfind('_'), "_nc");
    if (!instructions().find(name))
        return {};
    std::array halves = {packed, packed};
    for (const u32 high : {0, 1}) {
        Instruction &half = halves[high];
        if (name == "v_fmac_f16")
            half.operands.push_back(packed.operands[0]);
        half.run = instructions().find(name);
        half.operands[0].index = SPARE;
        half.result_field = high != 0 ? HIGH_WORD : LOW_WORD;
        half.keeps_other_fields = true;
        for (size_t n = 0; n + 1 < half.operands.size(); n++) {
            half.operands[n + 1].field = word_selected(packed, high != 0 ? "op_sel_hi" : "op_sel", n, high);
            half.operands[n + 1].negate = modifier_element(packed, high != 0 ? "neg_hi" : "neg_lo", n) != 0;
        }
    }
    return [halves](Wave &wave, const Instruction &instruction) {
        for (const Instruction &half : halves)
            half.run(wave, half);
        for_active_lanes(wave, [&](u32 lane) { write(wave, instruction, lane, wave.vector[SPARE][lane]); });
    };
}

} // namespace

Instruction decode(u64 address)
{
    Instruction instruction = disassemble(address);
    parse(instruction);
    instruction.clamp = has_modifier(instruction, "clamp");
    if (has_modifier(instruction, "mul"))
        instruction.output_scale = static_cast<f32>(modifier(instruction, "mul"));
    if (has_modifier(instruction, "div"))
        instruction.output_scale = 0.5;
    size_t first_source = is_named(instruction, "cmpx") ? 0 : 1;
    if (is_named(instruction, "_co_"))
        first_source = 2;
    apply_word_selection(instruction);
    apply_sdwa(instruction, first_source);

    instruction.run = instructions().find(instruction.name);
    if (!instruction.run)
        instruction.run = is_named(instruction, "v_pk_") ? packed_action(instruction) : memory_action(instruction);
    if (!instruction.run)
        stop_at(instruction, "this instruction is not implemented");
    if (has_modifier(instruction, "row_mask") || has_modifier(instruction, "dpp8"))
        instruction.run = with_dpp(instruction, first_source);
    return instruction;
}

} // namespace gfx10
