/* Tells code from comments, strings and directives, by the rules of clspec/ctext/lex.py.
 *
 * The significant bytes of a text are its visible ASCII outside comments, less backslashes. They are
 * the same under any line ending, indentation or encoding of comments, and after stringification.
 */

#pragma once

#include "base/buffer.h"

typedef struct {
    uint32_t first, end; /* indexes of significant bytes */
} clspec_range;

typedef struct {
    const char *source;
    size_t length;
    char *bytes;       /* the significant ones, NUL-terminated */
    uint32_t *offsets; /* where each stands in the source */
    uint32_t count;
    clspec_buffer words;      /* clspec_range: the identifiers in code */
    clspec_buffer directives; /* clspec_range */
    clspec_buffer literals;   /* clspec_range: strings and characters, with their quotes */
    int has_odd_name;         /* one holds a letter outside ASCII, or is split by a line continuation */
} clspec_text;

CLSPEC_INTERNAL int clspec_is_digit(char c);

CLSPEC_INTERNAL int clspec_is_word_byte(char c);

/* The length of the byte order mark at the start: 0 or 3. Compilers allow one only there. */
CLSPEC_INTERNAL size_t clspec_byte_order_mark(const char *source, size_t length);

/* The length of the line end at an offset: 0, 1 or 2. */
CLSPEC_INTERNAL size_t clspec_line_end(const clspec_text *text, size_t at);

CLSPEC_INTERNAL void clspec_free_text(clspec_text *text);

/* Returns 0 when out of memory. The text must be freed either way. */
CLSPEC_INTERNAL int clspec_scan(clspec_text *text, const char *source, size_t length);

/* Whether nothing stands between a significant byte and the one before it. */
CLSPEC_INTERNAL int clspec_touches(const clspec_text *text, uint32_t index);

/* The word, or else the single byte, at the front of `rest`, which loses it. Empty at the end. */
CLSPEC_INTERNAL clspec_range clspec_take_token(const clspec_text *text, clspec_range *rest);

/* As clspec_take_token, but a literal is one token. */
CLSPEC_INTERNAL clspec_range clspec_take_lexeme(const clspec_text *text, clspec_range *rest);

CLSPEC_INTERNAL int clspec_word_is(const clspec_text *text, clspec_range word, const char *expected);

CLSPEC_INTERNAL uint32_t clspec_range_crc(const clspec_text *text, clspec_range range);

typedef enum {
    CLSPEC_OTHER_DIRECTIVE,
    CLSPEC_IF,
    CLSPEC_ELSE,
    CLSPEC_ENDIF,
    CLSPEC_LINE,
    CLSPEC_DEFINE,
    CLSPEC_INCLUDE
} clspec_directive_kind;

/* `count`, or two less if the first `count` directives end in `#if 0` and its `#endif`. */
CLSPEC_INTERNAL size_t clspec_before_dead_group(const clspec_text *text, size_t count);

/* Takes the `#` and the keyword off a directive. */
CLSPEC_INTERNAL clspec_directive_kind clspec_take_keyword(const clspec_text *text, clspec_range *directive);
