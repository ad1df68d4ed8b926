/* Finds what a build's text adds to a definition, unseen by gen, that would make a copy differ from the original.
 *
 * No #if is evaluated, so a hazard in any branch counts.
 */

#pragma once

#include "base/buffer.h"
#include "source/defines.h"
#include "source/includes.h"

/* Whether no copy may be compiled. `macros` is the index of all the inputs' #defines. */
CLSPEC_INTERNAL int clspec_has_hazard(const clspec_inputs *all, const clspec_buffer *macros,
                                      const clspec_buffer *matches);

/* Whether another unit may replace one of this unit's functions when they are linked. */
CLSPEC_INTERNAL int clspec_has_weak_function(const clspec_inputs *all);
