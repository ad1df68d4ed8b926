#include "source/proofs.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "source/defines.h"
#include "source/match.h"
#include "source/names.h"
#include "source/table.h"

#define CLSPEC_MAX_INERT_STEPS 256 /* the macros that are followed to tell that one is inert */

/* A #define that may lead somewhere. */
typedef struct {
    uint32_t crc, key; /* of its name; of all of it, as clspec/kernels/keys.py makes it */
    const clspec_define *define;
} clspec_live_macro;

/* What the words of one build can mean. */
typedef struct {
    const clspec_buffer *macros, *matches;
    clspec_buffer live;
    clspec_names names;
} clspec_meanings;

static int clspec_is_named(const clspec_meanings *meanings, uint32_t crc)
{
    const clspec_buffer *names = &meanings->names.names;
    size_t i = clspec_count_below(names, sizeof(clspec_name), crc);
    return i < CLSPEC_COUNT(*names, clspec_name) && CLSPEC_ITEMS(*names, clspec_name)[i].crc == crc;
}

/* Whether a macro is made of numbers, operators, types, conversions and such macros, and so leads nowhere. */
static int clspec_is_inert(const clspec_meanings *meanings, const clspec_define *define, int *steps)
{
    const clspec_text *text = define->text;
    for (clspec_range rest = {define->name.end, define->end}; rest.first < rest.end;) {
        clspec_range token = clspec_take_token(text, &rest);
        const char *first = text->bytes + token.first;
        uint32_t crc = clspec_range_crc(text, token);
        int in_number = clspec_touches(text, token.first) && first[-1] == '.' && clspec_is_digit(first[-2]);
        if (strchr("#{}", *first))
            return 0;
        if (!clspec_is_word_byte(*first) || clspec_is_digit(*first) || in_number)
            continue;
        if (clspec_is_named(meanings, crc) ||
            !(clspec_list_has(CLSPEC_TABLE_INERT_WORDS, crc) || clspec_first_define(meanings->macros, crc) ||
              !strncmp(first, "convert_", 8)))
            return 0;
        CLSPEC_EACH_DEFINE(other, meanings->macros, crc) {
            if (--*steps < 0 || !clspec_is_inert(meanings, other, steps))
                return 0;
        }
    }
    return 1;
}

static void clspec_list_live_macros(clspec_meanings *meanings)
{
    for (size_t i = 0; i < CLSPEC_COUNT(*meanings->macros, clspec_define); i++) {
        const clspec_define *define = CLSPEC_ITEMS(*meanings->macros, clspec_define) + i;
        const char *rest = define->text->bytes + define->name.end;
        uint32_t key = clspec_crc(clspec_crc(define->crc, " ", 1), rest, define->end - define->name.end);
        clspec_live_macro macro = {define->crc, key, define};
        int steps = CLSPEC_MAX_INERT_STEPS;
        if (!clspec_is_inert(meanings, define, &steps))
            clspec_append(&meanings->live, &macro, sizeof macro);
    }
}

static int clspec_may_paste(const uint32_t *proof, const clspec_text *text, clspec_range word)
{
    const uint32_t *words = clspec_table_data + proof[CLSPEC_PROOF_WORDS];
    return proof[CLSPEC_PROOF_PASTES] && clspec_can_paste(text, word, words + 1, words[0]);
}

/* Whether a function's name stands in a definition that gen read, or is a prototype's and such a one is there. */
static int clspec_was_analysed(const uint32_t *proof, const clspec_buffer *matches, const clspec_name *name)
{
    const clspec_match *all = CLSPEC_ITEMS(*matches, clspec_match);
    size_t i = clspec_count_below(matches, sizeof *all, name->crc);
    for (; i < CLSPEC_COUNT(*matches, clspec_match) && all[i].anchor == name->crc; i++) {
        const clspec_definition *row = all[i].definition;
        if (row && clspec_list_has(proof[CLSPEC_PROOF_HELPERS], (uint32_t)(row - clspec_table_definitions)) &&
            (name->kind == CLSPEC_PROTOTYPE_NAME ||
             (all[i].text == name->text && name->word.first - all[i].first < row->length)))
            return 1;
    }
    return 0;
}

static int clspec_accounts_for_name(const uint32_t *proof, const clspec_meanings *meanings, const clspec_name *name)
{
    int is_shared = name->kind == CLSPEC_SHARED_NAME;
    if (!clspec_list_has(proof[is_shared ? CLSPEC_PROOF_WORDS : CLSPEC_PROOF_CALLED], name->crc) &&
        !clspec_may_paste(proof, name->text, name->word))
        return 1;
    return !is_shared && clspec_was_analysed(proof, meanings->matches, name);
}

static int clspec_accounts_for_macro(const uint32_t *proof, const clspec_live_macro *macro)
{
    return clspec_list_has(proof[CLSPEC_PROOF_MACROS], macro->key) ||
           !(clspec_list_has(proof[CLSPEC_PROOF_WORDS], macro->crc) ||
             clspec_may_paste(proof, macro->define->text, macro->define->name));
}

/* The items of a sorted buffer that a word can concern: those with its CRC, or all if the word is NULL. */
static clspec_range clspec_concerned(const clspec_buffer *items, size_t size, const uint32_t *word)
{
    clspec_range range = {0, (uint32_t)(items->size / size)};
    if (word) {
        range.first = (uint32_t)clspec_count_below(items, size, *word);
        range.end = *word == UINT32_MAX ? range.end : (uint32_t)clspec_count_below(items, size, *word + 1);
    }
    return range;
}

static int clspec_accounts_for(const uint32_t *proof, const clspec_meanings *meanings, const uint32_t *word)
{
    clspec_range macros = clspec_concerned(&meanings->live, sizeof(clspec_live_macro), word);
    clspec_range names = clspec_concerned(&meanings->names.names, sizeof(clspec_name), word);
    for (; macros.first < macros.end; macros.first++)
        if (!clspec_accounts_for_macro(proof, CLSPEC_ITEMS(meanings->live, clspec_live_macro) + macros.first))
            return 0;
    for (; names.first < names.end; names.first++)
        if (!clspec_accounts_for_name(proof, meanings, CLSPEC_ITEMS(meanings->names.names, clspec_name) + names.first))
            return 0;
    return 1;
}

static int clspec_proof_holds(const uint32_t *proof, const clspec_meanings *meanings)
{
    const uint32_t *words = clspec_table_data + proof[CLSPEC_PROOF_WORDS];
    const uint32_t *undefined = clspec_table_data + proof[CLSPEC_PROOF_UNDEFINED];
    for (uint32_t i = 1; i <= undefined[0]; i++)
        if (!clspec_first_define(meanings->macros, undefined[i]))
            return 0;
    if (proof[CLSPEC_PROOF_PASTES])
        return !meanings->names.pastes && clspec_accounts_for(proof, meanings, NULL);
    for (uint32_t i = 1; i <= words[0]; i++)
        if (!clspec_accounts_for(proof, meanings, words + i))
            return 0;
    return 1;
}

static int clspec_has_proofs(const clspec_buffer *matches)
{
    for (size_t i = 0; i < CLSPEC_COUNT(*matches, clspec_match); i++) {
        const clspec_definition *definition = CLSPEC_ITEMS(*matches, clspec_match)[i].definition;
        if (definition && clspec_table_data[definition->proofs])
            return 1;
    }
    return 0;
}

void clspec_check_proofs(const clspec_inputs *all, const clspec_buffer *macros, const clspec_buffer *matches,
                         clspec_buffer *switches)
{
    clspec_meanings meanings;
    if (!clspec_has_proofs(matches))
        return;
    memset(&meanings, 0, sizeof meanings);
    meanings.macros = macros, meanings.matches = matches;
    clspec_list_names(all, macros, &meanings.names);
    clspec_list_live_macros(&meanings);
    for (size_t i = 0; meanings.names.complete && !meanings.live.failed && i < CLSPEC_COUNT(*matches, clspec_match);
         i++) {
        const clspec_definition *definition = CLSPEC_ITEMS(*matches, clspec_match)[i].definition;
        const uint32_t *list = clspec_table_data + (definition ? definition->proofs : 0);
        for (const uint32_t *proof = list + 1; proof < list + 1 + list[0]; proof += CLSPEC_PROOF_FIELDS)
            if (clspec_proof_holds(proof, &meanings)) {
                clspec_append_text(switches, " -D");
                clspec_append_text(switches, clspec_table_texts[proof[CLSPEC_PROOF_SWITCH]]);
            }
    }
    clspec_free_buffer(&meanings.live);
    clspec_free_buffer(&meanings.names.names);
}
