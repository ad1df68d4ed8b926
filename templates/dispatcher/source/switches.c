#include "source/switches.h"

#include "base/hash.h"
#include "base/sorted.h"
#include "source/match.h"
#include "source/proofs.h"
#include "source/splice.h"
#include "source/table.h"

/* Optional copies serve launches that the original serves too, so they may add only so much to a build: half as much
   again as the source, and an allowance for the compiler's start-up. The units are copies and significant bytes. */
#define CLSPEC_MAX_OPTIONAL_SIZES 4
#define CLSPEC_FREE_COPIES 8
#define CLSPEC_FREE_BYTES 3000
#define CLSPEC_LEAST_COPY_BYTES 250

/* What pyopencl appends to a source, with a random name, when it has no cached binary. */
#define CLSPEC_PYOPENCL_NONCE "__constantintpyopencl_defeat_cache_"

/* Hashes the words that start with a dash, other than -I and -D. The -D options are among the inputs. */
static void clspec_hash_flags(clspec_hash *hash, const char *options)
{
    while (*(options += strspn(options, " \t\r\n"))) {
        size_t size = strcspn(options, " \t\r\n");
        if (options[0] == '-' && options[1] != 'I' && options[1] != 'D')
            clspec_hash_field(hash, options, size);
        options += size;
    }
}

void clspec_identify(const clspec_inputs *all, const char *options, char identity[CLSPEC_IDENTITY_SIZE])
{
    const clspec_input *input;
    unsigned char digest[32];
    clspec_hash hash;
    identity[0] = 0;
    if (!all->complete)
        return;
    clspec_hash_start(&hash);
    clspec_hash_flags(&hash, options);
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        clspec_hash_field(&hash, input->text.bytes,
                          clspec_find(input->text.bytes, input->text.count, 0, CLSPEC_PYOPENCL_NONCE));
    clspec_hash_finish(&hash, digest);
    for (size_t i = 0; 2 * i + 1 < CLSPEC_IDENTITY_SIZE; i++)
        snprintf(identity + 2 * i, 3, "%02x", digest[i]);
}

/* Whether the files that a body includes are still those whose macros its recipe restores. */
static int clspec_includes_unchanged(const clspec_inputs *all, const clspec_definition *definition)
{
    const uint32_t *list = clspec_table_data + definition->included;
    for (uint32_t i = 1; i < list[0]; i += 3) {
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

/* Whether a macro may use the macro stack, as `_Pragma("pop_macro(...)")` does. That would not act twice alike. */
static int clspec_macro_uses_stack(const clspec_text *text)
{
    for (size_t i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        if (clspec_take_keyword(text, &rest) == CLSPEC_DEFINE &&
            (clspec_find(text->bytes, rest.end, rest.first, "pop_macro") < rest.end ||
             clspec_find(text->bytes, rest.end, rest.first, "push_macro") < rest.end))
            return 1;
    }
    return 0;
}

/* Whether the optional copies of the kernels that have at most `level` optional sizes add little enough. */
static int clspec_affords(const clspec_buffer *matches, size_t source_bytes, uint32_t level)
{
    size_t kernels = 0, copies = 0, bytes = 0;
    for (size_t i = 0; i < CLSPEC_COUNT(*matches, clspec_match); i++) {
        const clspec_definition *row = CLSPEC_ITEMS(*matches, clspec_match)[i].definition;
        if (!row || row->is_helper)
            continue;
        kernels++;
        if (row->level <= level) {
            copies += row->optional;
            bytes +=
                row->optional * (size_t)(row->length < CLSPEC_LEAST_COPY_BYTES ? CLSPEC_LEAST_COPY_BYTES : row->length);
        }
    }
    return copies <= CLSPEC_FREE_COPIES + kernels / 2 && bytes <= CLSPEC_FREE_BYTES + source_bytes / 2;
}

static void clspec_limit_optional(const clspec_buffer *matches, size_t source_bytes, uint32_t highest,
                                  clspec_buffer *switches)
{
    uint32_t level = CLSPEC_MAX_OPTIONAL_SIZES;
    while (level && !clspec_affords(matches, source_bytes, level))
        level--;
    if (level < highest) {
        clspec_append_text(switches, " -DCLSPEC_OPTIONAL=");
        clspec_append_number(switches, level);
    }
}

void clspec_choose_switches(const clspec_inputs *all, const char *options, const char *identity,
                            clspec_buffer *switches)
{
    clspec_buffer matches = CLSPEC_EMPTY_BUFFER;
    const clspec_input *input;
    int is_unsafe = 0, has_helper = 0, is_tuned = 0, is_cxx = strstr(options, "c++") || strstr(options, "C++");
    uint32_t highest = 0;
    size_t source_bytes = 0;
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++) {
        size_t before = matches.size;
        clspec_match_text(&input->text, &matches);
        source_bytes += matches.size > before ? input->text.count : 0;
        is_unsafe |= clspec_macro_uses_stack(&input->text);
    }
    clspec_sort_by_first_word(&matches, sizeof(clspec_match));
    for (size_t i = 0; i < CLSPEC_COUNT(matches, clspec_match); i++) {
        const clspec_definition *row = CLSPEC_ITEMS(matches, clspec_match)[i].definition;
        if (!row)
            continue;
        is_unsafe |= !clspec_includes_unchanged(all, row);
        has_helper |= row->is_helper != 0;
        is_tuned |= row->is_tuned != 0;
        highest = row->level > highest ? row->level : highest;
    }
    if (matches.failed || (is_unsafe && matches.size)) {
        clspec_append_text(switches, CLSPEC_SWITCH_OFF);
    } else {
        /* A call of a clone cannot reach the helper's overloads, and C++ calls functions that no word names. */
        int may_overload = has_helper && (is_cxx || !all->complete || clspec_inputs_mention(all, "overloadable"));
        if (may_overload)
            clspec_append_text(switches, " -DCLSPEC_NO_CLONES");
        if (!is_cxx)
            clspec_check_proofs(all, &matches, switches);
        if (is_tuned && *identity) {
            clspec_append_text(switches, " -DCLSPEC_EXACT_");
            clspec_append_text(switches, identity);
        }
        clspec_limit_optional(&matches, source_bytes, highest, switches);
    }
    clspec_free_buffer(&matches);
}
