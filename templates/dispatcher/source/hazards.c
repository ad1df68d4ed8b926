#include "source/hazards.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "source/match.h"
#include "source/table.h"

#define CLSPEC_MAX_TRAIT_DEPTH 64
#define CLSPEC_MAX_STATEMENT_DEPTH 4
#define CLSPEC_MAX_HEAD 2048 /* significant bytes. Macros that make kernels need no semicolon between them. */

/* Tells whether some code has a trait, and narrows the range to the words that would pass one on from their macros. */
typedef int (*clspec_trait)(const clspec_buffer *macros, const clspec_text *text, clspec_range *code);

/* A search ends at its first find, so each macro is read once. */
typedef struct {
    const clspec_buffer *macros;
    clspec_trait trait;
    clspec_buffer was_read; /* a byte for each macro */
} clspec_trait_search;

static int clspec_leads_to_trait(clspec_trait_search *search, const clspec_text *text, clspec_range code, int depth)
{
    while (code.first < code.end) {
        clspec_range token = clspec_take_lexeme(text, &code);
        if (!clspec_is_word_byte(text->bytes[token.first]))
            continue;
        CLSPEC_EACH_DEFINE(define, search->macros, clspec_range_crc(text, token)) {
            char *was_read = search->was_read.data + (define - CLSPEC_ITEMS(*search->macros, clspec_define));
            clspec_range body = clspec_replacement(define);
            if (*was_read)
                continue;
            *was_read = 1;
            if (depth > CLSPEC_MAX_TRAIT_DEPTH || search->trait(search->macros, define->text, &body) ||
                clspec_leads_to_trait(search, define->text, body, depth + 1))
                return 1;
        }
    }
    return 0;
}

static clspec_range clspec_matched_range(const clspec_match *match)
{
    clspec_range range = {match->first, match->first + match->definition->length};
    return range;
}

/* Static variables. A copy makes `static` a compile error, but cannot where the definition has a harmless one. */

static int clspec_declares_static_variable(const clspec_buffer *macros, const clspec_text *text, clspec_range *code)
{
    int is_static = 0, is_constant = 0, is_global = 0;
    (void)macros;
    if (clspec_find(text->bytes, code->end, code->first, "static") == code->end)
        return 0;
    for (clspec_range rest = *code; rest.first < rest.end;) {
        clspec_range token = clspec_take_lexeme(text, &rest);
        char first = text->bytes[token.first];
        if (clspec_word_is(text, token, "static"))
            is_static = 1, is_constant = is_global = 0;
        is_global |= clspec_word_is(text, token, "global") || clspec_word_is(text, token, "__global");
        is_constant |= clspec_word_is(text, token, "const") || clspec_word_is(text, token, "constant") ||
                       clspec_word_is(text, token, "__constant");
        is_constant &= first != '*';
        if (is_static && !is_constant && strchr(";=[", first))
            return 1;
        is_static &= !strchr(";=[{(", first);
    }
    return is_static && is_global && !is_constant;
}

static int clspec_gains_static_variable(clspec_trait_search *search, const clspec_buffer *matches)
{
    int is_possible = 0;
    for (size_t i = 0; i < CLSPEC_COUNT(*search->macros, clspec_define) && !is_possible; i++) {
        const clspec_define *define = CLSPEC_ITEMS(*search->macros, clspec_define) + i;
        clspec_range body = clspec_replacement(define);
        is_possible = search->trait(search->macros, define->text, &body);
    }
    for (size_t i = 0; is_possible && i < CLSPEC_COUNT(*matches, clspec_match); i++) {
        const clspec_match *match = CLSPEC_ITEMS(*matches, clspec_match) + i;
        if (match->definition && clspec_leads_to_trait(search, match->text, clspec_matched_range(match), 0))
            return 1;
    }
    return 0;
}

/* Attributes that a kernel gets from outside its definition, such as a sub-group size. */

/* Takes the parentheses, if there are any, off the front of `rest`. */
static void clspec_skip_group(const clspec_text *text, clspec_range *rest)
{
    for (int depth = 0; rest->first < rest->end && (depth || text->bytes[rest->first] == '('); rest->first++)
        if (!(depth += (text->bytes[rest->first] == '(') - (text->bytes[rest->first] == ')'))) {
            rest->first++;
            return;
        }
}

static int clspec_makes_statements(const clspec_buffer *macros, uint32_t crc, int depth);

/* The offset after the last whole statement in a range of code, whether it is written or made by a macro. */
static uint32_t clspec_after_statements(const clspec_buffer *macros, const clspec_text *text, clspec_range code,
                                        int depth)
{
    uint32_t start = code.end;
    while (start > code.first && code.end - start < CLSPEC_MAX_HEAD && !strchr(";{}", text->bytes[start - 1]))
        start--;
    for (code.first = start; code.first < code.end && depth < CLSPEC_MAX_STATEMENT_DEPTH;) {
        uint32_t crc = clspec_range_crc(text, clspec_take_lexeme(text, &code));
        clspec_skip_group(text, &code);
        if (clspec_makes_statements(macros, crc, depth + 1))
            start = code.first;
    }
    return start;
}

static int clspec_makes_statements(const clspec_buffer *macros, uint32_t crc, int depth)
{
    CLSPEC_EACH_DEFINE(define, macros, crc) {
        clspec_range body = clspec_replacement(define);
        if (body.first == body.end || clspec_after_statements(macros, define->text, body, depth) < body.end)
            return 0;
    }
    return clspec_first_define(macros, crc) != NULL;
}

/* Only an attribute after the last statement applies to what follows. */
static int clspec_ends_in_attribute(const clspec_buffer *macros, const clspec_text *text, clspec_range *code)
{
    code->first = clspec_after_statements(macros, text, *code, 0);
    return clspec_find(text->bytes, code->end, code->first, "__attribute") < code->end ||
           clspec_find(text->bytes, code->end, code->first, "[[") < code->end;
}

/* Pasting is common and seldom makes an attribute, so it counts only beside the one that changes results. */
static int clspec_may_end_in_attribute(const clspec_buffer *macros, const clspec_text *text, clspec_range *code)
{
    return clspec_ends_in_attribute(macros, text, code) ||
           clspec_find(text->bytes, code->end, code->first, "##") < code->end;
}

static int clspec_holds_attribute(clspec_trait_search *search, const clspec_text *text, clspec_range code)
{
    return search->trait(search->macros, text, &code) || clspec_leads_to_trait(search, text, code, 0);
}

/* Whether the code that stands before a place, on any way through the #if groups, may end in an attribute. With
   `any_word`, a macro that no input defines may be one. */
static int clspec_follows_attribute(clspec_trait_search *search, const clspec_text *text, uint32_t at, int any_word)
{
    const clspec_range *directives = CLSPEC_ITEMS(text->directives, clspec_range);
    size_t before = clspec_count_below(&text->directives, sizeof *directives, at);
    int is_adjacent = 1, depth = 0; /* of the groups that the walk has entered from their end */
    uint64_t was_adjacent = 0;      /* a bit for the end of each, with the innermost lowest */
    for (;; at = directives[--before].first) {
        clspec_range code = {before ? directives[before - 1].end : 0, at}, directive;
        clspec_directive_kind kind;
        if (is_adjacent && code.first < code.end) {
            clspec_range tail = {clspec_after_statements(search->macros, text, code, 0), at}, rest = tail;
            uint32_t word = clspec_range_crc(text, clspec_take_lexeme(text, &rest));
            if (clspec_holds_attribute(search, text, tail) ||
                (any_word && tail.first < at && !clspec_first_define(search->macros, word)))
                return 1;
            is_adjacent = tail.first == code.first;
        }
        if (!before || !(is_adjacent || depth))
            return 0;
        if (clspec_before_dead_group(text, before) < before) {
            before--;
            continue;
        }
        directive = directives[before - 1];
        kind = clspec_take_keyword(text, &directive);
        if (kind == CLSPEC_ENDIF || (kind == CLSPEC_ELSE && !depth))
            depth++, was_adjacent = was_adjacent << 1 | (uint64_t)is_adjacent;
        else if (kind == CLSPEC_ELSE)
            is_adjacent = (int)(was_adjacent & 1);
        else if (kind == CLSPEC_IF && depth)
            is_adjacent |= (int)(was_adjacent & 1), depth--, was_adjacent >>= 1;
    }
}

/* For a word with the name of a matched kernel. A head that is the definition's own adds nothing. */
static int clspec_declares_attribute(clspec_trait_search *search, const clspec_text *text, clspec_range word,
                                     const clspec_match *kernel)
{
    const uint32_t head = kernel->definition->offset;
    clspec_range rest = {word.end, word.end + (uint32_t)strcspn(text->bytes + word.end, ";{}")};
    int is_alike =
        head <= word.first && !memcmp(text->bytes + word.first - head, kernel->text->bytes + kernel->first, head);
    if (text->bytes[rest.first] != '(' || text->bytes[rest.end] != ';')
        return 0;
    clspec_skip_group(text, &rest);
    return clspec_holds_attribute(search, text, rest) ||
           clspec_follows_attribute(search, text, word.first - (is_alike ? head : 0), 0);
}

static int clspec_has_prototype_attribute(clspec_trait_search *search, const clspec_text *text,
                                          const clspec_buffer *matches)
{
    const clspec_match *all = CLSPEC_ITEMS(*matches, clspec_match);
    for (size_t i = 0; i < CLSPEC_COUNT(text->words, clspec_range); i++) {
        clspec_range word = CLSPEC_ITEMS(text->words, clspec_range)[i];
        uint32_t crc;
        if (text->bytes[word.end] != '(')
            continue;
        crc = clspec_range_crc(text, word);
        for (size_t j = clspec_count_below(matches, sizeof *all, crc);
             j < CLSPEC_COUNT(*matches, clspec_match) && all[j].anchor == crc; j++)
            if (all[j].definition && all[j].definition->names_kernel &&
                clspec_declares_attribute(search, text, word, &all[j]))
                return 1;
    }
    return 0;
}

static int clspec_gains_attribute(clspec_trait_search *search, const clspec_inputs *all, const clspec_buffer *matches)
{
    const clspec_input *input;
    for (size_t i = 0; i < CLSPEC_COUNT(*matches, clspec_match); i++) {
        const clspec_match *match = CLSPEC_ITEMS(*matches, clspec_match) + i;
        if (match->definition && !match->definition->is_helper &&
            clspec_follows_attribute(search, match->text, match->first, !all->complete))
            return 1;
    }
    /* The end of a file may be included right before a kernel. */
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        if (clspec_follows_attribute(search, &input->text, input->text.count, 0) ||
            clspec_has_prototype_attribute(search, &input->text, matches))
            return 1;
    return 0;
}

/* The other hazards. */

static int clspec_is_listed_file(const uint32_t *list, const clspec_text *text)
{
    for (uint32_t i = 1; i < list[0]; i += 3)
        if (text->count == list[i] &&
            clspec_fingerprint(text->bytes, list[i]) == ((uint64_t)list[i + 1] << 32 | list[i + 2]))
            return 1;
    return 0;
}

/* Whether a body may include another file than those whose macros its recipe restores. */
static int clspec_includes_other_file(const clspec_inputs *all, const clspec_match *match)
{
    const uint32_t *list = clspec_table_data + match->definition->included;
    for (size_t i = 0; list[0] && i < CLSPEC_COUNT(all->inclusions, clspec_inclusion); i++) {
        const clspec_inclusion *each = CLSPEC_ITEMS(all->inclusions, clspec_inclusion) + i;
        int is_in_body = each->from == match->text && each->at - match->first < match->definition->length;
        if ((is_in_body || clspec_is_listed_file(list, each->from)) && !clspec_is_listed_file(list, each->to))
            return 1;
    }
    return list[0] && !all->complete;
}

/* A macro with parameters renames the kernel but not its copies, which would then pass for another kernel's. */
static int clspec_is_renamed(const clspec_buffer *macros, const clspec_match *match)
{
    CLSPEC_EACH_DEFINE(define, macros, match->anchor) {
        if (match->definition->names_kernel && clspec_replacement(define).first != define->name.end)
            return 1;
    }
    return 0;
}

/* As `_Pragma("pop_macro(...)")` does. That would not act twice alike. */
static int clspec_uses_macro_stack(const clspec_define *define)
{
    return clspec_find(define->text->bytes, define->end, define->name.end, "pop_macro") < define->end ||
           clspec_find(define->text->bytes, define->end, define->name.end, "push_macro") < define->end;
}

int clspec_has_hazard(const clspec_inputs *all, const clspec_buffer *macros, const clspec_buffer *matches)
{
    size_t count = CLSPEC_COUNT(*macros, clspec_define);
    clspec_trait_search statics = {macros, clspec_declares_static_variable, CLSPEC_EMPTY_BUFFER};
    clspec_trait_search attributes = {macros, clspec_ends_in_attribute, CLSPEC_EMPTY_BUFFER};
    int found;
    if (clspec_inputs_mention(all, "reqd_sub_group_size"))
        attributes.trait = clspec_may_end_in_attribute;
    found =
        macros->failed || !clspec_make_room(&statics.was_read, count) || !clspec_make_room(&attributes.was_read, count);
    for (size_t i = 0; i < count && !found; i++)
        found = clspec_uses_macro_stack(CLSPEC_ITEMS(*macros, clspec_define) + i);
    for (size_t i = 0; i < CLSPEC_COUNT(*matches, clspec_match) && !found; i++) {
        const clspec_match *match = CLSPEC_ITEMS(*matches, clspec_match) + i;
        found = match->definition && (clspec_includes_other_file(all, match) || clspec_is_renamed(macros, match));
    }
    found =
        found || clspec_gains_static_variable(&statics, matches) || clspec_gains_attribute(&attributes, all, matches);
    clspec_free_buffer(&statics.was_read);
    clspec_free_buffer(&attributes.was_read);
    return found;
}

int clspec_has_weak_function(const clspec_inputs *all)
{
    static const char *const spellings[] = {"__((weak", ",weak))", "__weak__", "pragmaweak"};
    if (!clspec_inputs_mention(all, "weak"))
        return 0;
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (clspec_inputs_mention(all, spellings[i]))
            return 1;
    return 0;
}
