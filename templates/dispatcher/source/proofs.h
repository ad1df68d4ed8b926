/* Checks the proofs behind remapped copies against the text that the driver gets.
 *
 * A proof lists every word that its kernel reaches, and the macros and helpers that gen read for those words. It holds
 * if nothing else in the build can give one of the words a meaning. Then all that the kernel reaches has been read,
 * whatever gen overlooked and whatever was edited since.
 */

#pragma once

#include "base/buffer.h"
#include "source/includes.h"

/* Appends a -D for each proof that holds. The macros and the sorted matches are those of all inputs. */
CLSPEC_INTERNAL void clspec_check_proofs(const clspec_inputs *all, const clspec_buffer *macros,
                                         const clspec_buffer *matches, clspec_buffer *switches);
