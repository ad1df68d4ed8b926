/* Finds which of the table's overrun limits are certain for the source, headers and options of one build.
 *
 * A limit holds if the build has each passage that gen analysed, under the same #if lines, and defines each word of
 * those passages as gen saw it. A macro that gives only a number is left open, and its value is read from the build.
 * clspec/overruns/premises.py makes the same checksums.
 */

#pragma once

#include "base/buffer.h"
#include "source/includes.h"

/* Adds words for each limit that holds: the CRC-32 of its kernel's name, a count of words, and that many words of
   accesses as source/formula.h describes them. */
CLSPEC_INTERNAL void clspec_find_overrun_limits(const clspec_inputs *all, clspec_buffer *limits);
