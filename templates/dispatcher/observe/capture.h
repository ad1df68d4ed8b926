/* CLSPEC_CAPTURE: the steps before and after each launch. docs/capture.md says what is saved, and how. */

#pragma once

#include "driver/functions.h"
#include "launch/launch.h"
#include "observe/kinds.h"
#include "observe/sample.h"

/* One launch, from the step before it to the step after. */
typedef struct {
    clspec_launch_plan plan;
    cl_event own_event;  /* for an application that wants none */
    int is_paused;       /* for its sample */
    const char *failure; /* of that */
    clspec_sample sample;
} clspec_captured_launch;

/* Opens the capture, and puts its versions of other calls in the table. Returns 0, having said why, if it cannot. */
CLSPEC_INTERNAL int clspec_start_capture(clspec_functions *detours);

/* May give the launch an event, and ask for the original first. */
CLSPEC_INTERNAL void clspec_before_captured_launch(clspec_captured_launch *captured, clspec_launch *launch);

CLSPEC_INTERNAL void clspec_after_captured_launch(clspec_captured_launch *captured, const clspec_launch *launch,
                                                  clspec_ending ending);

/* At exit. It calls no driver. */
CLSPEC_INTERNAL void clspec_finish_capture(void);
