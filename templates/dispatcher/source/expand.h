/* Expands the operand of a computed #include. Which #define is in force there is not known, so every choice among
   a macro's definitions is tried, and also that it has none. */

#pragma once

#include "base/buffer.h"
#include "source/text.h"

/* Appends a range of a directive as the preprocessor reads it: lines joined, and each comment a space. */
CLSPEC_INTERNAL void clspec_spell(const clspec_text *text, clspec_range range, clspec_buffer *into);

/* Lists the file names that the operand can expand to under an index from defines.h, each NUL-terminated. Returns 0 if
 * there may be others. */
CLSPEC_INTERNAL int clspec_expand_include(const clspec_buffer *macros, const clspec_text *text, clspec_range operand,
                                          clspec_buffer *names);
