/* Joining the process, and the entry points that take the place of the OpenCL library's. */

#pragma once

#include "hook/intercept.h"

/* The dispatcher that serves this process. */
CLSPEC_HOT const clspec_dispatcher *clspec_leader(void);
