/* What `clspec run` and `clspec verify` learn of each launch: the lines of CLSPEC_RUN_REPORT, which
   clspec/runtime/report.py reads, and those of CLSPEC_LOG=launches. */

#pragma once

#include "launch/launch.h"
#include "observe/outcomes.h"

/* Appends a whole line to the report, if there is one. */
CLSPEC_INTERNAL void clspec_report_line(const char *line);

/* A kernel and size is named at once when it is first rescued or stays refused. Counts are written when they have
   doubled, and at exit. */
CLSPEC_INTERNAL void clspec_report_launch(const clspec_launch *launch, clspec_ending ending);

/* Names a binary that the application loads, so that `run` can look for its file. */
CLSPEC_INTERNAL void clspec_report_binary(const void *bytes, size_t count, int has_source);

CLSPEC_INTERNAL void clspec_finish_report(void);

CLSPEC_INTERNAL void clspec_log_launch(const clspec_launch *launch, clspec_ending ending);
