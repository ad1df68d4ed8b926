#include "source/identity.h"

#include "base/buffer.h"
#include "base/hash.h"
#include "source/includes.h"
#include "source/text.h"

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

static void clspec_hash_index(clspec_hash *hash, size_t index)
{
    uint32_t number = (uint32_t)index;
    clspec_hash_add(hash, &number, sizeof number);
}

/* Whether two bytes would be in one token with nothing between them. */
static int clspec_would_join(char first, char second)
{
    if (clspec_is_word_byte(first))
        return clspec_is_word_byte(second);
    return first == second ? strchr("+-&|<>#", first) != NULL : first == '-' && second == '>';
}

/* The significant bytes, and all else that gives them their meaning: where words, operators and directives end,
   which macros have parameters, and each byte of a literal. */
static void clspec_hash_tokens(clspec_hash *hash, const clspec_text *text)
{
    size_t count = clspec_find(text->bytes, text->count, 0, CLSPEC_PYOPENCL_NONCE);
    clspec_hash_field(hash, text->bytes, count);
    for (uint32_t i = 1; i < count; i++)
        if (!clspec_touches(text, i) && clspec_would_join(text->bytes[i - 1], text->bytes[i]))
            clspec_hash_index(hash, i);
    clspec_hash_index(hash, 0);
    for (size_t i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        clspec_hash_index(hash, rest.first);
        clspec_hash_index(hash, rest.end);
        if (clspec_take_keyword(text, &rest) == CLSPEC_DEFINE)
            clspec_hash_index(hash, (size_t)clspec_touches(text, clspec_take_token(text, &rest).end));
    }
    for (size_t i = 0; i < CLSPEC_COUNT(text->literals, clspec_range); i++) {
        clspec_range literal = CLSPEC_ITEMS(text->literals, clspec_range)[i];
        uint32_t start = text->offsets[literal.first];
        clspec_hash_field(hash, text->source + start, text->offsets[literal.end - 1] + 1 - start);
    }
    if (text->has_odd_name)
        clspec_hash_field(hash, text->source, count < text->count ? text->offsets[count] : text->length);
}

void clspec_identify(const clspec_inputs *all, const char *options, const char *driver_options,
                     char identity[CLSPEC_IDENTITY_SIZE])
{
    const clspec_input *input;
    unsigned char digest[32];
    clspec_hash hash;
    identity[0] = 0;
    if (!all->complete)
        return;
    clspec_hash_start(&hash);
    clspec_hash_flags(&hash, options);
    clspec_hash_flags(&hash, driver_options);
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        clspec_hash_tokens(&hash, &input->text);
    clspec_hash_finish(&hash, digest);
    for (size_t i = 0; 2 * i + 1 < CLSPEC_IDENTITY_SIZE; i++)
        snprintf(identity + 2 * i, 3, "%02x", digest[i]);
}
