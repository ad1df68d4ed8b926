/* Reads everything that a build may read: its source, its -D options and the files that it includes.
 *
 * No #if is evaluated, and where a name fits several files all are read. So the result may hold more
 * than the compiler sees, and never less unless it is marked incomplete.
 */

#pragma once

#include "base/buffer.h"
#include "source/text.h"

typedef struct {
    clspec_buffer path, content; /* empty for the program's own source */
    uint64_t place;              /* a hash of the path without its detours */
    uint64_t name;               /* the same of the name in the #include, which no change of directory alters */
    int is_certain;              /* no #if decides whether it is read */
    clspec_text text;
} clspec_input;

typedef struct {
    clspec_buffer inputs;      /* clspec_input *: the -D options as directives, the source, then the files */
    clspec_buffer directories; /* NUL-terminated, one after the other */
    clspec_buffer values;      /* those of -D options, likewise: a computed include may start with one */
    int complete;
    int budget; /* for following the macros of one computed include */
} clspec_inputs;

CLSPEC_INTERNAL clspec_input *clspec_input_at(const clspec_inputs *all, size_t index);

CLSPEC_INTERNAL void clspec_read_inputs(clspec_inputs *all, const char *source, size_t length, const char *options);

CLSPEC_INTERNAL void clspec_free_inputs(clspec_inputs *all);
