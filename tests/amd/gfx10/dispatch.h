// An interpreter for gfx10.1 kernels in wave32.
#pragma once

#include <cstdint>
#include <hsa/hsa.h>

namespace gfx10
{

// The 64 bytes at a kernel's NAME.kd symbol, as LLVM's "User Guide for AMDGPU Backend" lays them out.
struct KernelDescriptor {
    std::uint64_t segment_sizes[2];
    std::int64_t entry_offset;
    std::uint32_t reserved[6];
    std::uint32_t rsrc1, rsrc2;
    std::uint16_t properties;
};

// Runs the groups one after another, and each wave of a group until its next barrier. One dispatch runs at a time.
void run_dispatch(const hsa_kernel_dispatch_packet_t &packet);

} // namespace gfx10
