/* The calls that a capture takes besides launches. */

#pragma once

#include "driver/functions.h"

/* Puts the capture's own version of each in the table. */
CLSPEC_INTERNAL void clspec_watch_calls(clspec_functions *detours);
