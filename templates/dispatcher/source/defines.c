#include "source/defines.h"

#include "base/sorted.h"

void clspec_index_macros(const clspec_text *text, clspec_buffer *macros)
{
    size_t before = macros->size;
    for (size_t i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        clspec_define define;
        if (clspec_take_keyword(text, &rest) != CLSPEC_DEFINE)
            continue;
        define.text = text;
        define.name = clspec_take_token(text, &rest);
        define.crc = clspec_range_crc(text, define.name);
        define.end = rest.end;
        clspec_append(macros, &define, sizeof define);
    }
    if (macros->size != before)
        clspec_sort_by_first_word(macros, sizeof(clspec_define));
}

static const clspec_define *clspec_define_at(const clspec_buffer *macros, size_t index, uint32_t crc)
{
    const clspec_define *all = CLSPEC_ITEMS(*macros, clspec_define);
    return index < CLSPEC_COUNT(*macros, clspec_define) && all[index].crc == crc ? all + index : NULL;
}

const clspec_define *clspec_first_define(const clspec_buffer *macros, uint32_t crc)
{
    return clspec_define_at(macros, clspec_count_below(macros, sizeof(clspec_define), crc), crc);
}

const clspec_define *clspec_next_define(const clspec_buffer *macros, const clspec_define *define)
{
    return clspec_define_at(macros, (size_t)(define - CLSPEC_ITEMS(*macros, clspec_define)) + 1, define->crc);
}

clspec_range clspec_replacement(const clspec_define *define)
{
    const clspec_text *text = define->text;
    clspec_range body = {define->name.end, define->end};
    if (body.first < body.end && text->bytes[body.first] == '(' && clspec_touches(text, body.first))
        while (body.first < body.end && text->bytes[body.first++] != ')')
            continue;
    return body;
}
