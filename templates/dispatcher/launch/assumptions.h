/* Checks a launch against what a copy assumes. The program is not among it: a copy that assumes one is compiled only
   into that program. */

#pragma once

#include "launch/copies.h"
#include "launch/launch.h"

/* All of the kernel's arguments must be known. */
CLSPEC_INTERNAL int clspec_meets_assumptions(const clspec_held_copy *held, const clspec_launch *launch);
