/* The environment variables, read at the first OpenCL call. */

#pragma once

#include "base/buffer.h"

typedef enum { CLSPEC_WHEN_REFUSED, CLSPEC_ALWAYS, CLSPEC_NEVER } clspec_demand_mode;

typedef struct {
    int disabled, raise_limits, capture_data, logs_launches;
    clspec_demand_mode on_demand;
    uint64_t cache_limit, capture_limit;
    clspec_buffer cache, record, capture, report; /* absolute paths, or empty */
} clspec_environment_settings;

/* They do not change once they are read. */
CLSPEC_HOT const clspec_environment_settings *clspec_settings(void);

/* Replaces `value` by the variable's text, which is empty if it is not set. */
CLSPEC_INTERNAL const char *clspec_setting(const char *name, clspec_buffer *value);

/* Reads CLSPEC_DISABLE alone, for code that runs before the first OpenCL call. */
CLSPEC_INTERNAL int clspec_is_disabled(void);

CLSPEC_INTERNAL void clspec_read_settings(void);
