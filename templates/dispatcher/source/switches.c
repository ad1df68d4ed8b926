#include "source/switches.h"

#include "base/sorted.h"
#include "source/defines.h"
#include "source/hazards.h"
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
    clspec_buffer matches = CLSPEC_EMPTY_BUFFER, macros = CLSPEC_EMPTY_BUFFER;
    const clspec_input *input;
    int has_helper = 0, is_tuned = 0, is_cxx = strstr(options, "c++") || strstr(options, "C++");
    uint32_t highest = 0;
    size_t source_bytes = 0;
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++) {
        size_t before = matches.size;
        clspec_match_text(&input->text, &matches);
        source_bytes += matches.size > before ? input->text.count : 0;
    }
    for (size_t i = 0; matches.size && (input = clspec_input_at(all, i)) != NULL; i++)
        clspec_index_macros(&input->text, &macros);
    clspec_sort_by_first_word(&matches, sizeof(clspec_match));
    for (size_t i = 0; i < CLSPEC_COUNT(matches, clspec_match); i++) {
        const clspec_definition *row = CLSPEC_ITEMS(matches, clspec_match)[i].definition;
        if (!row)
            continue;
        has_helper |= row->is_helper != 0;
        is_tuned |= row->is_tuned != 0;
        highest = row->level > highest ? row->level : highest;
    }
    if (matches.failed || (matches.size && clspec_has_hazard(all, &macros, &matches))) {
        clspec_append_text(switches, CLSPEC_SWITCH_OFF);
    } else {
        /* A clone's caller cannot reach an overload or a replacement, and C++ calls functions that no word names. */
        int is_weak = matches.size && clspec_has_weak_function(all);
        int may_overload =
            has_helper && (is_cxx || is_weak || !all->complete || clspec_inputs_mention(all, "overloadable"));
        if (may_overload)
            clspec_append_text(switches, " -DCLSPEC_NO_CLONES");
        if (!is_cxx && !is_weak)
            clspec_check_proofs(all, &macros, &matches, switches);
        if (is_tuned && !is_weak && *identity) {
            clspec_append_text(switches, " -DCLSPEC_EXACT_");
            clspec_append_text(switches, identity);
        }
        clspec_limit_optional(&matches, source_bytes, highest, switches);
    }
    clspec_free_buffer(&matches);
    clspec_free_buffer(&macros);
}
