#include "gfx10/dispatch.h"

#include "gfx10/bits.h"
#include "gfx10/decode.h"
#include "switches.h"

#include <mutex>
#include <unordered_map>

namespace gfx10
{
namespace
{

using Extent = std::array<u32, 3>;

constexpr char UNINITIALIZED = '\xcd';

// Bits of a descriptor's properties. Each of the first six that is set gives the kernel scalar registers, in order.
enum Property : u8 { PRIVATE_BUFFER, DISPATCH_POINTER, QUEUE_POINTER, ARGUMENTS, DISPATCH_ID, FLAT_SCRATCH };
constexpr u32 WAVE32 = 10;

u32 waves_for(const Extent &size)
{
    return (size[0] * size[1] * size[2] + LANES - 1) / LANES;
}

// Decoded instructions are kept by address for good, so the loader never reuses the addresses of code.
const Instruction &instruction_at(u64 address)
{
    static auto &decoded = *new std::unordered_map<u64, Instruction>;
    const auto found = decoded.find(address);
    return found != decoded.end() ? found->second : decoded.emplace(address, decode(address)).first->second;
}

void run_to_barrier(Wave &wave)
{
    wave.state = State::running;
    while (wave.state == State::running) {
        const Instruction &instruction = instruction_at(wave.pc);
        wave.pc += instruction.size;
        instruction.run(wave, instruction);
    }
}

class Dispatch
{
  public:
    explicit Dispatch(const hsa_kernel_dispatch_packet_t &packet)
        : packet_(packet), kernel_(*reinterpret_cast<const KernelDescriptor *>(packet.kernel_object)),
          group_{packet.workgroup_size_x, packet.workgroup_size_y, packet.workgroup_size_z},
          grid_{packet.grid_size_x, packet.grid_size_y, packet.grid_size_z},
          registers_((extract_bits(kernel_.rsrc1, 0, 6) + 1) * 8), waves_(waves_for(group_)),
          local_memory_(packet.group_segment_size)
    {
    }

    void run()
    {
        check_fit();
        for (u32 z = 0; u64{z} * group_[2] < grid_[2]; z++)
            for (u32 y = 0; u64{y} * group_[1] < grid_[1]; y++)
                for (u32 x = 0; u64{x} * group_[0] < grid_[0]; x++)
                    run_group({x, y, z});
    }

  private:
    void check_fit() const
    {
        if (!has_bit(kernel_.properties, WAVE32))
            stop("wave64 is not implemented");
        const size_t simds = has_bit(kernel_.rsrc1, 29) ? 4 : 2; // A group has a pair of compute units, or one.
        const size_t registers_of_a_simd = (waves_.size() + simds - 1) / simds * registers_;
        if (waves_.size() > 32 || registers_of_a_simd > 1024 || local_memory_.size() > 65536)
            stop("a group of " + std::to_string(waves_.size()) + " waves with " + std::to_string(registers_) +
                 " registers and " + std::to_string(local_memory_.size()) + " local bytes does not fit a gfx1012");
    }

    void set_scalar_registers(Wave &wave, const Extent &group_id) const
    {
        wave.scalar.fill(0);
        u32 next = has_bit(kernel_.properties, PRIVATE_BUFFER) ? 4 : 0;
        for (const Property property : {DISPATCH_POINTER, QUEUE_POINTER, ARGUMENTS, DISPATCH_ID, FLAT_SCRATCH})
            if (has_bit(kernel_.properties, property)) {
                const void *pointer = property == DISPATCH_POINTER ? &packet_ : nullptr;
                const auto value = reinterpret_cast<u64>(property == ARGUMENTS ? packet_.kernarg_address : pointer);
                std::memcpy(&wave.scalar[next], &value, sizeof value);
                next += 2;
            }
        next = extract_bits(kernel_.rsrc2, 1, 5); // The count of those registers; the group's ids follow them.
        for (u32 dimension = 0; dimension < 3; dimension++)
            if (has_bit(kernel_.rsrc2, 7 + dimension))
                wave.scalar[next++] = group_id[dimension];
    }

    // Gives the wave its work-items, and each its local id in as many dimensions as the kernel reads.
    void set_items(Wave &wave, u32 first_item, const Extent &size) const
    {
        std::memset(wave.vector.data(), UNINITIALIZED, sizeof(Lanes<u32>) * registers_);
        for (u32 lane = 0, item = first_item; lane < LANES && item < size[0] * size[1] * size[2]; lane++, item++) {
            const Extent id = {item % size[0], item / size[0] % size[1], item / size[0] / size[1]};
            for (u32 dimension = 0; dimension <= extract_bits(kernel_.rsrc2, 11, 2); dimension++)
                wave.vector[dimension][lane] = id[dimension];
            wave.scalar[EXEC] |= 1U << lane;
        }
    }

    void run_group(const Extent &id)
    {
        Extent size{}; // The last group may be smaller.
        for (u32 dimension = 0; dimension < 3; dimension++)
            size[dimension] = std::min(group_[dimension], grid_[dimension] - (id[dimension] * group_[dimension]));
        std::fill(local_memory_.begin(), local_memory_.end(), UNINITIALIZED);
        const u32 count = waves_for(size);
        for (u32 n = 0; n < count; n++) {
            Wave &wave = waves_[n];
            wave.state = State::running;
            wave.pc = packet_.kernel_object + kernel_.entry_offset;
            wave.local_memory = &local_memory_;
            wave.scratch_per_lane = packet_.private_segment_size;
            wave.scratch.resize((size_t{LANES} * wave.scratch_per_lane) +
                                16); // The widest access may start at the end.
            set_scalar_registers(wave, id);
            set_items(wave, n * LANES, size);
        }
        for (bool any_waits = true; any_waits;) {
            any_waits = false;
            for (u32 n = 0; n < count; n++)
                if (waves_[n].state != State::ended) {
                    run_to_barrier(waves_[n]);
                    any_waits = any_waits || waves_[n].state == State::at_barrier;
                }
        }
    }

    const hsa_kernel_dispatch_packet_t &packet_;
    const KernelDescriptor &kernel_;
    Extent group_, grid_;
    u32 registers_; // vector registers of each lane
    std::vector<Wave> waves_;
    std::vector<char> local_memory_;
};

} // namespace

void run_dispatch(const hsa_kernel_dispatch_packet_t &packet)
{
    static std::mutex one_at_a_time;
    const std::lock_guard lock(one_at_a_time);
    Dispatch(packet).run();
}

} // namespace gfx10
