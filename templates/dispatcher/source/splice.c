#include "source/splice.h"

#include "base/buffer.h"
#include "base/sorted.h"
#include "source/match.h"
#include "source/table.h"
#include "source/text.h"

typedef struct {
    uint32_t key; /* twice the offset, plus one if it precedes a definition */
    const clspec_match *match;
} clspec_insertion;

typedef struct {
    clspec_text text;
    clspec_buffer matches;
    clspec_buffer *out;
    size_t copied;    /* the source before this offset is in `out` */
    size_t counted;   /* the offset whose line is `line` */
    uint32_t line;    /* as the source's own #line directives number it */
    size_t directive; /* the next one to pass */
    int depth;        /* of #if */
    int disturbed;    /* the #if groups down to this depth hold inserted lines */
    int unnumbered;   /* a #line directive left the numbers open */
} clspec_splicer;

static uint32_t clspec_count_lines(const clspec_text *text, size_t from, size_t to)
{
    uint32_t lines = 0;
    for (; from < to; from++)
        lines += clspec_line_end(text, from) == 1;
    return lines;
}

static uint32_t clspec_line_at(clspec_splicer *s, size_t offset)
{
    s->line += clspec_count_lines(&s->text, s->counted, offset) - clspec_count_lines(&s->text, offset, s->counted);
    s->counted = offset;
    return s->line;
}

static size_t clspec_point_offset(const clspec_text *text, const clspec_match *match, uint32_t point)
{
    return text->offsets[match->first + point / 2] + point % 2;
}

static void clspec_append_words(clspec_splicer *s, uint32_t first, uint32_t end)
{
    uint32_t i;
    for (i = first; i < end; i++) {
        if (i > first && !clspec_touches(&s->text, i))
            clspec_append_text(s->out, " ");
        clspec_append(s->out, s->text.bytes + i, 1);
    }
}

static void clspec_follow_recipe(clspec_splicer *s, uint32_t recipe, const clspec_match *match)
{
    const uint32_t *step = clspec_table_data + recipe + 1, *end = step + step[-1];
    while (step < end) {
        uint32_t kind = *step & 7, operand = *step++ >> 3;
        if (kind == CLSPEC_STEP_TEXT) {
            clspec_append_text(s->out, clspec_table_texts[operand]);
        } else if (kind == CLSPEC_STEP_HELPER) {
            const clspec_match *helper = clspec_known_helper(&s->matches, *step++);
            if (helper)
                clspec_append_words(s, helper->word.first, helper->word.end);
            else
                clspec_append_text(s->out, "CLSPEC_ABSENT");
        } else if (kind == CLSPEC_STEP_WORDS) {
            clspec_append_words(s, match->first + (operand + 1) / 2, match->first + (*step++ + 1) / 2);
        } else if (kind == CLSPEC_STEP_LINE) {
            clspec_append_number(s->out, clspec_line_at(s, clspec_point_offset(&s->text, match, operand)));
        } else {
            size_t from = clspec_point_offset(&s->text, match, operand);
            size_t to = clspec_point_offset(&s->text, match, *step++);
            uint32_t lines = kind == CLSPEC_STEP_NEWLINES ? clspec_count_lines(&s->text, from, to) : 0;
            if (kind == CLSPEC_STEP_BYTES && from < to)
                clspec_append(s->out, s->text.source + from, to - from);
            while (lines--)
                clspec_append_text(s->out, "\n");
        }
    }
}

static void clspec_copy_source(clspec_splicer *s, size_t to)
{
    clspec_append(s->out, s->text.source + s->copied, to - s->copied);
    s->copied = to;
}

/* A branch that is not taken skips its #line directives too, so each later branch needs its own. */
static void clspec_pass_directives(clspec_splicer *s, size_t offset)
{
    for (; s->directive < CLSPEC_COUNT(s->text.directives, clspec_range); s->directive++) {
        clspec_range rest = CLSPEC_ITEMS(s->text.directives, clspec_range)[s->directive];
        size_t end = (size_t)s->text.offsets[rest.end - 1] + 1;
        clspec_directive_kind kind = clspec_take_keyword(&s->text, &rest);
        if (end > offset)
            return;
        if (kind == CLSPEC_LINE) {
            clspec_range number = clspec_take_token(&s->text, &rest);
            s->unnumbered |= s->depth > 0 || number.end == number.first || number.end - number.first > 9;
            for (s->counted = end, s->line = 0; number.first < number.end; number.first++) {
                s->unnumbered |= !clspec_is_digit(s->text.bytes[number.first]);
                s->line = 10 * s->line + (uint32_t)(s->text.bytes[number.first] - '0');
            }
            s->line--;
        } else if ((kind == CLSPEC_ELSE || kind == CLSPEC_ENDIF) && s->depth > 0 && s->depth <= s->disturbed) {
            clspec_copy_source(s, end);
            clspec_append_text(s->out, CLSPEC_OPENING "\n#line ");
            clspec_append_number(s->out, clspec_line_at(s, end));
            clspec_append_text(s->out, "\n" CLSPEC_CLOSING);
        }
        s->depth += (kind == CLSPEC_IF) - (kind == CLSPEC_ENDIF && s->depth > 0);
        if (s->disturbed > s->depth)
            s->disturbed = s->depth;
    }
}

static void clspec_list_insertions(const clspec_splicer *s, clspec_buffer *insertions)
{
    size_t i;
    for (i = 0; i < CLSPEC_COUNT(s->matches, clspec_match); i++) {
        clspec_insertion insertion;
        const clspec_match *match = insertion.match = CLSPEC_ITEMS(s->matches, clspec_match) + i;
        const clspec_definition *definition = match->definition;
        if (!definition || (definition->is_helper && !clspec_known_helper(&s->matches, match->anchor)))
            continue;
        insertion.key = 2 * s->text.offsets[match->first] + 1;
        if (clspec_table_data[definition->before])
            clspec_append(insertions, &insertion, sizeof insertion);
        insertion.key = 2 * (s->text.offsets[match->first + definition->length - 1] + 1);
        if (clspec_table_data[definition->after])
            clspec_append(insertions, &insertion, sizeof insertion);
    }
    clspec_sort_by_first_word(insertions, sizeof(clspec_insertion));
}

int clspec_holds_copies(const char *source, size_t length)
{
    return clspec_find(source, length, 0, CLSPEC_SWITCH) < length;
}

int clspec_splice(const char *source, size_t length, clspec_buffer *out)
{
    clspec_buffer insertions = CLSPEC_EMPTY_BUFFER;
    clspec_splicer s;
    size_t i = 0;
    int done;
    if (!CLSPEC_TABLE_DEFINITION_COUNT || clspec_holds_copies(source, length))
        return 0;
    memset(&s, 0, sizeof s);
    s.out = out, s.line = 1;
    if (clspec_scan(&s.text, source, length)) {
        clspec_match_text(&s.text, &s.matches);
        clspec_sort_by_first_word(&s.matches, sizeof(clspec_match));
        clspec_list_insertions(&s, &insertions);
    }
    if (insertions.size) {
        clspec_copy_source(&s, clspec_byte_order_mark(source, length));
        clspec_follow_recipe(&s, CLSPEC_TABLE_PRELUDE, NULL);
        for (; i < CLSPEC_COUNT(insertions, clspec_insertion); i++) {
            clspec_insertion next = CLSPEC_ITEMS(insertions, clspec_insertion)[i];
            clspec_pass_directives(&s, next.key / 2);
            if (s.unnumbered)
                break;
            clspec_copy_source(&s, next.key / 2);
            clspec_follow_recipe(&s, next.key % 2 ? next.match->definition->before : next.match->definition->after,
                                 next.match);
            s.disturbed = s.depth;
        }
        clspec_pass_directives(&s, length);
        clspec_copy_source(&s, length);
    }
    done = i && !out->failed && !s.matches.failed && !insertions.failed;
    if (!done)
        clspec_free_buffer(out);
    clspec_free_buffer(&insertions);
    clspec_free_buffer(&s.matches);
    clspec_free_text(&s.text);
    return done;
}
