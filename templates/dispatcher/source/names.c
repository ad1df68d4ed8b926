#include "source/names.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "source/defines.h"
#include "source/match.h"
#include "source/table.h"

#define CLSPEC_MAX_PASTED 128 /* the bytes of a name; a longer one counts as pasted */
#define CLSPEC_MAX_MACRO_DEPTH 64

/* What is known of one #define. */
enum { CLSPEC_WAS_READ = 1, CLSPEC_WAS_ASKED = 2, CLSPEC_SHARES = 4 };

typedef struct {
    const clspec_buffer *macros;
    clspec_buffer marks;  /* a byte for each of them */
    clspec_buffer tokens; /* uint32_t: the CRC-32 of each word that ## could take */
    clspec_buffer shared; /* uint32_t: those of the shared names so far */
    clspec_names *out;
    int depth; /* of macros */
} clspec_name_search;

/* A place in the text. After an #endif the depths are the least of any branch: too little depth only lists more. */
typedef struct {
    int braces, parentheses;
    int list;      /* the depth of parentheses inside a parameter list or an attribute; or 0 */
    int arguments; /* the same for a macro's arguments */
    int has_list, is_aggregate, is_initializer, shares; /* of the statement so far */
} clspec_nesting;

typedef struct {
    clspec_nesting entry, least;
    int has_else;
    int was_dead, is_settled; /* the #if stands in dead text; a branch so far is always taken */
} clspec_conditional;

typedef enum { CLSPEC_PLAIN_GROUP, CLSPEC_PARAMETER_LIST, CLSPEC_ATTRIBUTE, CLSPEC_MACRO_ARGUMENTS } clspec_group_kind;

/* Reads one file, or one macro's replacement. */
typedef struct {
    clspec_name_search *search;
    const clspec_text *text;
    clspec_range rest, parameters;
    clspec_nesting at;
    int is_dead; /* as after #if 0 */
    clspec_group_kind next_group;
    clspec_buffer statement; /* clspec_range: its words outside braces */
    clspec_buffer conditionals;
} clspec_name_reader;

static void clspec_read_names(clspec_name_search *search, const clspec_text *text, clspec_range range,
                              clspec_range parameters, int is_file);

int clspec_can_paste(const clspec_text *text, clspec_range word, const uint32_t *crcs, size_t count)
{
    const char *bytes = text->bytes + word.first;
    size_t size = word.end - word.first;
    char is_spelled[CLSPEC_MAX_PASTED + 1] = {1};
    if (size > CLSPEC_MAX_PASTED)
        return 1;
    for (size_t start = 0; start < size; start++) {
        uint32_t crc = 0;
        for (size_t end = start + 1; is_spelled[start] && end <= size - !start; end++) {
            crc = clspec_crc(crc, bytes + end - 1, 1);
            if (clspec_is_digit(bytes[start]) || clspec_list_has(CLSPEC_TABLE_INERT_WORDS, crc) ||
                (count && bsearch(&crc, crcs, count, sizeof crc, clspec_by_first_word)))
                is_spelled[end] = 1;
        }
    }
    return is_spelled[size];
}

static int clspec_is_identifier(const clspec_text *text, clspec_range token)
{
    return token.first < token.end && clspec_is_word_byte(text->bytes[token.first]) &&
           !clspec_is_digit(text->bytes[token.first]);
}

static void clspec_add_name(clspec_name_search *search, const clspec_text *text, clspec_range word,
                            clspec_name_kind kind)
{
    clspec_name name = {clspec_range_crc(text, word), kind, text, word};
    if (clspec_list_has(CLSPEC_TABLE_INERT_WORDS, name.crc))
        return;
    clspec_append(&search->out->names, &name, sizeof name);
    if (kind == CLSPEC_SHARED_NAME)
        clspec_append(&search->shared, &name.crc, sizeof name.crc);
}

/* Whether a word is `local`, `volatile` or the like, or a macro or type that holds one. */
static int clspec_shares(clspec_name_search *search, uint32_t crc)
{
    int shares = clspec_list_has(CLSPEC_TABLE_SHARING_QUALIFIERS, crc) || search->depth > CLSPEC_MAX_MACRO_DEPTH;
    for (size_t i = 0; i < CLSPEC_COUNT(search->shared, uint32_t); i++)
        shares |= CLSPEC_ITEMS(search->shared, uint32_t)[i] == crc;
    search->depth++;
    CLSPEC_EACH_DEFINE(define, search->macros, crc) {
        char *mark = search->marks.data + (define - CLSPEC_ITEMS(*search->macros, clspec_define));
        clspec_range body = clspec_replacement(define);
        int is_new = !shares && !(*mark & CLSPEC_WAS_ASKED);
        for (*mark |= is_new ? CLSPEC_WAS_ASKED : 0; is_new && body.first < body.end;) {
            clspec_range token = clspec_take_lexeme(define->text, &body);
            if (clspec_is_identifier(define->text, token) &&
                clspec_shares(search, clspec_range_crc(define->text, token)))
                *mark |= CLSPEC_SHARES;
        }
        shares |= *mark & CLSPEC_SHARES;
    }
    search->depth--;
    return shares;
}

static int clspec_is_parameter(const clspec_name_reader *reader, clspec_range word)
{
    const clspec_text *text = reader->text;
    for (clspec_range rest = reader->parameters; rest.first < rest.end;)
        if (clspec_range_crc(text, clspec_take_token(text, &rest)) == clspec_range_crc(text, word))
            return 1;
    return clspec_word_is(text, word, "__VA_ARGS__");
}

/* Whether the preprocessor may put something else in a token's place. */
static int clspec_is_replaced(const clspec_name_reader *reader, clspec_range token)
{
    return clspec_is_identifier(reader->text, token) &&
           (clspec_is_parameter(reader, token) ||
            clspec_first_define(reader->search->macros, clspec_range_crc(reader->text, token)));
}

/* The byte after the group that opens next, or 0. Sets `declares` if two words, or a word and a `*`, meet in it. */
static char clspec_after_group(const clspec_name_reader *reader, int *declares)
{
    clspec_range rest = reader->rest;
    int depth = 0, was_word = 0;
    *declares = 0;
    do {
        clspec_range token = clspec_take_lexeme(reader->text, &rest);
        int is_word = clspec_is_identifier(reader->text, token);
        char c = reader->text->bytes[token.first];
        if (token.first == token.end || c == '{' || c == ';')
            return 0;
        *declares |= depth == 1 && was_word && (is_word || c == '*');
        depth += (c == '(') - (c == ')');
        was_word = is_word;
    } while (depth > 0);
    return rest.first < rest.end ? reader->text->bytes[rest.first] : (char)0;
}

/* Reads each definition of a macro once. Returns whether one of them may take arguments. */
static int clspec_read_macro(clspec_name_search *search, uint32_t crc)
{
    int takes_arguments = 0;
    search->out->complete &= ++search->depth <= CLSPEC_MAX_MACRO_DEPTH;
    CLSPEC_EACH_DEFINE(define, search->macros, crc) {
        char *mark = search->marks.data + (define - CLSPEC_ITEMS(*search->macros, clspec_define));
        clspec_range body = clspec_replacement(define), parameters = {define->name.end, body.first}, last = body;
        for (clspec_range rest = body; rest.first < rest.end;)
            last = clspec_take_lexeme(define->text, &rest);
        takes_arguments |= parameters.first < parameters.end ||
                           clspec_first_define(search->macros, clspec_range_crc(define->text, last));
        if (search->out->complete && !(*mark & CLSPEC_WAS_READ)) {
            *mark |= CLSPEC_WAS_READ;
            clspec_read_names(search, define->text, body, parameters, 0);
        }
    }
    search->depth--;
    return takes_arguments;
}

/* A word outside braces and parameter lists. It may name a function if a `(` may follow it, now or after expansion. */
static void clspec_read_outer_word(clspec_name_reader *reader, clspec_range word, uint32_t crc)
{
    const clspec_text *text = reader->text;
    clspec_range rest = reader->rest, next = clspec_take_lexeme(text, &rest);
    char c = next.first < next.end ? text->bytes[next.first] : (char)0, after = 0;
    int is_parameter = clspec_is_parameter(reader, word), declares = 0;
    int takes_arguments = !is_parameter && clspec_read_macro(reader->search, crc);
    clspec_append(&reader->search->tokens, &crc, sizeof crc);
    clspec_append(&reader->statement, &word, sizeof word);
    reader->at.is_aggregate |= clspec_word_is(text, word, "struct") || clspec_word_is(text, word, "union");
    if (c == '(') {
        after = clspec_after_group(reader, &declares);
        if (takes_arguments || (is_parameter && !declares))
            reader->next_group = CLSPEC_MACRO_ARGUMENTS;
        else if (clspec_word_is(text, word, "__attribute__"))
            reader->next_group = CLSPEC_ATTRIBUTE;
        else if (after != '(' && !clspec_list_has(CLSPEC_TABLE_INERT_WORDS, crc))
            reader->next_group = CLSPEC_PARAMETER_LIST;
    }
    if (is_parameter || reader->at.is_initializer)
        return;
    if (c == '(' ? after != '('
                 : !c || c == ')' || c == '#' || (c == ',' && reader->at.arguments) || clspec_is_replaced(reader, next))
        clspec_add_name(reader->search, text, word, after == ';' ? CLSPEC_PROTOTYPE_NAME : CLSPEC_FUNCTION_NAME);
}

static void clspec_read_word(clspec_name_reader *reader, clspec_range word)
{
    clspec_nesting *at = &reader->at;
    uint32_t crc;
    if (at->braces && (!at->is_aggregate || at->has_list))
        return;
    crc = clspec_range_crc(reader->text, word);
    at->shares |= !at->list && clspec_shares(reader->search, crc);
    if (at->braces)
        return;
    if (!at->list)
        clspec_read_outer_word(reader, word, crc);
    else if (reader->text->bytes[word.end] == '(' && !clspec_is_replaced(reader, word))
        clspec_add_name(reader->search, reader->text, word, CLSPEC_FUNCTION_NAME); /* T (name(int)) */
}

static void clspec_end_statement(clspec_name_reader *reader)
{
    clspec_nesting *at = &reader->at;
    for (size_t i = 0; at->shares && !at->has_list && i < CLSPEC_COUNT(reader->statement, clspec_range); i++)
        clspec_add_name(reader->search, reader->text, CLSPEC_ITEMS(reader->statement, clspec_range)[i],
                        CLSPEC_SHARED_NAME);
    reader->statement.size = 0;
    at->has_list = at->is_aggregate = at->is_initializer = at->shares = at->list = 0;
}

static void clspec_open_group(clspec_name_reader *reader, clspec_group_kind kind)
{
    clspec_nesting *at = &reader->at;
    at->parentheses++;
    if (kind == CLSPEC_MACRO_ARGUMENTS && !at->arguments)
        at->arguments = at->parentheses;
    if (kind == CLSPEC_PARAMETER_LIST || kind == CLSPEC_ATTRIBUTE)
        at->list = at->parentheses;
    at->has_list |= kind == CLSPEC_PARAMETER_LIST;
}

static void clspec_close_group(clspec_name_reader *reader)
{
    clspec_nesting *at = &reader->at;
    int declares;
    at->list = at->list < at->parentheses ? at->list : 0;
    at->arguments = at->arguments < at->parentheses ? at->arguments : 0;
    at->parentheses -= at->parentheses > 0;
    if (!at->list && reader->rest.first < reader->rest.end && reader->text->bytes[reader->rest.first] == '(') {
        clspec_after_group(reader, &declares);
        reader->next_group = declares ? CLSPEC_PARAMETER_LIST : CLSPEC_MACRO_ARGUMENTS;
    }
}

static void clspec_read_punctuator(clspec_name_reader *reader, uint32_t index, clspec_group_kind group)
{
    const char *c = reader->text->bytes + index;
    char before = index ? c[-1] : (char)0;
    clspec_nesting *at = &reader->at;
    if (clspec_touches(reader->text, index) &&
        ((*c == '%' && before == '<') || ((*c == '>' || *c == ':') && before == '%') || (*c == '?' && before == '?')))
        reader->search->out->complete = 0; /* a digraph or trigraph */
    if (*c == '{') {
        at->braces += at->braces || before != '"'; /* extern "C" opens no body. */
    } else if (*c == '}') {
        if (at->braces && !--at->braces && (at->has_list || !at->is_aggregate) && !at->is_initializer)
            clspec_end_statement(reader);
    } else if (at->braces) {
        return;
    } else if (*c == '(') {
        clspec_open_group(reader, group);
    } else if (*c == ')') {
        clspec_close_group(reader);
    } else if (*c == ';') {
        clspec_end_statement(reader);
    } else if (*c == '^' && (before == '=' || before == '(')) {
        reader->search->out->complete = 0; /* A block is a function with a variable's name. */
    }
    at->is_initializer |= *c == '=' && !at->parentheses && !at->braces;
    reader->search->out->pastes |= *c == '#' && before == '#' && !at->list && !at->is_initializer;
}

static void clspec_take_least(clspec_nesting *least, const clspec_nesting *other)
{
    least->braces = least->braces < other->braces ? least->braces : other->braces;
    if (other->parentheses < least->parentheses || !other->list)
        least->list = 0;
    least->arguments = least->arguments ? least->arguments : other->arguments;
    least->has_list &= other->has_list;
    least->is_initializer &= other->is_initializer;
    least->is_aggregate |= other->is_aggregate;
    least->shares |= other->shares;
}

static void clspec_read_directive(clspec_name_reader *reader, clspec_range directive)
{
    clspec_directive_kind kind = clspec_take_keyword(reader->text, &directive);
    size_t count = CLSPEC_COUNT(reader->conditionals, clspec_conditional);
    clspec_conditional fresh = {reader->at, reader->at, -1, reader->is_dead, 0}, *open;
    const char *condition = reader->text->bytes + directive.first;
    int is_literal = directive.end - directive.first == 1 && clspec_is_digit(*condition);
    if (kind == CLSPEC_IF) {
        fresh.is_settled = is_literal && *condition != '0';
        reader->is_dead |= is_literal && *condition == '0';
        clspec_append(&reader->conditionals, &fresh, sizeof fresh);
    }
    if (!count || (kind != CLSPEC_ELSE && kind != CLSPEC_ENDIF))
        return;
    open = CLSPEC_ITEMS(reader->conditionals, clspec_conditional) + count - 1;
    if (open->has_else < 0)
        open->least = reader->at, open->has_else = 0;
    clspec_take_least(&open->least, &reader->at);
    open->has_else |= kind == CLSPEC_ELSE && directive.first == directive.end;
    reader->at = open->entry;
    reader->is_dead = open->was_dead || (kind == CLSPEC_ELSE && open->is_settled);
    if (kind == CLSPEC_ENDIF) {
        if (!open->has_else)
            clspec_take_least(&open->least, &open->entry);
        reader->at = open->least;
        reader->conditionals.size -= sizeof *open;
    }
}

static void clspec_read_names(clspec_name_search *search, const clspec_text *text, clspec_range range,
                              clspec_range parameters, int is_file)
{
    const clspec_range *directives = CLSPEC_ITEMS(text->directives, clspec_range);
    size_t next = 0, count = is_file ? CLSPEC_COUNT(text->directives, clspec_range) : 0;
    clspec_name_reader reader;
    memset(&reader, 0, sizeof reader);
    reader.search = search, reader.text = text, reader.rest = range, reader.parameters = parameters;
    while (reader.rest.first < reader.rest.end) {
        clspec_group_kind group = reader.next_group;
        clspec_range token;
        reader.next_group = CLSPEC_PLAIN_GROUP;
        if (next < count && directives[next].first <= reader.rest.first) {
            clspec_read_directive(&reader, directives[next]);
            reader.rest.first = directives[next++].end;
            reader.next_group = CLSPEC_MACRO_ARGUMENTS; /* The word before it may be a macro's name. */
            continue;
        }
        token = clspec_take_lexeme(text, &reader.rest);
        if (reader.is_dead)
            continue;
        if (clspec_is_identifier(text, token))
            clspec_read_word(&reader, token);
        else
            clspec_read_punctuator(&reader, token.first, group);
    }
    search->out->complete &= !reader.statement.failed && !reader.conditionals.failed;
    clspec_free_buffer(&reader.statement);
    clspec_free_buffer(&reader.conditionals);
}

/* After such a macro, the written brackets would overstate the depth. */
static int clspec_closes_bracket(const clspec_define *define)
{
    int braces = 0, parentheses = 0;
    for (clspec_range body = clspec_replacement(define); body.first < body.end && braces >= 0 && parentheses >= 0;) {
        char c = define->text->bytes[clspec_take_lexeme(define->text, &body).first];
        braces += (c == '{') - (c == '}');
        parentheses += (c == '(') - (c == ')');
    }
    return braces < 0 || parentheses < 0;
}

/* A pasted name matters only if it is called, and then it stands somewhere in the text. */
static void clspec_add_pasted_names(clspec_name_search *search, const clspec_text *text)
{
    for (clspec_range rest = {0, text->count}; rest.first < rest.end;) {
        clspec_range word = clspec_take_lexeme(text, &rest);
        if (clspec_is_identifier(text, word) && clspec_can_paste(text, word, CLSPEC_ITEMS(search->tokens, uint32_t),
                                                                 CLSPEC_COUNT(search->tokens, uint32_t)))
            clspec_add_name(search, text, word, CLSPEC_FUNCTION_NAME);
    }
}

void clspec_list_names(const clspec_inputs *all, const clspec_buffer *macros, clspec_names *out)
{
    size_t count = CLSPEC_COUNT(*macros, clspec_define);
    const clspec_input *input;
    clspec_name_search search;
    memset(&search, 0, sizeof search);
    memset(out, 0, sizeof *out);
    search.macros = macros, search.out = out;
    out->complete = all->complete && !macros->failed && clspec_make_room(&search.marks, count);
    for (size_t i = 0; i < count && out->complete; i++)
        out->complete = !clspec_closes_bracket(CLSPEC_ITEMS(*macros, clspec_define) + i);
    for (size_t i = 0; out->complete && (input = clspec_input_at(all, i)) != NULL; i++) {
        clspec_range whole = {0, input->text.count}, none = {0, 0};
        out->complete = !input->text.has_odd_name;
        clspec_read_names(&search, &input->text, whole, none, 1);
    }
    clspec_sort_by_first_word(&search.tokens, sizeof(uint32_t));
    for (size_t i = 0; out->pastes && (input = clspec_input_at(all, i)) != NULL; i++)
        clspec_add_pasted_names(&search, &input->text);
    clspec_sort_by_first_word(&out->names, sizeof(clspec_name));
    out->complete &= !out->names.failed && !search.tokens.failed && !search.shared.failed;
    clspec_free_buffer(&search.marks);
    clspec_free_buffer(&search.tokens);
    clspec_free_buffer(&search.shared);
}
