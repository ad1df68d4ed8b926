#include "hsa/loader.h"

#include "gfx10/dispatch.h"
#include "hsa/common.h"

#include <algorithm>
#include <elf.h>
#include <list>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <vector>

namespace
{

constexpr uint32_t MACHINE_MASK = 0xff, MACHINE_GFX1012 = 0x35;
constexpr uint32_t RELOCATION_ABSOLUTE = 3, RELOCATION_RELATIVE = 13;
constexpr uint16_t USES_DYNAMIC_STACK = 1 << 11;
constexpr size_t READ_AHEAD = 64; // The disassembler may read past the last instruction.
constexpr std::string_view KERNEL_SUFFIX = ".kd";

struct Symbol {
    std::string name;
    char *address;
    uint32_t size;
    bool is_kernel, is_constant;
};

struct Executable {
    char *base = nullptr;
    size_t size = 0;
    std::list<Symbol> symbols;
};

struct Kernels {
    std::mutex mutex;
    std::map<uint64_t, std::string> names;
};

// Never destroyed, since a queue's thread may still run while the process exits.
Kernels &kernels()
{
    static auto *const loaded = new Kernels;
    return *loaded;
}

class ElfFile
{
  public:
    explicit ElfFile(const char *bytes) : bytes_(bytes), header_(table<Elf64_Ehdr>(0, 1)[0])
    {
    }

    [[nodiscard]] const Elf64_Ehdr &header() const
    {
        return header_;
    }
    [[nodiscard]] const char *at(size_t offset) const
    {
        return bytes_ + offset;
    }
    [[nodiscard]] auto segments() const
    {
        return table<Elf64_Phdr>(header_.e_phoff, header_.e_phnum);
    }
    [[nodiscard]] auto sections() const
    {
        return table<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
    }

    template <class Entry> [[nodiscard]] std::vector<Entry> entries(const Elf64_Shdr &section) const
    {
        return table<Entry>(section.sh_offset, section.sh_size / sizeof(Entry));
    }

  private:
    template <class Entry> [[nodiscard]] std::vector<Entry> table(size_t offset, size_t count) const
    {
        const auto *first = reinterpret_cast<const Entry *>(at(offset));
        return {first, first + count};
    }

    const char *bytes_;
    Elf64_Ehdr header_;
};

bool map_segments(Executable &executable, const ElfFile &file)
{
    for (const Elf64_Phdr &segment : file.segments())
        if (segment.p_type == PT_LOAD)
            executable.size = std::max(executable.size, segment.p_vaddr + segment.p_memsz + READ_AHEAD);
    void *memory = mmap(nullptr, executable.size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    executable.base = static_cast<char *>(memory);
    for (const Elf64_Phdr &segment : file.segments())
        if (segment.p_type == PT_LOAD)
            std::memcpy(executable.base + segment.p_vaddr, file.at(segment.p_offset), segment.p_filesz);
    return true;
}

void add_symbols(Executable &executable, const ElfFile &file, const Elf64_Shdr &table)
{
    const auto sections = file.sections();
    const std::lock_guard lock(kernels().mutex);
    for (const Elf64_Sym &entry : file.entries<Elf64_Sym>(table)) {
        if (ELF64_ST_TYPE(entry.st_info) != STT_OBJECT || entry.st_shndx == SHN_UNDEF)
            continue;
        const std::string name = file.at(sections[table.sh_link].sh_offset + entry.st_name);
        const size_t stem = name.size() - std::min(name.size(), KERNEL_SUFFIX.size());
        const Symbol symbol{name, executable.base + entry.st_value, static_cast<uint32_t>(entry.st_size),
                            name.substr(stem) == KERNEL_SUFFIX, (sections[entry.st_shndx].sh_flags & SHF_WRITE) == 0};
        executable.symbols.push_back(symbol);
        if (symbol.is_kernel)
            kernels().names[reinterpret_cast<uintptr_t>(symbol.address)] = name.substr(0, stem);
    }
}

// Fails at a symbol that the code object does not define.
bool relocate(const Executable &executable, const ElfFile &file, const Elf64_Shdr &table)
{
    const auto symbols = file.entries<Elf64_Sym>(file.sections()[table.sh_link]);
    const auto entries = file.entries<Elf64_Rela>(table);
    return std::all_of(entries.begin(), entries.end(), [&](const Elf64_Rela &entry) {
        const Elf64_Sym &symbol = symbols[ELF64_R_SYM(entry.r_info)];
        const bool is_absolute = ELF64_R_TYPE(entry.r_info) == RELOCATION_ABSOLUTE && symbol.st_shndx != SHN_UNDEF;
        if (!is_absolute && ELF64_R_TYPE(entry.r_info) != RELOCATION_RELATIVE)
            return false;
        const char *target = executable.base + entry.r_addend + (is_absolute ? symbol.st_value : 0);
        answer(executable.base + entry.r_offset, reinterpret_cast<uintptr_t>(target));
        return true;
    });
}

} // namespace

std::string kernel_name(uint64_t descriptor)
{
    const std::lock_guard lock(kernels().mutex);
    const auto found = kernels().names.find(descriptor);
    return found == kernels().names.end() ? "" : found->second;
}

hsa_status_t hsa_code_object_reader_create_from_memory(const void *code_object, size_t /*size*/,
                                                       hsa_code_object_reader_t *code_object_reader)
{
    *code_object_reader = handle_of<hsa_code_object_reader_t>(code_object);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_create_alt(hsa_profile_t /*profile*/, hsa_default_float_rounding_mode_t /*rounding*/,
                                       const char * /*options*/, hsa_executable_t *executable)
{
    *executable = handle_of<hsa_executable_t>(new Executable);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_load_agent_code_object(hsa_executable_t executable, hsa_agent_t /*agent*/,
                                                   hsa_code_object_reader_t code_object_reader,
                                                   const char * /*options*/, hsa_loaded_code_object_t * /*loaded*/)
{
    auto &loaded = object_of<Executable>(executable);
    const ElfFile file(&object_of<const char>(code_object_reader));
    if (file.header().e_machine != EM_AMDGPU || file.header().e_type != ET_DYN)
        return HSA_STATUS_ERROR_INVALID_CODE_OBJECT;
    if ((file.header().e_flags & MACHINE_MASK) != MACHINE_GFX1012)
        return HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS;
    if (!map_segments(loaded, file))
        return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
    for (const Elf64_Shdr &section : file.sections()) {
        if (section.sh_type == SHT_DYNSYM)
            add_symbols(loaded, file, section);
        if (section.sh_type == SHT_RELA && (section.sh_flags & SHF_ALLOC) != 0 && !relocate(loaded, file, section))
            return HSA_STATUS_ERROR_VARIABLE_UNDEFINED;
    }
    return HSA_STATUS_SUCCESS;
}

// The addresses stay taken, because the interpreter keeps instructions by address.
hsa_status_t hsa_executable_destroy(hsa_executable_t executable)
{
    const auto &loaded = object_of<Executable>(executable);
    const std::lock_guard lock(kernels().mutex);
    for (const Symbol &symbol : loaded.symbols)
        kernels().names.erase(reinterpret_cast<uintptr_t>(symbol.address));
    if (loaded.base != nullptr)
        mprotect(loaded.base, loaded.size, PROT_NONE);
    delete &loaded;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_get_symbol_by_name(hsa_executable_t executable, const char *symbol_name,
                                               const hsa_agent_t * /*agent*/, hsa_executable_symbol_t *symbol)
{
    for (const Symbol &each : object_of<Executable>(executable).symbols)
        if (each.name == symbol_name)
            return answer(symbol, handle_of<hsa_executable_symbol_t>(&each));
    return HSA_STATUS_ERROR_INVALID_SYMBOL_NAME;
}

hsa_status_t hsa_executable_iterate_symbols(hsa_executable_t executable,
                                            hsa_status_t (*callback)(hsa_executable_t, hsa_executable_symbol_t, void *),
                                            void *data)
{
    for (const Symbol &each : object_of<Executable>(executable).symbols) {
        const hsa_status_t status = callback(executable, handle_of<hsa_executable_symbol_t>(&each), data);
        if (status != HSA_STATUS_SUCCESS)
            return status;
    }
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_executable_symbol_get_info(hsa_executable_symbol_t executable_symbol,
                                            hsa_executable_symbol_info_t attribute, void *value)
{
    const auto &symbol = object_of<Symbol>(executable_symbol);
    switch (attribute) {
    case HSA_EXECUTABLE_SYMBOL_INFO_TYPE:
        return answer(value, symbol.is_kernel ? HSA_SYMBOL_KIND_KERNEL : HSA_SYMBOL_KIND_VARIABLE);
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT:
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS:
        return answer(value, reinterpret_cast<uintptr_t>(symbol.address));
    case HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_DYNAMIC_CALLSTACK:
        return answer(
            value, (reinterpret_cast<gfx10::KernelDescriptor *>(symbol.address)->properties & USES_DYNAMIC_STACK) != 0);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE:
        return answer(value, symbol.size);
    case HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_IS_CONST:
        return symbol.is_kernel ? HSA_STATUS_ERROR_INVALID_ARGUMENT : answer(value, symbol.is_constant);
    default:
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}
