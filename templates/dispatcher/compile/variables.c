#include "compile/variables.h"

#include "base/buffer.h"
#include "source/text.h"

int clspec_declares_variable(const clspec_text *text)
{
    const clspec_range *words = CLSPEC_ITEMS(text->words, clspec_range);
    size_t i;
    for (i = 0; i < CLSPEC_COUNT(text->words, clspec_range); i++) {
        const char *at = text->bytes + words[i].end;
        if (!(clspec_word_is(text, words[i], "global") || clspec_word_is(text, words[i], "__global")) ||
            (i && clspec_word_is(text, words[i - 1], "typedef")))
            continue;
        while (*(at += strcspn(at, ";=*(){[")) == '[')
            at += strcspn(at, "]");
        if (*at == ';' || *at == '=')
            return 1;
    }
    return 0;
}

/* A little-endian number in a binary; 0 past its end. */
static uint64_t clspec_number_at(const clspec_buffer *binary, uint64_t offset, unsigned size)
{
    uint64_t number = 0;
    while (offset < binary->size && size <= binary->size - offset && size--)
        number = number << 8 | (unsigned char)binary->data[offset + size];
    return number;
}

int clspec_lacks_writable_objects(const clspec_buffer *binary)
{
    enum { ELF_MAGIC = 0x464C457F, AMDGPU = 224, SYMBOLS = 2, OBJECT = 1, WRITABLE = 1, SECTION = 64, SYMBOL = 24 };
    uint64_t sections = clspec_number_at(binary, 40, 8), count = clspec_number_at(binary, 60, 2), i;
    int listed = 0;
    if (clspec_number_at(binary, 0, 4) != ELF_MAGIC || clspec_number_at(binary, 18, 2) != AMDGPU)
        return 0;
    for (i = 0; i < count; i++) {
        uint64_t section = sections + i * SECTION, at = clspec_number_at(binary, section + 24, 8);
        uint64_t end = at + clspec_number_at(binary, section + 32, 8);
        if (clspec_number_at(binary, section + 4, 4) != SYMBOLS)
            continue;
        for (listed = 1; at < end && at < binary->size; at += SYMBOL) {
            uint64_t home = clspec_number_at(binary, at + 6, 2);
            if ((clspec_number_at(binary, at + 4, 1) & 15) == OBJECT && clspec_number_at(binary, at + 16, 8) &&
                (home >= count || clspec_number_at(binary, sections + home * SECTION + 8, 8) & WRITABLE))
                return 0;
        }
    }
    return listed;
}
