// Memory pools and copies. Every pool is the host's heap, and a copy is done before its call returns.
#include "hsa/common.h"
#include "hsa/signals.h"

#include <cstdlib>

namespace
{

enum Pool : uint8_t { HOST_FINE = 1, HOST_ARGUMENTS, HOST_COARSE, VIDEO, LOCAL };
constexpr size_t PAGE = 4096;

uint32_t flags_of(uint64_t pool)
{
    if (pool == HOST_ARGUMENTS)
        return HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT | HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
    return pool == HOST_FINE ? HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED
                             : HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED;
}

char *row_of(const hsa_pitched_ptr_t &memory, const hsa_dim3_t &origin, size_t y, size_t z)
{
    return static_cast<char *>(memory.base) + origin.x + ((origin.y + y) * memory.pitch) +
           ((origin.z + z) * memory.slice);
}

} // namespace

hsa_status_t hsa_amd_agent_iterate_memory_pools(hsa_agent_t agent,
                                                hsa_status_t (*callback)(hsa_amd_memory_pool_t, void *), void *data)
{
    for (const Pool pool : {HOST_FINE, HOST_ARGUMENTS, HOST_COARSE, VIDEO, LOCAL})
        if ((pool < VIDEO) == (agent.handle == CPU.handle))
            callback({pool}, data);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_pool_get_info(hsa_amd_memory_pool_t memory_pool, hsa_amd_memory_pool_info_t attribute,
                                          void *value)
{
    const bool is_local = memory_pool.handle == LOCAL;
    switch (attribute) {
    case HSA_AMD_MEMORY_POOL_INFO_SEGMENT:
        return answer(value, is_local ? HSA_AMD_SEGMENT_GROUP : HSA_AMD_SEGMENT_GLOBAL);
    case HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS:
        return answer(value, flags_of(memory_pool.handle));
    case HSA_AMD_MEMORY_POOL_INFO_SIZE:
        return answer(value, is_local ? size_t{64} << 10 : size_t{8176} << 20);
    default: // The granule or the alignment.
        return answer(value, PAGE);
    }
}

hsa_status_t hsa_amd_agent_memory_pool_get_info(hsa_agent_t agent, hsa_amd_memory_pool_t memory_pool,
                                                hsa_amd_agent_memory_pool_info_t attribute, void *value)
{
    if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS)
        return answer(value, agent.handle == CPU.handle && memory_pool.handle == VIDEO
                                 ? HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED
                                 : HSA_AMD_MEMORY_POOL_ACCESS_ALLOWED_BY_DEFAULT);
    if (attribute == HSA_AMD_AGENT_MEMORY_POOL_INFO_NUM_LINK_HOPS)
        return answer<uint32_t>(value, 1);
    hsa_amd_memory_pool_link_info_t link{};
    link.link_type = HSA_AMD_LINK_INFO_TYPE_PCIE;
    link.atomic_support_32bit = link.atomic_support_64bit = true;
    link.numa_distance = 20;
    return answer(value, link);
}

hsa_status_t hsa_amd_memory_pool_allocate(hsa_amd_memory_pool_t /*pool*/, size_t size, uint32_t /*flags*/, void **ptr)
{
    *ptr = std::aligned_alloc(PAGE, (size + PAGE - 1) / PAGE * PAGE);
    return *ptr != nullptr ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR_OUT_OF_RESOURCES;
}

hsa_status_t hsa_amd_memory_pool_free(void *ptr)
{
    std::free(ptr);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_lock_to_pool(void *host_ptr, size_t /*size*/, hsa_agent_t * /*agents*/, int /*count*/,
                                         hsa_amd_memory_pool_t /*pool*/, uint32_t /*flags*/, void **agent_ptr)
{
    *agent_ptr = host_ptr;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_memory_copy(void *dst, const void *src, size_t size)
{
    std::memmove(dst, src, size);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_copy_engine_status(hsa_agent_t /*to*/, hsa_agent_t /*from*/, uint32_t *engine_ids_mask)
{
    *engine_ids_mask = HSA_AMD_SDMA_ENGINE_0 | HSA_AMD_SDMA_ENGINE_1;
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy(void *dst, hsa_agent_t /*to*/, const void *src, hsa_agent_t /*from*/,
                                       size_t size, uint32_t num_dep_signals, const hsa_signal_t *dep_signals,
                                       hsa_signal_t completion_signal)
{
    wait_for_zero(dep_signals, num_dep_signals);
    const uint64_t start = nanoseconds();
    std::memmove(dst, src, size);
    complete(completion_signal, start);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_memory_async_copy_on_engine(void *dst, hsa_agent_t dst_agent, const void *src,
                                                 hsa_agent_t src_agent, size_t size, uint32_t num_dep_signals,
                                                 const hsa_signal_t *dep_signals, hsa_signal_t completion_signal,
                                                 hsa_amd_sdma_engine_id_t /*engine*/, bool /*force*/)
{
    return hsa_amd_memory_async_copy(dst, dst_agent, src, src_agent, size, num_dep_signals, dep_signals,
                                     completion_signal);
}

hsa_status_t hsa_amd_memory_async_copy_rect(const hsa_pitched_ptr_t *dst, const hsa_dim3_t *dst_offset,
                                            const hsa_pitched_ptr_t *src, const hsa_dim3_t *src_offset,
                                            const hsa_dim3_t *range, hsa_agent_t /*agent*/,
                                            hsa_amd_copy_direction_t /*direction*/, uint32_t num_dep_signals,
                                            const hsa_signal_t *dep_signals, hsa_signal_t completion_signal)
{
    wait_for_zero(dep_signals, num_dep_signals);
    const uint64_t start = nanoseconds();
    for (size_t z = 0; z < range->z; z++)
        for (size_t y = 0; y < range->y; y++)
            std::memmove(row_of(*dst, *dst_offset, y, z), row_of(*src, *src_offset, y, z), range->x);
    complete(completion_signal, start);
    return HSA_STATUS_SUCCESS;
}
