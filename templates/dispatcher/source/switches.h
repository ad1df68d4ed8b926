/* Chooses the -D options that decide which of a source's copies one build compiles. */

#pragma once

#include "base/buffer.h"
#include "source/includes.h"

CLSPEC_INTERNAL void clspec_choose_switches(const clspec_inputs *all, const char *options, const char *identity,
                                            clspec_buffer *switches);
