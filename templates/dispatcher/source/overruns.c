#include "source/overruns.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "source/formula.h"
#include "source/table.h"

/* clspec_table_overruns is a series of lists, each a count of words and those words. The first list has the sorted
   anchors of all passages. Each limit then has four: */
typedef struct {
    const uint32_t *head;     /* the CRC-32 of the kernel's name, the checksum of its words' definitions, passages */
    const uint32_t *words;    /* their sorted CRC-32 */
    const uint32_t *macros;   /* for each open one, clspec_open_macro */
    const uint32_t *accesses; /* see source/formula.h */
} clspec_limit;

typedef struct {
    uint32_t anchor, offset, length, fingerprint[2]; /* as in clspec_definition */
    uint32_t context;
} clspec_passage;

typedef struct {
    uint32_t name;
    uint32_t default_checksum, default_value; /* both 0 if the source gave it no default */
} clspec_open_macro;

typedef struct {
    uint32_t first;
    uint32_t context;  /* a checksum of the #if lines that are open after it */
    uint32_t name;     /* of a #define or an #undef; else 0 */
    uint32_t checksum; /* of its text and context */
    int64_t value;     /* of a #define that gives only a number; else -1 */
} clspec_line;

/* One input of the build, without any copies that it holds. */
typedef struct {
    const clspec_text *text;
    int is_certain;
    clspec_buffer lines;   /* clspec_line: its directives */
    clspec_buffer anchors; /* clspec_anchor, sorted */
    clspec_buffer stripped;
    clspec_text own;
} clspec_view;

typedef struct {
    uint32_t crc, first;
} clspec_anchor;

typedef struct {
    const clspec_view *views;
    size_t count;
    const clspec_view *home; /* of the kernel */
    uint32_t start;
} clspec_site;

#define CLSPEC_CHAIN_FACTOR 1000003u

static const uint32_t *clspec_after_list(const uint32_t *list)
{
    return list + 1 + list[0];
}

static const uint32_t *clspec_in_list(const uint32_t *list, uint32_t word)
{
    return (const uint32_t *)bsearch(&word, list + 1, list[0], sizeof word, clspec_by_first_word);
}

static int64_t clspec_plain_number(const clspec_text *text, clspec_range rest)
{
    const char *at = text->bytes + rest.first, *end = text->bytes + rest.end, *digits;
    int64_t value = 0;
    while (at < end && *at == '(')
        at++;
    for (digits = at; at < end && at - digits < 9 && clspec_is_digit(*at); at++)
        value = 10 * value + (*at - '0');
    if (at == digits || (*digits == '0' && at - digits > 1))
        return -1;
    while (at < end && strchr("uUlL)", *at))
        at++;
    return at == end ? value : -1;
}

static void clspec_list_lines(clspec_view *view)
{
    const clspec_text *text = view->text;
    clspec_buffer outer = CLSPEC_EMPTY_BUFFER; /* the context around each open #if */
    uint32_t context = 0;
    for (size_t i = 0; i < CLSPEC_COUNT(text->directives, clspec_range) && !outer.failed; i++) {
        clspec_range whole = CLSPEC_ITEMS(text->directives, clspec_range)[i], rest = whole;
        clspec_directive_kind kind = clspec_take_keyword(text, &rest);
        clspec_line line = {0, 0, 0, 0, -1};
        line.checksum = clspec_crc(context, text->bytes + whole.first, whole.end - whole.first);
        if (kind == CLSPEC_IF)
            clspec_append(&outer, &context, sizeof context);
        if (kind == CLSPEC_IF || (kind == CLSPEC_ELSE && outer.size)) {
            context = line.checksum;
        } else if (kind == CLSPEC_ENDIF && outer.size) {
            outer.size -= sizeof context;
            memcpy(&context, outer.data + outer.size, sizeof context);
        } else if (kind == CLSPEC_DEFINE || !strncmp(text->bytes + whole.first, "#undef", 6)) {
            line.name = clspec_range_crc(text, clspec_take_token(text, &rest));
            line.value = clspec_plain_number(text, rest);
        }
        line.first = whole.first;
        line.context = context;
        clspec_append(&view->lines, &line, sizeof line);
    }
    view->lines.failed |= outer.failed;
    clspec_free_buffer(&outer);
}

/* Returns 0 when out of memory. */
static int clspec_open_view(clspec_view *view, const clspec_text *text)
{
    size_t at = 0, opening;
    while ((opening = clspec_find(text->source, text->length, at, CLSPEC_OPENING)) < text->length) {
        clspec_append(&view->stripped, text->source + at, opening - at);
        at = clspec_find(text->source, text->length, opening, CLSPEC_CLOSING) + sizeof CLSPEC_CLOSING - 1;
        at = at < text->length ? at : text->length;
    }
    if (at) {
        clspec_append(&view->stripped, text->source + at, text->length - at);
        if (view->stripped.failed || !clspec_scan(&view->own, clspec_text_of(&view->stripped), view->stripped.size))
            return 0;
        text = &view->own;
    }
    view->text = text;
    for (size_t i = 0; i < CLSPEC_COUNT(text->words, clspec_range); i++) {
        clspec_range word = CLSPEC_ITEMS(text->words, clspec_range)[i];
        clspec_anchor anchor;
        anchor.crc = clspec_range_crc(text, word);
        anchor.first = word.first;
        if (clspec_in_list(clspec_table_overruns, anchor.crc))
            clspec_append(&view->anchors, &anchor, sizeof anchor);
    }
    clspec_sort_by_first_word(&view->anchors, sizeof(clspec_anchor));
    clspec_list_lines(view);
    return !view->anchors.failed && !view->lines.failed;
}

static void clspec_close_view(clspec_view *view)
{
    clspec_free_buffer(&view->lines);
    clspec_free_buffer(&view->anchors);
    clspec_free_buffer(&view->stripped);
    clspec_free_text(&view->own);
}

/* The view's first anchor with this CRC after `last`, which is NULL at first; or NULL. */
static const clspec_anchor *clspec_next_anchor(const clspec_view *view, uint32_t crc, const clspec_anchor *last)
{
    const clspec_anchor *all = CLSPEC_ITEMS(view->anchors, clspec_anchor);
    size_t i = last ? (size_t)(last - all) + 1 : clspec_count_below(&view->anchors, sizeof *all, crc);
    return i < CLSPEC_COUNT(view->anchors, clspec_anchor) && all[i].crc == crc ? all + i : NULL;
}

static uint32_t clspec_context_at(const clspec_view *view, uint32_t index)
{
    size_t before = clspec_count_below(&view->lines, sizeof(clspec_line), index);
    return before ? CLSPEC_ITEMS(view->lines, clspec_line)[before - 1].context : 0;
}

/* Sets the site's home and start to where the passage stands. */
static int clspec_find_passage(clspec_site *site, const clspec_passage *passage)
{
    uint64_t fingerprint = (uint64_t)passage->fingerprint[0] << 32 | passage->fingerprint[1];
    for (site->home = site->views; site->home < site->views + site->count; site->home++) {
        const clspec_text *text = site->home->text;
        const clspec_anchor *anchor = NULL;
        while ((anchor = clspec_next_anchor(site->home, passage->anchor, anchor)) != NULL) {
            site->start = anchor->first - passage->offset;
            if (passage->offset <= anchor->first && passage->length <= text->count - site->start &&
                clspec_context_at(site->home, site->start) == passage->context &&
                clspec_fingerprint(text->bytes + site->start, passage->length) == fingerprint)
                return 1;
        }
    }
    return 0;
}

/* Whether an #if may leave out the kernel's file for another that has a kernel of the same name. */
static int clspec_has_rival(const clspec_site *site, uint32_t anchor)
{
    for (size_t i = 0; i < site->count && !site->home->is_certain; i++)
        if (&site->views[i] != site->home && clspec_next_anchor(&site->views[i], anchor, NULL))
            return 1;
    return 0;
}

static int clspec_follows_kernel(const clspec_site *site, const clspec_view *view, const clspec_line *line)
{
    return view == site->home && line->first > site->start;
}

/* The lines of one word in one input are chained in their order, and the chains are added up. */
static int clspec_words_agree(const clspec_site *site, const uint32_t *words, uint32_t expected)
{
    uint32_t *chains = (uint32_t *)calloc((size_t)words[0] + 1, sizeof *chains), sum = 0;
    if (!chains)
        return 0;
    for (const clspec_view *view = site->views; view < site->views + site->count; view++) {
        for (size_t i = 0; i < CLSPEC_COUNT(view->lines, clspec_line); i++) {
            const clspec_line *line = CLSPEC_ITEMS(view->lines, clspec_line) + i;
            const uint32_t *word = line->name ? clspec_in_list(words, line->name) : NULL;
            if (word)
                chains[word - words] = chains[word - words] * CLSPEC_CHAIN_FACTOR + line->checksum +
                                       (uint32_t)clspec_follows_kernel(site, view, line);
        }
        for (uint32_t i = 1; i <= words[0]; i++) {
            sum += chains[i];
            chains[i] = 0;
        }
    }
    free(chains);
    return sum == expected;
}

/* The one number that the build gives the macro outside any #if, or else the source's default; or -1. */
static int64_t clspec_open_value(const clspec_site *site, const clspec_open_macro *macro)
{
    int64_t given = -1, otherwise = -1;
    for (const clspec_view *view = site->views; view < site->views + site->count; view++)
        for (size_t i = 0; i < CLSPEC_COUNT(view->lines, clspec_line); i++) {
            const clspec_line *line = CLSPEC_ITEMS(view->lines, clspec_line) + i;
            if (line->name != macro->name)
                continue;
            if (line->checksum == macro->default_checksum)
                otherwise = macro->default_value;
            else if (line->context || line->value < 0 || (given >= 0 && given != line->value) || !view->is_certain ||
                     clspec_follows_kernel(site, view, line))
                return -1;
            else
                given = line->value;
        }
    return given >= 0 ? given : otherwise;
}

static int clspec_limit_holds(clspec_site *site, const clspec_limit *limit)
{
    const clspec_passage *passages = (const clspec_passage *)(const void *)(limit->head + 3);
    clspec_site other = *site;
    if (!clspec_find_passage(site, passages) || clspec_has_rival(site, passages->anchor))
        return 0;
    for (size_t i = 1; i < (limit->head[0] - 2) * sizeof(uint32_t) / sizeof *passages; i++)
        if (!clspec_find_passage(&other, passages + i))
            return 0;
    return clspec_words_agree(site, limit->words, limit->head[2]);
}

static void clspec_add_limit(const clspec_site *site, const clspec_limit *limit, clspec_buffer *limits)
{
    const clspec_open_macro *macros = (const clspec_open_macro *)(const void *)(limit->macros + 1);
    clspec_append(limits, limit->head + 1, sizeof(uint32_t));
    for (const uint32_t *at = limit->accesses; at < clspec_after_list(limit->accesses); at++) {
        uint32_t word = *at;
        if (word & CLSPEC_TERM_CODED && CLSPEC_TERM_CODE(word) == CLSPEC_TERM_MACRO) {
            int64_t value = clspec_open_value(site, macros + CLSPEC_TERM_OPERAND(word));
            word = value < 0 ? word : (uint32_t)value;
        }
        clspec_append(limits, &word, sizeof word);
    }
}

static void clspec_check_limits(const clspec_view *views, size_t count, clspec_buffer *limits)
{
    clspec_site site;
    clspec_limit limit;
    site.views = views;
    site.count = count;
    for (limit.head = clspec_after_list(clspec_table_overruns); limit.head[0];
         limit.head = clspec_after_list(limit.accesses)) {
        limit.words = clspec_after_list(limit.head);
        limit.macros = clspec_after_list(limit.words);
        limit.accesses = clspec_after_list(limit.macros);
        if (clspec_limit_holds(&site, &limit))
            clspec_add_limit(&site, &limit, limits);
    }
}

void clspec_find_overrun_limits(const clspec_inputs *all, clspec_buffer *limits)
{
    size_t count = CLSPEC_COUNT(all->inputs, clspec_input *), opened = 0;
    clspec_view *views =
        CLSPEC_TABLE_OVERRUN_LIMIT_COUNT && all->complete ? (clspec_view *)calloc(count, sizeof *views) : NULL;
    int is_ready = views != NULL;
    for (; is_ready && opened < count; opened++) {
        const clspec_input *input = clspec_input_at(all, opened);
        views[opened].is_certain = opened < 2 || input->is_certain; /* The first two are the options and the source. */
        is_ready = clspec_open_view(&views[opened], &input->text);
    }
    if (is_ready)
        clspec_check_limits(views, count, limits);
    while (opened)
        clspec_close_view(&views[--opened]);
    free(views);
}
