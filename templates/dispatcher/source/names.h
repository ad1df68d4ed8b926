/* Lists every name that a build's text may give to a function, or to a type or variable that work-items share.
 *
 * It reads what stands outside braces, in every #if branch, and what the macros there can expand to. In doubt it
 * lists a name, so it may list too many, and never too few unless it is marked incomplete.
 */

#pragma once

#include "base/buffer.h"
#include "source/includes.h"
#include "source/text.h"

typedef enum { CLSPEC_FUNCTION_NAME, CLSPEC_PROTOTYPE_NAME, CLSPEC_SHARED_NAME } clspec_name_kind;

typedef struct {
    uint32_t crc;
    clspec_name_kind kind;
    const clspec_text *text;
    clspec_range word;
} clspec_name;

typedef struct {
    clspec_buffer names; /* clspec_name, sorted */
    int pastes;          /* ## may make a name that stands nowhere in the text */
    int complete;
} clspec_names;

/* `macros` is the index of all the inputs' #defines. The caller frees `names`. */
CLSPEC_INTERNAL void clspec_list_names(const clspec_inputs *all, const clspec_buffer *macros, clspec_names *out);

/* Whether ## can make a word from two or more tokens: numbers, keywords, types, and words with these sorted CRCs.
   clspec/specialize/pasting.py has the same rule. */
CLSPEC_INTERNAL int clspec_can_paste(const clspec_text *text, clspec_range word, const uint32_t *crcs, size_t count);
