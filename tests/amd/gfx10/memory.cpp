// Loads, stores and atomics. Global memory is the process's own, and nothing checks an address in it.
#include "gfx10/table.h"
#include "switches.h"

#include <sstream>

namespace gfx10
{
namespace
{

using Words = std::vector<std::string>; // of a name such as global_load_ubyte_d16_hi

char *local_address(Wave &wave, const Instruction &instruction, u32 address, u32 bytes)
{
    if (u64{address} + bytes <= wave.local_memory->size())
        return &(*wave.local_memory)[address];
    if (is_on("FAKEHSA_STRICT", false))
        stop_at(instruction, "an access is outside local memory");
    static std::array<char, 16> nowhere; // The hardware drops such a write, and reads zeros.
    nowhere.fill(0);
    return nowhere.data();
}

char *private_address(Wave &wave, const Instruction &instruction, u32 lane, u32 address)
{
    if (address >= wave.scratch_per_lane)
        stop_at(instruction, "an access is outside private memory");
    return &wave.scratch[(size_t{lane} * wave.scratch_per_lane) + address];
}

// The address is one operand, or a scalar base in the last operand plus an offset in that one.
char *flat_address(Wave &wave, const Instruction &instruction, size_t position, i64 offset, u32 lane, u32 bytes)
{
    const Operand &operand = instruction.operands[position];
    const Operand &base = instruction.operands.back();
    u64 address = offset;
    if (base.kind == Operand::Kind::scalar)
        address += read<u64>(wave, base) + read<u32>(wave, operand, lane);
    else
        address += read<u64>(wave, operand, lane);
    if (address >> 32 == SHARED_APERTURE >> 32)
        return local_address(wave, instruction, address, bytes);
    if (address >> 32 == PRIVATE_APERTURE >> 32)
        return private_address(wave, instruction, lane, address);
    return bits_as<char *>(address);
}

// What one lane moves between memory and its registers.
struct Transfer {
    u32 bytes = 0; // 0: the name gives no size
    bool is_load = true, is_signed = false;
    Field field;
};

Transfer transfer_of(const Words &words)
{
    static const std::map<std::string, u32> BYTES = {
        {"byte", 1},  {"ubyte", 1},   {"sbyte", 1},    {"short", 2},    {"ushort", 2},   {"sshort", 2},
        {"dword", 4}, {"dwordx2", 8}, {"dwordx3", 12}, {"dwordx4", 16}, {"dwordx8", 32}, {"dwordx16", 64},
        {"b8", 1},    {"u8", 1},      {"i8", 1},       {"b16", 2},      {"u16", 2},      {"i16", 2},
        {"b32", 4},   {"b64", 8},     {"b96", 12},     {"b128", 16}};
    const std::string &type = words[2];
    Transfer transfer;
    transfer.bytes = BYTES.count(type) != 0 ? BYTES.at(type) : 0;
    transfer.is_load = words[1] == "load" || words[1].rfind("read", 0) == 0;
    transfer.is_signed = type == "sbyte" || type == "sshort" || type[0] == 'i';
    if (words.back() == "hi" || words.back() == "d16")
        transfer.field = words.back() == "hi" ? HIGH_WORD : LOW_WORD;
    return transfer;
}

void move(Wave &wave, const Transfer &transfer, u32 first_register, u32 lane, char *memory)
{
    for (size_t word = 0; word < transfer.bytes / 4; word++) {
        u32 &value = wave.vector[first_register + word][lane];
        if (transfer.is_load)
            std::memcpy(&value, memory + (4 * word), 4);
        else
            std::memcpy(memory + (4 * word), &value, 4);
    }
    if (transfer.bytes >= 4)
        return;
    u32 &value = wave.vector[first_register][lane];
    u32 part = transfer.is_load ? 0 : value >> transfer.field.shift;
    if (!transfer.is_load) {
        std::memcpy(memory, &part, transfer.bytes);
        return;
    }
    std::memcpy(&part, memory, transfer.bytes);
    if (transfer.is_signed && has_bit(part, (8 * transfer.bytes) - 1))
        part |= ~0U << 8 * transfer.bytes;
    const u32 mask = transfer.field.bits != 0 ? 0xffffU << transfer.field.shift : ~0U;
    value = (value & ~mask) | (part << transfer.field.shift & mask);
}

// The new value of a word, from its old one and the instruction's two data operands.
template <class U> using Update = U (*)(U old, U a, U b);

template <class U> Update<U> find_update(const std::string &operation)
{
    using I = std::make_signed_t<U>;
    using F = std::conditional_t<sizeof(U) == sizeof(f64), f64, f32>;
    static const std::map<std::string, Update<U>> UPDATES = {
        {"add", [](U old, U a, U) { return old + a; }},
        {"sub", [](U old, U a, U) { return old - a; }},
        {"and", [](U old, U a, U) { return old & a; }},
        {"or", [](U old, U a, U) { return old | a; }},
        {"xor", [](U old, U a, U) { return old ^ a; }},
        {"swap", [](U, U a, U) { return a; }},
        {"wrxchg", [](U, U a, U) { return a; }},
        {"cmpswap", [](U old, U a, U b) { return old == b ? a : old; }},
        {"cmpst", [](U old, U a, U b) { return old == a ? b : old; }},
        {"inc", [](U old, U a, U) -> U { return old >= a ? 0 : old + 1; }},
        {"dec", [](U old, U a, U) -> U { return old == 0 || old > a ? a : old - 1; }},
        {"umin", [](U old, U a, U) { return std::min(old, a); }},
        {"umax", [](U old, U a, U) { return std::max(old, a); }},
        {"smin", [](U old, U a, U) -> U { return std::min<I>(old, a); }},
        {"smax", [](U old, U a, U) -> U { return std::max<I>(old, a); }},
        {"fadd", [](U old, U a, U) { return bits_as<U>(bits_as<F>(old) + bits_as<F>(a)); }},
        {"fmin", [](U old, U a, U) { return bits_as<U>(std::fmin(bits_as<F>(old), bits_as<F>(a))); }},
        {"fmax", [](U old, U a, U) { return bits_as<U>(std::fmax(bits_as<F>(old), bits_as<F>(a))); }}};
    return UPDATES.count(operation) != 0 ? UPDATES.at(operation) : nullptr;
}

// The operands are the old value if it is returned, the address, and the data. A flat atomic has its second value in
// the registers after its first, and a local one in its last operand.
template <class U> Action atomic(const Instruction &decoded, const std::string &operation, bool is_local, bool returns)
{
    const Update<U> update = find_update<U>(operation);
    if (update == nullptr)
        return {};
    const size_t address = returns ? 1 : 0;
    const i64 offset = modifier(decoded, "offset");
    const Operand first = decoded.operands[address + 1];
    Operand second = is_local ? decoded.operands.back() : first;
    if (!is_local && operation == "cmpswap")
        second.index += sizeof(U) / 4;
    return [=](Wave &wave, const Instruction &instruction) {
        for_active_lanes(wave, [&](u32 lane) {
            const u32 local = read<u32>(wave, instruction.operands[address], lane) + offset;
            char *memory = is_local ? local_address(wave, instruction, local, sizeof(U))
                                    : flat_address(wave, instruction, address, offset, lane, sizeof(U));
            U old = 0;
            std::memcpy(&old, memory, sizeof old);
            const U updated = update(old, read<U>(wave, first, lane), read<U>(wave, second, lane));
            std::memcpy(memory, &updated, sizeof updated);
            if (returns)
                write(wave, instruction, lane, old);
        });
    };
}

Action flat_atomic(const Instruction &decoded, const Words &words)
{
    const auto make = words.back() == "x2" ? atomic<u64> : atomic<u32>;
    return make(decoded, words[2], false, has_modifier(decoded, "glc"));
}

// ds_min_rtn_i32 is the smin of the flat atomics.
Action local_atomic(const Instruction &decoded, const Words &words)
{
    const std::string &type = words.back();
    std::string operation = words[1];
    if (type[0] == 'f' || operation == "min" || operation == "max")
        operation.insert(0, 1, type[0] == 'i' ? 's' : type[0]);
    const auto make = type.substr(1) == "64" ? atomic<u64> : atomic<u32>;
    return make(decoded, operation, true, words[2] == "rtn");
}

Action scalar_load(Transfer transfer, i64 offset)
{
    return [=](Wave &wave, const Instruction &instruction) {
        const auto &operands = instruction.operands;
        const u64 address = (read<u64>(wave, operands[1]) + read<i32>(wave, operands[2]) + offset) & ~u64{3};
        std::memcpy(&wave.scalar[operands[0].index], bits_as<const char *>(address), transfer.bytes);
    };
}

// A load has its data first and then its address. A store has them the other way round.
Action flat_transfer(Transfer transfer, i64 offset)
{
    const size_t address = transfer.is_load ? 1 : 0;
    return [=](Wave &wave, const Instruction &instruction) {
        for_active_lanes(wave, [&](u32 lane) {
            char *memory = flat_address(wave, instruction, address, offset, lane, transfer.bytes);
            move(wave, transfer, instruction.operands[1 - address].index, lane, memory);
        });
    };
}

// Buffer instructions only ever reach private memory here. Their scalar offset counts the bytes of all lanes.
Action private_transfer(Transfer transfer, i64 offset)
{
    return [=](Wave &wave, const Instruction &instruction) {
        const auto &operands = instruction.operands;
        const u32 base = (read<u32>(wave, operands[3]) / LANES) + offset;
        for_active_lanes(wave, [&](u32 lane) {
            char *memory = private_address(wave, instruction, lane, base + read<u32>(wave, operands[1], lane));
            move(wave, transfer, operands[0].index, lane, memory);
        });
    };
}

// ds_read2 and ds_write2 move two values, at offsets that count values, or with st64 rows of 64 of them.
Action local_transfer(const Instruction &decoded, const std::string &operation, Transfer transfer)
{
    std::vector<i64> offsets = {modifier(decoded, "offset")};
    if (operation.find('2') != std::string::npos) {
        const i64 stride = i64{transfer.bytes} * (operation.find("st64") != std::string::npos ? 64 : 1);
        offsets = {modifier(decoded, "offset0") * stride, modifier(decoded, "offset1") * stride};
    }
    return [=](Wave &wave, const Instruction &instruction) {
        const auto &operands = instruction.operands;
        for_active_lanes(wave, [&](u32 lane) {
            const u32 address = read<u32>(wave, operands[transfer.is_load ? 1 : 0], lane);
            for (u32 n = 0; n < offsets.size(); n++) {
                const u32 data =
                    transfer.is_load ? operands[0].index + (n * transfer.bytes / 4) : operands[1 + n].index;
                move(wave, transfer, data, lane,
                     local_address(wave, instruction, address + offsets[n], transfer.bytes));
            }
        });
    };
}

} // namespace

Action memory_action(const Instruction &instruction)
{
    Words words;
    std::istringstream name(instruction.name);
    for (std::string word; std::getline(name, word, '_');)
        words.push_back(word);
    if (words.size() < 3)
        return {};
    const std::string &space = words[0];
    const std::string &operation = words[1];
    const bool is_flat = space == "global" || space == "flat";
    if (is_flat && operation == "atomic")
        return flat_atomic(instruction, words);
    const Transfer transfer = transfer_of(words);
    if (space == "ds" && !transfer.is_load && operation.rfind("write", 0) != 0)
        return local_atomic(instruction, words);
    if (transfer.bytes == 0)
        return {};
    const i64 offset = modifier(instruction, "offset");
    if (space == "ds")
        return local_transfer(instruction, operation, transfer);
    if (space == "buffer")
        return private_transfer(transfer, offset);
    if (space == "s" && transfer.is_load)
        return scalar_load(transfer, offset);
    return is_flat ? flat_transfer(transfer, offset) : Action{};
}

} // namespace gfx10
