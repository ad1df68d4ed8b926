/* Chooses the -D options that decide which of a source's copies one build compiles. */

#pragma once

#include "base/buffer.h"
#include "source/includes.h"

#define CLSPEC_IDENTITY_SIZE 17

/* Names one exact program, in 16 hex digits: its code, its included files and its options. Comments, white space,
   clspec's own additions and the places of the files do not count. It is empty if an input is unknown. */
CLSPEC_INTERNAL void clspec_identify(const clspec_inputs *all, const char *options,
                                     char identity[CLSPEC_IDENTITY_SIZE]);

CLSPEC_INTERNAL void clspec_choose_switches(const clspec_inputs *all, const char *options, const char *identity,
                                            clspec_buffer *switches);
