/* Words that threads share without a lock. Loads acquire, stores release, and the rest do both. */

#pragma once

#include "base/common.h"

typedef volatile uintptr_t clspec_atomic;

#if defined(__GNUC__) || defined(__clang__)

#define clspec_load(word) __atomic_load_n(word, __ATOMIC_ACQUIRE)
#define clspec_store(word, value) __atomic_store_n(word, (uintptr_t)(value), __ATOMIC_RELEASE)
#define clspec_swap(word, value) __atomic_exchange_n(word, (uintptr_t)(value), __ATOMIC_ACQ_REL)
#define clspec_add(word, amount) __atomic_add_fetch(word, (uintptr_t)(amount), __ATOMIC_ACQ_REL)
#define clspec_replace(word, expected, value) __sync_bool_compare_and_swap(word, expected, value)

#else /* Microsoft's compiler; the functions come from <windows.h>. */

#define clspec_load(word) ((uintptr_t)ReadPointerAcquire((PVOID const volatile *)(word)))
#define clspec_store(word, value) WritePointerRelease((PVOID volatile *)(word), (PVOID)(uintptr_t)(value))
#define clspec_swap(word, value) \
    ((uintptr_t)InterlockedExchangePointer((PVOID volatile *)(word), (PVOID)(uintptr_t)(value)))
#define clspec_add(word, amount) \
    ((uintptr_t)InterlockedExchangeAddSizeT(word, (uintptr_t)(amount)) + (uintptr_t)(amount))
#define clspec_replace(word, expected, value)                                                          \
    (InterlockedCompareExchangePointer((PVOID volatile *)(word), (PVOID)(value), (PVOID)(expected)) == \
     (PVOID)(expected))

#endif
