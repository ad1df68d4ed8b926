/* The devices that a capture's launches ran on. */

#pragma once

#include "driver/opencl.h"

/* Returns the device's id in this process's log, and writes its record if it is not there yet. */
CLSPEC_INTERNAL uint64_t clspec_save_device(cl_device_id device);
