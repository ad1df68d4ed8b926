// The system: one CPU, and one or two GPUs with the figures of a Radeon Pro W5500.
#include "hsa/common.h"
#include "hsa/signals.h"
#include "switches.h"

#include <array>
#include <cstdio>

namespace
{

constexpr char ISA_NAME[] = "amdgcn-amd-amdhsa--gfx1012:xnack-";

} // namespace

hsa_status_t hsa_init()
{
    start_signal_handlers();
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_shut_down()
{
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_status_string(hsa_status_t /*status*/, const char **status_string)
{
    *status_string = "an error of the stand-in GPU";
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_system_get_info(hsa_system_info_t attribute, void *value)
{
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP)
        return answer(value, nanoseconds());
    if (attribute == HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY)
        return answer<uint64_t>(value, 1'000'000'000);
    return answer(value, false); // The rest ask for features.
}

hsa_status_t hsa_system_get_major_extension_table(uint16_t /*extension*/, uint16_t /*version_major*/,
                                                  size_t table_length, void *table)
{
    std::memset(table, 0, table_length);
    return HSA_STATUS_ERROR;
}

hsa_status_t hsa_iterate_agents(hsa_status_t (*callback)(hsa_agent_t, void *), void *data)
{
    callback(CPU, data);
    if (is_on("FAKEHSA_TWO_GPUS", false))
        callback(SECOND_GPU, data);
    return callback(GPU, data);
}

hsa_status_t hsa_agent_get_info(hsa_agent_t agent, hsa_agent_info_t attribute, void *value)
{
    static uint32_t flush_register;
    switch (static_cast<int>(attribute)) {
    case HSA_AGENT_INFO_DEVICE:
        return answer(value, agent.handle == CPU.handle ? HSA_DEVICE_TYPE_CPU : HSA_DEVICE_TYPE_GPU);
    case HSA_AGENT_INFO_NAME:
        return answer(value, "gfx1012");
    case HSA_AMD_AGENT_INFO_PRODUCT_NAME:
        return answer(value, "AMD Radeon Pro W5500");
    case HSA_AMD_AGENT_INFO_UUID:
        return answer(value, "GPU-XX");
    case HSA_AMD_AGENT_INFO_CHIP_ID:
        return answer<uint32_t>(value, 0x7341);
    case HSA_AGENT_INFO_PROFILE:
        return answer(value, HSA_PROFILE_BASE);
    case HSA_AMD_AGENT_INFO_HDP_FLUSH:
        return answer(value, hsa_amd_hdp_flush_t{&flush_register, &flush_register});
    case HSA_AMD_AGENT_INFO_COMPUTE_UNIT_COUNT:
        return answer<uint32_t>(value, 22);
    case HSA_AMD_AGENT_INFO_CACHELINE_SIZE:
        return answer<uint32_t>(value, 64);
    case HSA_AGENT_INFO_CACHE_SIZE:
        return answer(value, std::array<uint32_t, 4>{16 << 10, 2 << 20});
    case HSA_AMD_AGENT_INFO_MAX_CLOCK_FREQUENCY:
    case HSA_AMD_AGENT_INFO_MEMORY_MAX_FREQUENCY:
        return answer<uint32_t>(value, 1750);
    case HSA_AMD_AGENT_INFO_TIMESTAMP_FREQUENCY:
        return answer<uint64_t>(value, 100'000'000);
    case HSA_AMD_AGENT_INFO_MEMORY_WIDTH:
        return answer<uint32_t>(value, 128);
    case HSA_AMD_AGENT_INFO_NUM_SDMA_ENG:
    case HSA_AMD_AGENT_INFO_NUM_SIMDS_PER_CU:
        return answer<uint32_t>(value, 2);
    case HSA_AMD_AGENT_INFO_MAX_WAVES_PER_CU:
        return answer<uint32_t>(value, 40);
    case HSA_AMD_AGENT_INFO_MEMORY_AVAIL:
        return answer(value, uint64_t{8000} << 20);
    case HSA_AMD_AGENT_INFO_MEMORY_PROPERTIES:
        return answer<uint64_t>(value, 0);
    case HSA_AGENT_INFO_WORKGROUP_MAX_SIZE:
        return answer<uint32_t>(value, 1024);
    case HSA_AGENT_INFO_WORKGROUP_MAX_DIM:
        return answer(value, std::array<uint16_t, 3>{1024, 1024, 1024});
    case HSA_AGENT_INFO_VERSION_MAJOR:
    case HSA_AGENT_INFO_VERSION_MINOR:
        return answer<uint16_t>(value, 1);
    case HSA_AGENT_INFO_EXTENSIONS: // None, so no images.
        return answer(value, std::array<uint8_t, 128>{});
    case HSA_AGENT_INFO_WAVEFRONT_SIZE:
        return answer<uint32_t>(value, 32);
    case HSA_AGENT_INFO_QUEUE_MAX_SIZE:
        return answer<uint32_t>(value, 131072);
    case HSA_AMD_AGENT_INFO_SVM_DIRECT_HOST_ACCESS:
        return answer(value, false);
    case HSA_AMD_AGENT_INFO_BDFID:
    case HSA_AMD_AGENT_INFO_DOMAIN:
    case HSA_AMD_AGENT_INFO_DRIVER_NODE_ID:
    case HSA_AMD_AGENT_INFO_ASIC_REVISION:
        return answer<uint32_t>(value, 0);
    default:
        (void)std::fprintf(stderr, "stand-in GPU: the agent query %#x is not implemented\n", attribute);
        return HSA_STATUS_ERROR_INVALID_ARGUMENT;
    }
}

hsa_status_t hsa_agent_iterate_isas(hsa_agent_t /*agent*/, hsa_status_t (*callback)(hsa_isa_t, void *), void *data)
{
    return callback({1}, data);
}

hsa_status_t hsa_isa_get_info_alt(hsa_isa_t /*isa*/, hsa_isa_info_t attribute, void *value)
{
    return attribute == HSA_ISA_INFO_NAME_LENGTH ? answer<uint32_t>(value, sizeof ISA_NAME) : answer(value, ISA_NAME);
}
