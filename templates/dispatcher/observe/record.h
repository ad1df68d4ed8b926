/* CLSPEC_RECORD. A profile is a log of increments, one to a line, each appended in one write. A launch is
   written when it is first seen, when its count has doubled, and at exit. */

#pragma once

#include "driver/opencl.h"
#include "launch/launch.h"

/* Creates the profile. A file that is something else is left alone. */
CLSPEC_INTERNAL void clspec_start_recording(void);

/* Writes the last counts, if this process has any. */
CLSPEC_INTERNAL void clspec_finish_recording(void);

/* Counts a launch that has been served with this status. One that was rescued counts both as run and as refused. */
CLSPEC_INTERNAL void clspec_record_launch(const clspec_launch *launch, cl_int status);
