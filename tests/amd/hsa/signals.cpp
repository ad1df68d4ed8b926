#include "hsa/signals.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <hsa/amd_hsa_signal.h>
#include <list>
#include <mutex>
#include <thread>

namespace
{

struct Condition {
    hsa_signal_t signal;
    hsa_signal_condition_t relation;
    hsa_signal_value_t value;
};

struct Handler {
    Condition condition;
    hsa_amd_signal_handler function;
    void *argument;
};

struct Shared {
    std::mutex mutex;
    std::condition_variable changed;
    std::list<Handler> handlers;
};

// Never destroyed, since threads still wait on it while the process exits.
Shared &shared()
{
    static auto *const state = new Shared;
    return *state;
}

amd_signal_t &state_of(hsa_signal_t signal)
{
    return object_of<amd_signal_t>(signal);
}

bool holds(const Condition &condition)
{
    const hsa_signal_value_t value = state_of(condition.signal).value;
    switch (condition.relation) {
    case HSA_SIGNAL_CONDITION_EQ:
        return value == condition.value;
    case HSA_SIGNAL_CONDITION_NE:
        return value != condition.value;
    case HSA_SIGNAL_CONDITION_LT:
        return value < condition.value;
    default:
        return value >= condition.value;
    }
}

template <class Change> void notify_after(Change change)
{
    const std::lock_guard lock(shared().mutex);
    change();
    shared().changed.notify_all();
}

[[noreturn]] void call_handlers()
{
    std::unique_lock lock(shared().mutex);
    auto &handlers = shared().handlers;
    for (;;) {
        const auto due =
            std::find_if(handlers.begin(), handlers.end(), [](auto &each) { return holds(each.condition); });
        if (due == handlers.end()) {
            shared().changed.wait(lock);
            continue;
        }
        const Handler handler = *due;
        const hsa_signal_value_t value = state_of(handler.condition.signal).value;
        handlers.erase(due);
        lock.unlock();
        const bool stays = handler.function(value, handler.argument);
        lock.lock();
        if (stays)
            handlers.push_back(handler);
    }
}

} // namespace

uint64_t nanoseconds()
{
    return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void start_signal_handlers()
{
    std::thread(call_handlers).detach();
}

void wait_until(hsa_signal_t signal, const std::function<bool(hsa_signal_value_t)> &is_accepted)
{
    std::unique_lock lock(shared().mutex);
    shared().changed.wait(lock, [&] { return is_accepted(state_of(signal).value); });
}

void wait_for_zero(const hsa_signal_t *signals, size_t count)
{
    for (size_t n = 0; n < count; n++)
        if (signals[n].handle != 0)
            wait_until(signals[n], [](hsa_signal_value_t value) { return value <= 0; });
}

void complete(hsa_signal_t signal, uint64_t start)
{
    if (signal.handle != 0)
        notify_after([&] {
            amd_signal_t &state = state_of(signal);
            state.start_ts = start;
            state.end_ts = nanoseconds();
            state.value = state.value - 1;
        });
}

// A signal is never freed, since a queue's thread may still hold it.
hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, uint32_t /*count*/, const hsa_agent_t * /*consumers*/,
                               hsa_signal_t *signal)
{
    auto *state = new amd_signal_t();
    state->kind = AMD_SIGNAL_KIND_USER;
    state->value = initial_value;
    *signal = handle_of<hsa_signal_t>(state);
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                                   const hsa_agent_t *consumers, uint64_t /*attributes*/, hsa_signal_t *signal)
{
    return hsa_signal_create(initial_value, num_consumers, consumers, signal);
}

hsa_signal_value_t hsa_signal_load_relaxed(hsa_signal_t signal)
{
    const std::lock_guard lock(shared().mutex);
    return state_of(signal).value;
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value)
{
    notify_after([&] { state_of(signal).value = value; });
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_store_screlease(signal, value);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_store_screlease(signal, value);
}

void hsa_signal_add_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    notify_after([&] { state_of(signal).value = state_of(signal).value + value; });
}

void hsa_signal_subtract_relaxed(hsa_signal_t signal, hsa_signal_value_t value)
{
    hsa_signal_add_relaxed(signal, -value);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value, uint64_t timeout_hint,
                                             hsa_wait_state_t /*wait_state*/)
{
    constexpr uint64_t LONGEST_NS = 1'000'000'000'000'000; // A longer wait would overflow the clock.
    const std::chrono::nanoseconds timeout(std::min(timeout_hint, LONGEST_NS));
    std::unique_lock lock(shared().mutex);
    shared().changed.wait_for(lock, timeout, [&] { return holds({signal, condition, compare_value}); });
    return state_of(signal).value;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond, hsa_signal_value_t value,
                                          hsa_amd_signal_handler handler, void *arg)
{
    notify_after([&] { shared().handlers.push_back({{signal, cond, value}, handler, arg}); });
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t /*agent*/, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time)
{
    *time = {state_of(signal).start_ts, state_of(signal).end_ts};
    return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal, hsa_amd_profiling_async_copy_time_t *time)
{
    *time = {state_of(signal).start_ts, state_of(signal).end_ts};
    return HSA_STATUS_SUCCESS;
}
