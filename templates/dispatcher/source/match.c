#include "source/match.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "source/table.h"
#include "source/text.h"

int clspec_list_has(uint32_t list, uint32_t word)
{
    return bsearch(&word, clspec_table_data + list + 1, clspec_table_data[list], sizeof word, clspec_by_first_word) !=
           NULL;
}

static int clspec_by_key(const void *one, const void *other)
{
    const clspec_definition *a = (const clspec_definition *)one, *b = (const clspec_definition *)other;
    if (a->anchor != b->anchor)
        return a->anchor < b->anchor ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    if (a->length != b->length)
        return a->length < b->length ? -1 : 1;
    return (a->fingerprint > b->fingerprint) - (a->fingerprint < b->fingerprint);
}

/* The first definition that is not before `key`. The table's last row, of length 0, ends every search. */
static const clspec_definition *clspec_definition_from(const clspec_definition *key)
{
    return clspec_table_definitions +
           clspec_lower_bound(key, clspec_table_definitions, CLSPEC_TABLE_DEFINITION_COUNT, sizeof *key, clspec_by_key);
}

/* Whether a cut before this significant byte would fall inside a word or a directive. */
static int clspec_is_inside(const clspec_text *text, uint32_t index)
{
    size_t before = clspec_count_below(&text->directives, sizeof(clspec_range), index);
    if (before && CLSPEC_ITEMS(text->directives, clspec_range)[before - 1].end > index)
        return 1;
    return clspec_touches(text, index) && clspec_is_word_byte(text->bytes[index]) &&
           clspec_is_word_byte(text->bytes[index - 1]);
}

/* The index after the last significant byte before this one that is in no directive. */
static uint32_t clspec_end_of_code_before(const clspec_text *text, uint32_t index)
{
    const clspec_range *directives = CLSPEC_ITEMS(text->directives, clspec_range);
    size_t before = clspec_count_below(&text->directives, sizeof *directives, index);
    while (before && directives[before - 1].end == index) {
        size_t live = clspec_before_dead_group(text, before);
        before = live < before ? live : before - 1;
        index = directives[before].first;
    }
    return index;
}

/* Whether the text before a definition may belong to its head, which a copy would then lack: an attribute, or before
   a helper any word, such as `unsigned`. */
static int clspec_has_longer_head(const clspec_text *text, uint32_t first, uint32_t is_helper)
{
    static const char keyword[] = "__attribute__";
    const uint32_t length = sizeof keyword - 1;
    uint32_t at = clspec_end_of_code_before(text, first);
    int depth = 0;
    if (!at || text->bytes[at - 1] != ')')
        return at && is_helper && clspec_is_word_byte(text->bytes[at - 1]);
    do
        at--, depth += (text->bytes[at] == ')') - (text->bytes[at] == '(');
    while (at && depth);
    return at >= length && !memcmp(text->bytes + at - length, keyword, length);
}

/* Whether a parameter list starts here, and a body or an attribute follows it. */
static int clspec_starts_function(const clspec_text *text, uint32_t index)
{
    const char *at = text->bytes + index, *limit = at + (text->count - index < 4096 ? text->count - index : 4096);
    int depth = 0;
    do
        depth += (*at == '(') - (*at == ')');
    while (depth > 0 && ++at < limit);
    return text->bytes[index] == '(' && at < limit && (at[1] == '{' || at[1] == '#' || !strncmp(at + 1, "__attr", 6));
}

static void clspec_match_word(const clspec_text *text, clspec_range word, clspec_buffer *matches)
{
    clspec_definition key = clspec_table_definitions[CLSPEC_TABLE_DEFINITION_COUNT];
    const clspec_definition *row;
    clspec_match match;
    uint32_t is_helper = 0;
    memset(&match, 0, sizeof match);
    match.anchor = key.anchor = clspec_range_crc(text, word);
    match.text = text;
    match.word = word;
    /* Rows with one offset and length need one hash. Of those that match, the last reaches furthest. */
    for (; (row = clspec_definition_from(&key))->length && row->anchor == key.anchor;
         key.length++, key.fingerprint = 0) {
        uint32_t first = word.first - row->offset;
        key = *row;
        is_helper |= row->is_helper;
        if (row->offset > word.first || row->length > text->count - first || clspec_is_inside(text, first) ||
            clspec_is_inside(text, first + row->length))
            continue;
        if (row->is_helper && !strchr("}f", text->bytes[first + row->length - 1]))
            continue; /* This saves a hash at most calls: a helper ends in a brace or in #endif. */
        key.fingerprint = clspec_fingerprint(text->bytes + first, row->length);
        row = clspec_definition_from(&key);
        if (!clspec_by_key(row, &key) && !clspec_has_longer_head(text, first, row->is_helper))
            match.definition = row, match.first = first;
    }
    if (match.definition || (is_helper && clspec_starts_function(text, word.end)))
        clspec_append(matches, &match, sizeof match);
}

void clspec_match_text(const clspec_text *text, clspec_buffer *matches)
{
    clspec_match last;
    size_t i;
    memset(&last, 0, sizeof last);
    for (i = 0; i < CLSPEC_COUNT(text->words, clspec_range); i++) {
        size_t before = matches->size;
        clspec_match *match;
        clspec_match_word(text, CLSPEC_ITEMS(text->words, clspec_range)[i], matches);
        if (matches->size == before)
            continue;
        match = (clspec_match *)(void *)(matches->data + before);
        if (last.definition && last.anchor == match->anchor && match->word.first < last.first + last.definition->length)
            matches->size = before;
        else if (match->definition)
            last = *match;
    }
}

const clspec_match *clspec_known_helper(const clspec_buffer *matches, uint32_t anchor)
{
    const clspec_match *all = CLSPEC_ITEMS(*matches, clspec_match), *found = NULL;
    size_t i = clspec_count_below(matches, sizeof *all, anchor);
    for (; i < CLSPEC_COUNT(*matches, clspec_match) && all[i].anchor == anchor; i++) {
        if (!all[i].definition)
            return NULL;
        found = &all[i];
    }
    return found;
}
