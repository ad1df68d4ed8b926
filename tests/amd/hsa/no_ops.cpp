// The entry points that have nothing to do on this GPU. HSA's headers stay out, so that one signature serves for all.

#define SUCCEEDS(name)    \
    extern "C" int name() \
    {                     \
        return 0;         \
    }

SUCCEEDS(hsa_amd_agents_allow_access)
SUCCEEDS(hsa_amd_memory_unlock)
SUCCEEDS(hsa_amd_profiling_async_copy_enable)
SUCCEEDS(hsa_amd_profiling_set_profiler_enabled)
SUCCEEDS(hsa_amd_queue_set_priority)
SUCCEEDS(hsa_code_object_reader_destroy)
SUCCEEDS(hsa_executable_freeze)
SUCCEEDS(hsa_memory_deregister)
SUCCEEDS(hsa_memory_register)
SUCCEEDS(hsa_signal_destroy)
