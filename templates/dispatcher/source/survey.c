#include "source/survey.h"

#include "base/hash.h"
#include "source/includes.h"
#include "source/table.h"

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
    clspec_identify(&all, options ? options : "", out->identity);
    if (CLSPEC_TABLE_DEFINITION_COUNT)
        clspec_choose_switches(&all, options ? options : "", out->identity, &out->switches);
    clspec_free_inputs(&all);
}
