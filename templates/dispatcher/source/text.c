#include "source/text.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "source/table.h"

#define CLSPEC_MAX_TEXT 0x7fffffffu

int clspec_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

int clspec_is_word_byte(char c)
{
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || clspec_is_digit(c) || c == '_';
}

size_t clspec_byte_order_mark(const char *source, size_t length)
{
    return length >= 3 && !memcmp(source, "\xEF\xBB\xBF", 3) ? 3 : 0;
}

size_t clspec_line_end(const clspec_text *text, size_t at)
{
    if (at >= text->length || (text->source[at] != '\n' && text->source[at] != '\r'))
        return 0;
    return text->source[at] == '\r' && at + 1 < text->length && text->source[at + 1] == '\n' ? 2 : 1;
}

/* The length of the line continuation at an offset, or 0. As in clang, blanks may follow its backslash. */
static size_t clspec_continuation(const clspec_text *text, size_t at)
{
    size_t end = at + 1;
    if (text->source[at] != '\\')
        return 0;
    while (end < text->length && memchr(" \t\f\v", text->source[end], 4))
        end++;
    return clspec_line_end(text, end) ? end + clspec_line_end(text, end) - at : 0;
}

/* The offset after the byte, or the whole continuation, at an offset. */
static size_t clspec_step_over(const clspec_text *text, size_t at)
{
    size_t length = clspec_continuation(text, at);
    return at + (length ? length : 1);
}

/* The offset of the byte that follows the one at an offset, once lines are joined. */
static size_t clspec_following(const clspec_text *text, size_t at)
{
    for (at++; at < text->length && clspec_continuation(text, at);)
        at = clspec_step_over(text, at);
    return at;
}

static int clspec_is_followed_by(const clspec_text *text, size_t at, char expected)
{
    at = clspec_following(text, at);
    return at < text->length && text->source[at] == expected;
}

static void clspec_keep_byte(clspec_text *text, size_t at)
{
    char c = text->source[at];
    if (c > ' ' && c < 127 && c != '\\') {
        text->offsets[text->count] = (uint32_t)at;
        text->bytes[text->count++] = c;
    }
}

/* What clspec inserted counts as a comment, so that a definition matches with or without its copies. */
static size_t clspec_skip_comment(const clspec_text *text, size_t at)
{
    const char *source = text->source;
    if (clspec_is_followed_by(text, at, '/')) {
        while (at < text->length && !clspec_line_end(text, at))
            at = clspec_step_over(text, at);
        return at;
    }
    if (text->length - at >= strlen(CLSPEC_OPENING) && !memcmp(source + at, CLSPEC_OPENING, strlen(CLSPEC_OPENING))) {
        at = clspec_find(source, text->length, at + 2, CLSPEC_CLOSING);
        return at < text->length ? at + strlen(CLSPEC_CLOSING) : at;
    }
    for (at = clspec_following(text, at) + 1; at < text->length; at++)
        if (source[at] == '*' && clspec_is_followed_by(text, at, '/'))
            return clspec_following(text, at) + 1;
    return at;
}

/* A quote that is never closed runs to the end of its line. */
static size_t clspec_scan_literal(clspec_text *text, size_t at)
{
    char quote = text->source[at];
    clspec_keep_byte(text, at++);
    while (at < text->length && !clspec_line_end(text, at)) {
        char c = text->source[at];
        if (clspec_continuation(text, at)) {
            at = clspec_step_over(text, at);
            continue;
        }
        if (c == '\\')
            at = clspec_following(text, at);
        if (at == text->length || clspec_line_end(text, at))
            break;
        clspec_keep_byte(text, at++);
        if (c == quote)
            break;
    }
    return at;
}

void clspec_free_text(clspec_text *text)
{
    free(text->bytes);
    free(text->offsets);
    clspec_free_buffer(&text->words);
    clspec_free_buffer(&text->directives);
    clspec_free_buffer(&text->literals);
}

static void clspec_add_range(clspec_buffer *ranges, uint32_t first, uint32_t end)
{
    clspec_range range;
    range.first = first, range.end = end;
    clspec_append(ranges, &range, sizeof range);
}

/* For a backslash in code: whether it starts a universal character name, or joins the two halves of a word. */
static int clspec_is_in_name(const clspec_text *text, size_t at)
{
    size_t next = at ? clspec_following(text, at - 1) : text->length;
    if (!clspec_continuation(text, at))
        return 1;
    return next < text->length && clspec_is_word_byte(text->source[at - 1]) && clspec_is_word_byte(text->source[next]);
}

int clspec_scan(clspec_text *text, const char *source, size_t length)
{
    uint32_t line = 0; /* the first significant byte of the current line */
    size_t at = 0;
    memset(text, 0, sizeof *text);
    text->source = source, text->length = length;
    if (length > CLSPEC_MAX_TEXT / sizeof(uint32_t))
        return 0;
    text->bytes = (char *)calloc(length + 1, 1);
    text->offsets = (uint32_t *)malloc((length + 1) * sizeof(uint32_t));
    if (!text->bytes || !text->offsets)
        return 0;
    while (at <= length) {
        char c = at < length ? source[at] : '\n';
        if (c == ' ') {
            at++;
        } else if (clspec_is_word_byte(c)) {
            uint32_t first = text->count;
            while (at < length && clspec_is_word_byte(source[at]))
                clspec_keep_byte(text, at++);
            if (text->bytes[line] != '#' && !clspec_is_digit(c))
                clspec_add_range(&text->words, first, text->count);
        } else if (c == '\n' || c == '\r') {
            if (text->bytes[line] == '#')
                clspec_add_range(&text->directives, line, text->count);
            line = text->count;
            at++;
        } else if (c == '/' && (clspec_is_followed_by(text, at, '/') || clspec_is_followed_by(text, at, '*'))) {
            at = clspec_skip_comment(text, at);
        } else if (c == '"' || c == '\'') {
            uint32_t first = text->count;
            at = clspec_scan_literal(text, at);
            clspec_add_range(&text->literals, first, text->count);
        } else if (c == '\\') {
            text->has_odd_name |= clspec_is_in_name(text, at);
            at = clspec_step_over(text, at);
        } else {
            text->has_odd_name |= (c & 0x80) && at >= clspec_byte_order_mark(source, length);
            clspec_keep_byte(text, at++);
        }
    }
    return !text->words.failed && !text->directives.failed && !text->literals.failed;
}

int clspec_touches(const clspec_text *text, uint32_t index)
{
    return index > 0 && index < text->count && text->offsets[index] == text->offsets[index - 1] + 1;
}

clspec_range clspec_take_token(const clspec_text *text, clspec_range *rest)
{
    clspec_range token;
    token.first = rest->first;
    if (rest->first < rest->end && clspec_is_word_byte(text->bytes[rest->first++]))
        while (rest->first < rest->end && clspec_is_word_byte(text->bytes[rest->first]) &&
               clspec_touches(text, rest->first))
            rest->first++;
    token.end = rest->first;
    return token;
}

clspec_range clspec_take_lexeme(const clspec_text *text, clspec_range *rest)
{
    clspec_range token = clspec_take_token(text, rest);
    if (token.first < token.end && (text->bytes[token.first] == '"' || text->bytes[token.first] == '\'')) {
        size_t index = clspec_count_below(&text->literals, sizeof token, token.first);
        const clspec_range *literal = CLSPEC_ITEMS(text->literals, clspec_range) + index;
        if (index < CLSPEC_COUNT(text->literals, clspec_range) && literal->first == token.first)
            rest->first = token.end = literal->end < rest->end ? literal->end : rest->end;
    }
    return token;
}

int clspec_word_is(const clspec_text *text, clspec_range word, const char *expected)
{
    return word.end - word.first == strlen(expected) && !memcmp(text->bytes + word.first, expected, strlen(expected));
}

uint32_t clspec_range_crc(const clspec_text *text, clspec_range range)
{
    return clspec_crc(0, text->bytes + range.first, range.end - range.first);
}

clspec_directive_kind clspec_take_keyword(const clspec_text *text, clspec_range *directive)
{
    static const struct {
        const char *prefix;
        clspec_directive_kind kind;
    } kinds[] = {{"if", CLSPEC_IF},     {"el", CLSPEC_ELSE},       {"endif", CLSPEC_ENDIF},
                 {"line", CLSPEC_LINE}, {"define", CLSPEC_DEFINE}, {"include", CLSPEC_INCLUDE}};
    clspec_range word;
    size_t i;
    if (++directive->first < directive->end && clspec_is_digit(text->bytes[directive->first]))
        return CLSPEC_LINE;
    word = clspec_take_token(text, directive);
    for (i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        size_t size = strlen(kinds[i].prefix);
        if (word.end - word.first >= size && !memcmp(text->bytes + word.first, kinds[i].prefix, size))
            return kinds[i].kind;
    }
    return CLSPEC_OTHER_DIRECTIVE;
}

size_t clspec_before_dead_group(const clspec_text *text, size_t count)
{
    const clspec_range *directives = CLSPEC_ITEMS(text->directives, clspec_range);
    clspec_range last;
    if (count < 2 || !clspec_word_is(text, directives[count - 2], "#if0"))
        return count;
    last = directives[count - 1];
    return clspec_take_keyword(text, &last) == CLSPEC_ENDIF ? count - 2 : count;
}
