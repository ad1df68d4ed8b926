/* Feeds bytes to everything in the dispatcher that parses them. An input is build options, a line end, and a text.
 *
 *   clang -fsanitize=fuzzer,address,undefined -DLIBFUZZER -I OUT fuzz.c   searches with coverage
 *   cc -fsanitize=address,undefined -I OUT fuzz.c; ./a.out ROUNDS FILE...   tries seeded mutations of the files
 *
 * Run it in an empty directory: it writes a header and a cache there.
 */

#include "clspec.c"

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed: %s\n", #condition), abort()))

static unsigned long spliced_count;

/* In a block with no room to spare, so that a sanitizer sees any read past the end. */
static char *exact_copy(const void *bytes, size_t count, int terminated)
{
    char *copy = (char *)calloc(count + (terminated || !count), 1);
    return (char *)memcpy(copy, bytes, count);
}

static void write_file(const char *path, const void *bytes, size_t count)
{
    remove(path);
    REQUIRE(clspec_write_and_close(clspec_open_new(path), bytes, count));
}

/* Taking the insertions out gives the source back. */
static void try_splice(const char *source, size_t length)
{
    clspec_buffer out = CLSPEC_EMPTY_BUFFER, rest = CLSPEC_EMPTY_BUFFER;
    size_t at, opening;
    if (clspec_splice(source, length, &out) && clspec_find(source, length, 0, "clspec") == length) {
        for (at = 0; at < out.size;
             at = clspec_find(out.data, out.size, opening, CLSPEC_CLOSING) + strlen(CLSPEC_CLOSING)) {
            opening = clspec_find(out.data, out.size, at, CLSPEC_OPENING);
            clspec_append(&rest, out.data + at, opening - at);
        }
        REQUIRE(rest.size == length && !memcmp(rest.data, source, length));
        spliced_count++;
    }
    free(out.data);
    free(rest.data);
}

static void try_build(const char *text, const char *options, int with_header)
{
    static const clspec_traits traits = {.skips_system_directories = 1, .option_prefix = ""};
    clspec_build *build = clspec_new_build(CLSPEC_COMPILE, options, &traits);
    clspec_buffer relocated = CLSPEC_EMPTY_BUFFER;
    clspec_append_text(&build->source, text);
    build->splicer = clspec_first_member();
    if (with_header) {
        clspec_append(&build->headers, "a.h\0#include <a.h>", sizeof "a.h\0#include <a.h>");
        build->header_count = 1;
    }
    clspec_examine_build(build);
    REQUIRE(clspec_reads_the_same(build, build->directory.data, NULL, NULL) == build->complete);
    if (with_header)
        clspec_reads_the_same(build, build->directory.data, "cache", &relocated);
    clspec_any_options(build, clspec_asks_for_partial_groups);
    clspec_drop_build(build);
    free(relocated.data);
}

static void try_names(const char *names)
{
    clspec_catalogue *catalogue = (clspec_catalogue *)calloc(1, sizeof *catalogue);
    clspec_key key = clspec_parse_size(names);
    REQUIRE(!key || !strcmp(clspec_label_of(key).text, names));
    catalogue->holders = 1;
    clspec_append_text(&catalogue->names, names);
    REQUIRE(clspec_index_names(catalogue) && catalogue->visible_count <= catalogue->count);
    clspec_drop_catalogue(catalogue);
}

/* What was written comes back, and an entry that was changed or cut does not. */
static void try_cache(const char *bytes, size_t length)
{
    static const unsigned char key[32] = {1};
    clspec_buffer path = CLSPEC_EMPTY_BUFFER, good = CLSPEC_EMPTY_BUFFER, bad = CLSPEC_EMPTY_BUFFER;
    clspec_set_path(&clspec_current_settings.cache, "cache");
    clspec_current_settings.cache_limit = 1 << 24;
    REQUIRE(clspec_write_cached(key, bytes, length) && clspec_cache_path(key, &path));
    REQUIRE(clspec_read_cached(key, &good) && !memcmp(good.data + 32, bytes, length));
    if (length % 2)
        good.data[(unsigned char)bytes[0] % good.size] ^= bytes[length - 1] | 1;
    write_file(path.data, good.data, length % 2 ? good.size : (unsigned char)bytes[0] % good.size);
    REQUIRE(!clspec_read_cached(key, &bad));
    clspec_free_buffer(&clspec_current_settings.cache);
    free(path.data), free(good.data), free(bad.data);
}

static void try_settings(const char *value)
{
    static const char *const names[] = {"CLSPEC_ON_DEMAND", "CLSPEC_CACHE_MB", "CLSPEC_CACHE_DIR", "CLSPEC_RECORD",
                                        "CLSPEC_DISABLE"};
    size_t i;
    for (i = 0; i < sizeof names / sizeof *names; i++)
        setenv(names[i], value, 1);
    clspec_read_settings();
    REQUIRE(strspn(value, "0123456789") == strlen(value) || clspec_current_settings.cache_limit == (uint64_t)256 << 20);
    clspec_free_buffer(&clspec_current_settings.cache);
    clspec_free_buffer(&clspec_current_settings.record);
}

int LLVMFuzzerTestOneInput(const unsigned char *data, size_t size)
{
    const unsigned char *end = (const unsigned char *)memchr(data, '\n', size), *start = end ? end + 1 : data;
    size_t length = size - (size_t)(start - data);
    char *options = exact_copy(data, end ? (size_t)(end - data) : 0, 1);
    char *bytes = exact_copy(start, length, 0), *text = exact_copy(start, length, 1);
    clspec_buffer binary = {bytes, length, length, 0};
    write_file("a.h", bytes + length / 2, length - length / 2);
    try_splice(bytes, length);
    try_build(text, options, size % 4 == 0);
    try_names(options);
    clspec_lacks_writable_objects(&binary);
    if (length && size < 200) {
        try_cache(bytes, length);
        try_settings(options);
    }
    free(options), free(bytes), free(text);
    return 0;
}

#ifndef LIBFUZZER

static size_t below(size_t limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (size_t)(state >> 33) % limit;
}

/* Replaces a stretch by a piece of syntax, a byte, or another stretch. */
static void mutate(clspec_buffer *input)
{
    static const char *const pieces[] = {"/*",
                                         "*/",
                                         "//",
                                         "\"",
                                         "'",
                                         "\\",
                                         "\n",
                                         "\r",
                                         "\\\r\n",
                                         "\\ \n",
                                         "\n#if 0\n",
                                         "\n#else\n",
                                         "\n#endif\n",
                                         "\n#line 7\n",
                                         "\n# ",
                                         "\n#include ",
                                         "\n#include \"a.h\"\n",
                                         "\n#define BIAS ",
                                         "global ",
                                         "[",
                                         "(",
                                         "{",
                                         "}",
                                         " -I",
                                         " -D",
                                         ";",
                                         "_clspec_"};
    clspec_buffer next = CLSPEC_EMPTY_BUFFER;
    size_t at = below(input->size + 1), from = below(input->size + 1), kind = below(4);
    size_t end = at + (below(2) ? 0 : below(1 + (input->size - at) / (below(8) ? 20 : 1)));
    char byte = (char)below(256);
    clspec_append(&next, input->data, at);
    if (kind < 2)
        clspec_append_text(&next, pieces[below(sizeof pieces / sizeof *pieces)]);
    else
        clspec_append(&next, kind == 2 ? &byte : input->data + from, kind == 2 ? 1 : below(input->size - from + 1));
    clspec_append(&next, input->data + end, input->size - end);
    free(input->data);
    *input = next;
}

int main(int count, char **words)
{
    long round;
    for (round = atol(words[1]); round > 0; round--) {
        clspec_buffer input = CLSPEC_EMPTY_BUFFER;
        size_t changes = below(6);
        REQUIRE(clspec_read_file(words[2 + round % (count - 2)], &input));
        while (changes--)
            mutate(&input);
        LLVMFuzzerTestOneInput((const unsigned char *)input.data, input.size);
        free(input.data);
    }
    printf("%lu\n", spliced_count);
    return 0;
}

#endif
