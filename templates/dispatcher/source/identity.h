/* Names one exact program, to which its tuned copies are tied. */

#pragma once

#include "source/includes.h"

#define CLSPEC_IDENTITY_SIZE 17

/* 16 hex digits for its tokens, its included files and its options. Comments, layout, clspec's own additions and the
   places of the files do not count. It is empty if an input is unknown. */
CLSPEC_INTERNAL void clspec_identify(const clspec_inputs *all, const char *options, const char *driver_options,
                                     char identity[CLSPEC_IDENTITY_SIZE]);
