/* A launch goes to the copy that is chosen for it; else to a route that has served its size before; else to the
   original; and if the driver refuses that, to a route that is made on demand. When all fail, the application gets
   the original's error. */

#pragma once

#include "driver/opencl.h"
#include "launch/launch.h"

/* Fills in what follows from the call's arguments. Returns 0 if they are such that only the driver should judge. */
CLSPEC_HOT int clspec_read_launch(clspec_launch *launch);

/* Serves a launch that `clspec_read_launch` has accepted, and fills in its outcome. */
CLSPEC_HOT cl_int clspec_dispatch(clspec_launch *launch);
