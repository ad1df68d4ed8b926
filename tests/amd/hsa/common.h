// What the parts of the stand-in libhsa-runtime64 share. Its entry points are those that AMD's runtime calls.
#pragma once

#include <cstdint>
#include <cstring>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

constexpr hsa_agent_t CPU{1}, GPU{2}, SECOND_GPU{3};

// Answers a query with a value of the type that HSA prescribes for it.
template <class T> hsa_status_t answer(void *out, const T &value)
{
    std::memcpy(out, &value, sizeof value);
    return HSA_STATUS_SUCCESS;
}

// A handle is the address of its object.
template <class T, class Handle> T &object_of(Handle handle)
{
    return *reinterpret_cast<T *>(handle.handle);
}

template <class Handle> Handle handle_of(const void *object)
{
    return {reinterpret_cast<std::uintptr_t>(object)};
}
