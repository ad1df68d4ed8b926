// Signals, by which the runtime and the GPU wait for each other. One lock guards the values of all of them.
#pragma once

#include "hsa/common.h"

#include <functional>

uint64_t nanoseconds();

// Starts the thread that calls the runtime's handlers.
void start_signal_handlers();

// Waits until the signal's value is accepted. The test runs under the lock, and again at each change of any signal.
void wait_until(hsa_signal_t signal, const std::function<bool(hsa_signal_value_t)> &is_accepted);

// These two pass over a null signal.
void wait_for_zero(const hsa_signal_t *signals, size_t count);
// Records the time of a command that began at `start` and has now ended, and counts the signal down.
void complete(hsa_signal_t signal, uint64_t start);
