#include "source/survey.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "base/sorted.h"
#include "source/includes.h"
#include "source/match.h"
#include "source/splice.h"
#include "source/table.h"
#include "source/text.h"

/* A macro that could tie a kernel to its group. */
typedef struct {
    uint32_t name, definition;
} clspec_macro;

/* Numbers, operators and type names cannot lead anywhere. */
static int clspec_is_inert(const clspec_text *text, clspec_range rest)
{
    while (rest.first < rest.end) {
        clspec_range token = clspec_take_token(text, &rest);
        char first = text->bytes[token.first];
        int in_number = clspec_touches(text, token.first) && text->bytes[token.first - 1] == '.' &&
                        clspec_is_digit(text->bytes[token.first - 2]);
        if (strchr("#{}", first) || (clspec_is_word_byte(first) && !clspec_is_digit(first) && !in_number &&
                                     !clspec_list_has(CLSPEC_TABLE_INERT_WORDS, clspec_range_crc(text, token))))
            return 0;
    }
    return 1;
}

static void clspec_list_macros(const clspec_text *text, clspec_buffer *macros)
{
    size_t i;
    for (i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        clspec_macro macro;
        if (clspec_take_keyword(text, &rest) != CLSPEC_DEFINE)
            continue;
        macro.name = clspec_range_crc(text, clspec_take_token(text, &rest));
        macro.definition = clspec_crc(clspec_crc(macro.name, " ", 1), text->bytes + rest.first, rest.end - rest.first);
        if (!clspec_is_inert(text, rest))
            clspec_append(macros, &macro, sizeof macro);
    }
}

/* A proof holds if each helper is one that was analysed, and each macro on the way is too, or is inert. */
static int clspec_proof_holds(const uint32_t *proof, const clspec_buffer *matches, const clspec_buffer *macros)
{
    const uint32_t *helpers = clspec_table_data + proof[CLSPEC_PROOF_HELPERS];
    size_t i;
    for (i = 1; i <= helpers[0]; i++)
        if (!clspec_known_helper(matches, clspec_table_definitions[helpers[i]].anchor, &proof[CLSPEC_PROOF_HELPERS]))
            return 0;
    for (i = 0; i < CLSPEC_COUNT(*macros, clspec_macro); i++) {
        clspec_macro macro = CLSPEC_ITEMS(*macros, clspec_macro)[i];
        if (clspec_list_has(proof[CLSPEC_PROOF_WORDS], macro.name) &&
            !clspec_list_has(proof[CLSPEC_PROOF_MACROS], macro.definition))
            return 0;
    }
    return 1;
}

/* Whether the files that a body includes are still those whose macros its recipe restores. */
static int clspec_includes_unchanged(const clspec_inputs *all, const clspec_definition *definition)
{
    const uint32_t *list = clspec_table_data + definition->included;
    uint32_t i;
    for (i = 1; i < list[0]; i += 3) {
        const clspec_input *input;
        size_t j = 0;
        while ((input = clspec_input_at(all, j++)) != NULL)
            if (input->text.count == list[i] &&
                clspec_fingerprint(input->text.bytes, list[i]) == ((uint64_t)list[i + 1] << 32 | list[i + 2]))
                break;
        if (!input)
            return 0;
    }
    return 1;
}

static void clspec_choose_switches(const clspec_inputs *all, clspec_buffer *switches)
{
    clspec_buffer matches = CLSPEC_EMPTY_BUFFER, macros = CLSPEC_EMPTY_BUFFER;
    const clspec_input *input;
    int is_stale = 0;
    size_t i;
    for (i = 0; (input = clspec_input_at(all, i)) != NULL; i++) {
        clspec_match_text(&input->text, &matches);
        clspec_list_macros(&input->text, &macros);
    }
    clspec_sort_by_first_word(&matches, sizeof(clspec_match));
    for (i = 0; i < CLSPEC_COUNT(matches, clspec_match) && !is_stale; i++) {
        const clspec_definition *definition = CLSPEC_ITEMS(matches, clspec_match)[i].definition;
        const uint32_t *proof, *end;
        if (!definition)
            continue;
        is_stale = !clspec_includes_unchanged(all, definition);
        proof = clspec_table_data + definition->proofs + 1;
        for (end = proof + proof[-1]; proof < end && all->complete && !macros.failed; proof += CLSPEC_PROOF_FIELDS)
            if (clspec_proof_holds(proof, &matches, &macros)) {
                clspec_append_text(switches, " -D");
                clspec_append_text(switches, clspec_table_texts[proof[CLSPEC_PROOF_SWITCH]]);
                break; /* Proofs of one text name their copies alike. */
            }
    }
    if (is_stale || matches.failed) {
        clspec_free_buffer(switches);
        clspec_append_text(switches, CLSPEC_SWITCH_OFF);
    }
    clspec_free_buffer(&matches);
    clspec_free_buffer(&macros);
}

void clspec_survey_build(const char *source, size_t length, const char *options, clspec_survey *out)
{
    const clspec_input *input;
    clspec_inputs all;
    clspec_hash hash;
    size_t i;
    memset(out, 0, sizeof *out);
    clspec_read_inputs(&all, source, length, options);
    clspec_hash_start(&hash);
    for (i = 0; (input = clspec_input_at(&all, i)) != NULL; i++) {
        clspec_hash_add(&hash, &input->name, sizeof input->name);
        clspec_hash_field(&hash, input->text.source, input->text.length);
    }
    clspec_hash_finish(&hash, out->digest);
    out->complete = all.complete;
    if (CLSPEC_TABLE_DEFINITION_COUNT)
        clspec_choose_switches(&all, &out->switches);
    clspec_free_inputs(&all);
}
