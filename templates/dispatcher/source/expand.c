#include "source/expand.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "source/defines.h"
#include "source/text.h"

#define CLSPEC_MAX_CHOICES 32      /* macros in one expansion */
#define CLSPEC_MAX_EXPANSIONS 4096 /* combinations of their definitions */
#define CLSPEC_MAX_TOKENS 2048     /* handled in one expansion */
#define CLSPEC_MAX_PARAMETERS 16
#define CLSPEC_MAX_NESTING 32

/* A token without bytes is a place in the input where the expansion of the macro `ends` is over. */
typedef struct {
    const char *bytes;
    size_t size;
    int is_spaced, is_final; /* whether white space precedes it; whether it is never expanded again */
    int *ends;
} clspec_token;

typedef struct {
    size_t first, count; /* its definitions in the index */
    size_t chosen;       /* one of them, or `count` for none */
    int is_active;
} clspec_choice;

typedef struct {
    const clspec_buffer *macros;
    clspec_choice choices[CLSPEC_MAX_CHOICES];
    size_t choice_count;
    clspec_buffer owned; /* char *: the memory that tokens point into */
    int budget, depth;
    int failed; /* the result is unknown */
} clspec_expander;

#define CLSPEC_TOKEN_COUNT(list) CLSPEC_COUNT(list, clspec_token)
#define CLSPEC_TOKEN_AT(list, index) (CLSPEC_ITEMS(list, clspec_token)[index])

/* Whether a byte can be part of a path without being significant. */
static int clspec_is_unseen_byte(char c)
{
    return c & 0x80 || c == ' ' || c == '\\';
}

void clspec_spell(const clspec_text *text, clspec_range range, clspec_buffer *into)
{
    const char *source = text->source;
    size_t at = range.first < range.end ? text->offsets[range.first] : 0;
    clspec_append_text(into, "");
    for (uint32_t i = range.first; i < range.end; i++) {
        size_t end = i + 1 < range.end ? text->offsets[i + 1] : at + 1;
        for (size_t past = end; i + 1 == range.end && past < text->length && clspec_is_unseen_byte(source[past]);
             past++)
            end = source[past] & 0x80 ? past + 1 : end;
        for (; at < end; at++) {
            size_t after = at + 1;
            while (source[at] == '\\' && after < end && memchr(" \t\f\v", source[after], 4))
                after++;
            if (source[at] == '\\' && after < end && memchr("\r\n", source[after], 2))
                at = after + (source[after] == '\r' && after + 1 < end && source[after + 1] == '\n');
            else if (source[at] == '/' && at != text->offsets[i])
                clspec_append_text(into, " "), at = end - 1;
            else
                clspec_append(into, source + at, 1);
        }
    }
}

/* Keeps the buffer's text until the expansion is over. */
static const char *clspec_own_text(clspec_expander *expander, clspec_buffer *text)
{
    clspec_append(&expander->owned, (const void *)&text->data, sizeof(char *));
    if (expander->owned.failed)
        clspec_free_buffer(text);
    expander->failed |= text->failed || expander->owned.failed;
    return clspec_text_of(text);
}

static void clspec_push_token(clspec_expander *expander, clspec_buffer *list, clspec_token token)
{
    clspec_append(list, &token, sizeof token);
    expander->failed |= list->failed || --expander->budget < 0;
}

static size_t clspec_token_size(const char *at)
{
    int is_number = clspec_is_digit(at[0]) || (at[0] == '.' && clspec_is_digit(at[1]));
    size_t size = 1;
    if (*at == '"')
        return strchr(at + 1, '"') ? (size_t)(strchr(at + 1, '"') - at) + 1 : strlen(at);
    if (*at == '#')
        return at[1] == '#' ? 2 : 1;
    if (is_number || clspec_is_word_byte(*at) || *at & 0x80)
        while (clspec_is_word_byte(at[size]) || at[size] & 0x80 || (is_number && at[size] == '.') ||
               (is_number && (at[size] == '+' || at[size] == '-') && strchr("eEpP", at[size - 1])))
            size++;
    return size;
}

static void clspec_tokenize(clspec_expander *expander, const clspec_text *text, clspec_range range,
                            clspec_buffer *tokens)
{
    clspec_buffer spelled = CLSPEC_EMPTY_BUFFER;
    clspec_spell(text, range, &spelled);
    for (const char *at = clspec_own_text(expander, &spelled); *at && !expander->failed;) {
        size_t blanks = strspn(at, " \t\f\v");
        clspec_token token = {at + blanks, 0, blanks != 0, 0, NULL};
        if (!*token.bytes)
            break;
        token.size = clspec_token_size(token.bytes);
        expander->failed |= !strncmp(token.bytes, "%:", 2);
        clspec_push_token(expander, tokens, token);
        at = token.bytes + token.size;
    }
}

static int clspec_token_is(const clspec_buffer *list, size_t index, const char *expected)
{
    return index < CLSPEC_TOKEN_COUNT(*list) && CLSPEC_TOKEN_AT(*list, index).size == strlen(expected) &&
           !memcmp(CLSPEC_TOKEN_AT(*list, index).bytes, expected, strlen(expected));
}

/* The choice for a token that names a macro, or NULL. The compiler's own macros have values that are not known. */
static clspec_choice *clspec_choice_for(clspec_expander *expander, clspec_token token)
{
    const clspec_buffer *macros = expander->macros;
    uint32_t crc = clspec_crc(0, token.bytes, token.size);
    clspec_choice choice = {clspec_count_below(macros, sizeof(clspec_define), crc), 0, 0, 0};
    for (size_t i = choice.first; i < CLSPEC_COUNT(*macros, clspec_define); i++, choice.count++) {
        const clspec_define *define = CLSPEC_ITEMS(*macros, clspec_define) + i;
        if (define->crc != crc)
            break;
        expander->failed |= define->name.end - define->name.first != token.size ||
                            memcmp(define->text->bytes + define->name.first, token.bytes, token.size) != 0;
    }
    if (!choice.count) {
        expander->failed |= token.size > 3 && (!memcmp(token.bytes, "__", 2) || !memcmp(token.bytes, "CL_V", 4));
        return NULL;
    }
    for (size_t i = 0; i < expander->choice_count; i++)
        if (expander->choices[i].first == choice.first)
            return &expander->choices[i];
    if ((expander->failed |= expander->choice_count == CLSPEC_MAX_CHOICES) != 0)
        return NULL;
    expander->choices[expander->choice_count] = choice;
    return &expander->choices[expander->choice_count++];
}

/* The input is a stack, so that an expansion can be put back on it. Returns 0 if no token is left. */
static int clspec_skip_ends(clspec_buffer *input)
{
    for (; input->size; input->size -= sizeof(clspec_token)) {
        const clspec_token *top = &CLSPEC_TOKEN_AT(*input, CLSPEC_TOKEN_COUNT(*input) - 1);
        if (!top->ends)
            return 1;
        *top->ends = 0;
    }
    return 0;
}

static clspec_token clspec_pop_token(clspec_buffer *input)
{
    input->size -= sizeof(clspec_token);
    return CLSPEC_TOKEN_AT(*input, CLSPEC_TOKEN_COUNT(*input));
}

static void clspec_push_reversed(clspec_expander *expander, clspec_buffer *input, const clspec_buffer *tokens)
{
    for (size_t i = CLSPEC_TOKEN_COUNT(*tokens); i--;)
        clspec_push_token(expander, input, CLSPEC_TOKEN_AT(*tokens, i));
}

static void clspec_expand_tokens(clspec_expander *expander, const clspec_buffer *tokens, clspec_buffer *out);

/* Takes a call's arguments off the input, whose top is the opening parenthesis. */
static void clspec_take_arguments(clspec_expander *expander, clspec_buffer *input, clspec_buffer *arguments)
{
    size_t index = 0;
    int depth = 1;
    for (clspec_pop_token(input); !expander->failed && clspec_skip_ends(input);) {
        clspec_token token = clspec_pop_token(input);
        if ((depth += (*token.bytes == '(') - (*token.bytes == ')')) == 0)
            return;
        if (*token.bytes == ',' && depth == 1)
            expander->failed |= ++index == CLSPEC_MAX_PARAMETERS;
        else
            clspec_push_token(expander, &arguments[index], token);
    }
}

static void clspec_append_tokens(clspec_buffer *into, const clspec_buffer *tokens, int with_spaces)
{
    for (size_t i = 0; i < CLSPEC_TOKEN_COUNT(*tokens); i++) {
        clspec_append_text(into, i && with_spaces && CLSPEC_TOKEN_AT(*tokens, i).is_spaced ? " " : "");
        clspec_append(into, CLSPEC_TOKEN_AT(*tokens, i).bytes, CLSPEC_TOKEN_AT(*tokens, i).size);
    }
}

/* A #define's tokens: its name, perhaps its parameters, and from `body` on its replacement. */
typedef struct {
    clspec_buffer tokens;
    size_t body;
    clspec_buffer arguments[CLSPEC_MAX_PARAMETERS];
} clspec_invocation;

static const clspec_buffer *clspec_argument_for(const clspec_invocation *call, size_t index)
{
    for (size_t i = 2; i + 1 < call->body && i / 2 <= CLSPEC_MAX_PARAMETERS; i += 2) {
        clspec_token parameter = CLSPEC_TOKEN_AT(call->tokens, i);
        if (index < CLSPEC_TOKEN_COUNT(call->tokens) && parameter.size == CLSPEC_TOKEN_AT(call->tokens, index).size &&
            !memcmp(parameter.bytes, CLSPEC_TOKEN_AT(call->tokens, index).bytes, parameter.size))
            return &call->arguments[i / 2 - 1];
    }
    return NULL;
}

/* The tokens that stand for the replacement's token at `*index`, which moves to the last one that they use. */
static void clspec_replace_token(clspec_expander *expander, const clspec_invocation *call, size_t *index,
                                 clspec_buffer *piece)
{
    clspec_token token = CLSPEC_TOKEN_AT(call->tokens, *index);
    const clspec_buffer *argument = clspec_argument_for(call, *index);
    if (clspec_token_is(&call->tokens, *index, "#") && clspec_argument_for(call, *index + 1)) {
        clspec_buffer quoted = CLSPEC_EMPTY_BUFFER;
        clspec_append_text(&quoted, "\"");
        clspec_append_tokens(&quoted, clspec_argument_for(call, ++*index), 1);
        clspec_append_text(&quoted, "\"");
        token.bytes = clspec_own_text(expander, &quoted), token.size = quoted.size;
        clspec_push_token(expander, piece, token);
    } else if (!argument) {
        clspec_push_token(expander, piece, token);
    } else if (clspec_token_is(&call->tokens, *index - 1, "##") || clspec_token_is(&call->tokens, *index + 1, "##")) {
        clspec_append(piece, argument->data, argument->size);
    } else {
        clspec_expand_tokens(expander, argument, piece);
    }
    expander->failed |= piece->failed;
    if (piece->size)
        CLSPEC_TOKEN_AT(*piece, 0).is_spaced = token.is_spaced;
}

static void clspec_substitute(clspec_expander *expander, const clspec_invocation *call, clspec_buffer *out)
{
    int has_left = 0; /* whether a token stands before a ## */
    for (size_t i = call->body; i < CLSPEC_TOKEN_COUNT(call->tokens) && !expander->failed; i++) {
        clspec_buffer piece = CLSPEC_EMPTY_BUFFER, pasted = CLSPEC_EMPTY_BUFFER;
        int pastes = has_left && clspec_token_is(&call->tokens, i - 1, "##");
        if (clspec_token_is(&call->tokens, i, "##"))
            continue;
        clspec_replace_token(expander, call, &i, &piece);
        if (pastes && piece.size && out->data && !expander->failed) {
            clspec_token left = clspec_pop_token(out), *right = &CLSPEC_TOKEN_AT(piece, 0);
            clspec_append(&pasted, left.bytes, left.size);
            clspec_append(&pasted, right->bytes, right->size);
            left.bytes = clspec_own_text(expander, &pasted), left.size = pasted.size, left.is_final = 0;
            *right = left;
        }
        for (size_t j = 0; j < CLSPEC_TOKEN_COUNT(piece); j++)
            clspec_push_token(expander, out, CLSPEC_TOKEN_AT(piece, j));
        has_left = pastes || piece.size;
        free(piece.data);
    }
}

/* Puts the macro's replacement on the input. Returns 0 if it takes arguments and none follow. */
static int clspec_invoke(clspec_expander *expander, clspec_choice *choice, clspec_token name, clspec_buffer *input)
{
    const clspec_define *define = CLSPEC_ITEMS(*expander->macros, clspec_define) + choice->first + choice->chosen;
    clspec_range whole = {define->name.first, define->end};
    clspec_token end = {NULL, 0, 0, 0, &choice->is_active};
    clspec_buffer result = CLSPEC_EMPTY_BUFFER;
    clspec_invocation call;
    int invoked = 1;
    memset(&call, 0, sizeof call);
    clspec_tokenize(expander, define->text, whole, &call.tokens);
    call.body = 1;
    if (clspec_token_is(&call.tokens, 1, "(") && !CLSPEC_TOKEN_AT(call.tokens, 1).is_spaced) {
        while (call.body < CLSPEC_TOKEN_COUNT(call.tokens) && !clspec_token_is(&call.tokens, call.body++, ")"))
            expander->failed |= clspec_token_is(&call.tokens, call.body, "."); /* variadic */
        invoked = clspec_skip_ends(input) && clspec_token_is(input, CLSPEC_TOKEN_COUNT(*input) - 1, "(");
        if (invoked)
            clspec_take_arguments(expander, input, call.arguments);
    }
    if (invoked) {
        clspec_substitute(expander, &call, &result);
        if (result.size)
            CLSPEC_TOKEN_AT(result, 0).is_spaced = name.is_spaced;
        choice->is_active = 1;
        clspec_push_token(expander, input, end);
        clspec_push_reversed(expander, input, &result);
    }
    for (size_t i = 0; i < CLSPEC_MAX_PARAMETERS; i++)
        free(call.arguments[i].data);
    free(call.tokens.data);
    free(result.data);
    return invoked;
}

static void clspec_expand_tokens(clspec_expander *expander, const clspec_buffer *tokens, clspec_buffer *out)
{
    clspec_buffer input = CLSPEC_EMPTY_BUFFER;
    expander->failed |= ++expander->depth > CLSPEC_MAX_NESTING;
    clspec_push_reversed(expander, &input, tokens);
    while (!expander->failed && clspec_skip_ends(&input)) {
        clspec_token token = clspec_pop_token(&input);
        clspec_choice *choice =
            clspec_is_word_byte(*token.bytes) && !token.is_final ? clspec_choice_for(expander, token) : NULL;
        token.is_final |= choice && choice->is_active;
        if (!choice || token.is_final || choice->chosen == choice->count ||
            !clspec_invoke(expander, choice, token, &input))
            clspec_push_token(expander, out, token);
    }
    expander->depth--;
    free(input.data);
}

/* Any result but "NAME" or <NAME> is a compile error. */
static void clspec_list_name(const clspec_buffer *tokens, int with_spaces, clspec_buffer *names)
{
    clspec_buffer text = CLSPEC_EMPTY_BUFFER;
    char *end = NULL;
    size_t at = 0;
    clspec_append_tokens(&text, tokens, with_spaces);
    if (text.size && (*text.data == '"' || *text.data == '<'))
        end = strchr(text.data + 1, *text.data == '<' ? '>' : '"');
    if (end)
        *end = 0;
    while (end && at < names->size && strcmp(names->data + at, text.data + 1) != 0)
        at += strlen(names->data + at) + 1;
    if (end && at == names->size)
        clspec_list_text(names, text.data + 1);
    names->failed |= text.failed;
    free(text.data);
}

/* Moves on to the next combination, as an odometer does. Returns 0 after the last. */
static int clspec_next_choices(clspec_expander *expander)
{
    for (; expander->choice_count; expander->choice_count--) {
        clspec_choice *last = &expander->choices[expander->choice_count - 1];
        if (++last->chosen <= last->count)
            return 1;
    }
    return 0;
}

int clspec_expand_include(const clspec_buffer *macros, const clspec_text *text, clspec_range operand,
                          clspec_buffer *names)
{
    clspec_expander expander;
    int rounds = 0;
    memset(&expander, 0, sizeof expander);
    expander.macros = macros;
    do {
        clspec_buffer tokens = CLSPEC_EMPTY_BUFFER, result = CLSPEC_EMPTY_BUFFER;
        expander.budget = CLSPEC_MAX_TOKENS;
        expander.failed = ++rounds > CLSPEC_MAX_EXPANSIONS;
        clspec_tokenize(&expander, text, operand, &tokens);
        clspec_expand_tokens(&expander, &tokens, &result);
        clspec_list_name(&result, 1, names);
        clspec_list_name(&result, 0, names); /* Compilers differ on spaces between angle brackets. */
        for (size_t i = 0; i < CLSPEC_COUNT(expander.owned, char *); i++)
            free(CLSPEC_ITEMS(expander.owned, char *)[i]);
        clspec_free_buffer(&expander.owned);
        free(tokens.data);
        free(result.data);
    } while (!expander.failed && clspec_next_choices(&expander));
    return !expander.failed && !names->failed;
}
