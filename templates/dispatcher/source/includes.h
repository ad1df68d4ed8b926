/* Reads everything that a compiler may read for one source: its -D options and the files that it includes.
 *
 * No #if is evaluated. Where a name fits several files all are read, and a computed include is expanded under
 * every definition of its macros. So the result may hold more than the compiler sees, and never less unless it is
 * marked incomplete. The compiler's own headers and the C library's count as part of the driver.
 */

#pragma once

#include "base/buffer.h"
#include "source/text.h"

/* A translation unit, as its compiler gets it. Null pointers stand for empty text. */
typedef struct {
    const char *source;
    size_t length;
    const char *options;
    const char *headers; /* those given to clCompileProgram: each one's name and text, NUL-terminated */
    unsigned header_count;
    const char *directory;        /* the working directory, where relative paths start */
    const char *driver_options;   /* what the driver adds to the options, and its search path, as -I */
    int skips_working_directory;  /* the compiler is known not to search it */
    int skips_system_directories; /* nor /usr/local/include and /usr/include */
} clspec_unit;

typedef struct {
    clspec_buffer path, content; /* empty for the program's own source */
    uint64_t place;              /* a hash of the path without its detours */
    uint64_t name;               /* the same of the name in the #include, which no change of directory alters */
    int is_certain;              /* no #if decides whether it is read */
    clspec_text text;
} clspec_input;

/* A file that an #include may stand for. */
typedef struct {
    const clspec_text *from, *to;
    uint32_t at; /* the first significant byte of the operand */
} clspec_inclusion;

typedef struct {
    const clspec_unit *unit;
    clspec_buffer inputs;       /* clspec_input *: the -D options as directives, the source, its headers, the files */
    clspec_buffer inclusions;   /* clspec_inclusion */
    clspec_buffer names;        /* every name that was looked for, NUL-terminated */
    int complete;               /* every text and -D option that the compiler can see is among the inputs */
    int uses_working_directory; /* a file was found only by searching it */
    int is_bound_to_directory;  /* no options can make the compiler find the same files from another one */
    unsigned char digest[32];   /* of the inputs, and of where in the search each file was found */
} clspec_inputs;

/* Input number `index`, or NULL past the last. */
CLSPEC_INTERNAL clspec_input *clspec_input_at(const clspec_inputs *all, size_t index);

/* The unit must outlive the result. */
CLSPEC_INTERNAL void clspec_read_inputs(clspec_inputs *all, const clspec_unit *unit);

/* Whether any input has these significant bytes. */
CLSPEC_INTERNAL int clspec_inputs_mention(const clspec_inputs *all, const char *bytes);

/* Appends options with which a compiler that works in `directory` finds the same files. Fails if there are none. */
CLSPEC_INTERNAL int clspec_relocate_options(const clspec_inputs *all, const char *directory, clspec_buffer *into);

CLSPEC_INTERNAL void clspec_free_inputs(clspec_inputs *all);
