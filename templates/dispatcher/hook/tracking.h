/* The calls that must never be missed. Each can be met twice: at an intercept, where `to` is `clspec_next()`, and at a
   watcher in the driver's dispatch table, where `to` holds the driver's own functions. */

#pragma once

#include "driver/functions.h"

#define CLSPEC_DECLARE_HANDLER(result, name, slot, parameters, arguments, missing) \
    CLSPEC_HOT result clspec_on_##name parameters;

CLSPEC_WATCHED(CLSPEC_DECLARE_HANDLER)

/* Hands the watchers to driver/watch.h. Only one thread may call this at a time. */
CLSPEC_INTERNAL void clspec_start_tracking(int is_layer);
