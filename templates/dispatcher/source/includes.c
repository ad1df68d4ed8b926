#include "source/includes.h"

#include "base/buffer.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/system.h"
#include "source/defines.h"
#include "source/expand.h"
#include "source/options.h"
#include "source/text.h"

#define CLSPEC_MAX_INPUTS 4096

typedef struct {
    const clspec_input *from;
    clspec_range operand;
    int is_certain;
} clspec_include;

typedef struct {
    clspec_inputs *all;
    clspec_buffer directories; /* those of -I options, NUL-terminated */
    clspec_buffer computed;    /* clspec_include: those whose names come from macros */
    clspec_hash hash;
} clspec_reader;

clspec_input *clspec_input_at(const clspec_inputs *all, size_t index)
{
    return index < CLSPEC_COUNT(all->inputs, clspec_input *) ? CLSPEC_ITEMS(all->inputs, clspec_input *)[index] : NULL;
}

static void clspec_free_input(clspec_input *input)
{
    clspec_free_text(&input->text);
    clspec_free_buffer(&input->path);
    clspec_free_buffer(&input->content);
    free(input);
}

/* Moves `from` into a new input, whose text is its content or else `source`. Returns NULL on failure. */
static clspec_input *clspec_add_input(clspec_inputs *all, clspec_input *from, const char *source, size_t length)
{
    clspec_input *input = (clspec_input *)malloc(sizeof *input);
    size_t before = all->inputs.size;
    if (!input) {
        free(from->path.data);
        free(from->content.data);
        all->complete = 0;
        return NULL;
    }
    *input = *from;
    if (!source)
        source = input->content.data, length = input->content.size;
    if (!input->content.failed && clspec_scan(&input->text, source, length) && !clspec_input_at(all, CLSPEC_MAX_INPUTS))
        clspec_append(&all->inputs, (const void *)&input, sizeof(clspec_input *));
    if (all->inputs.size != before)
        return input;
    all->complete = 0;
    clspec_free_input(input);
    return NULL;
}

static int clspec_same_bytes(const clspec_buffer *a, const clspec_buffer *b)
{
    return a->size == b->size && !memcmp(clspec_text_of(a), clspec_text_of(b), a->size);
}

/* The input for the file `name` in the first `size` bytes of `directory`, or NULL if there is none. A symbolic link
   can lead a detour elsewhere, so two spellings of a path are one input only if they hold the same text. */
static const clspec_input *clspec_open_input(clspec_inputs *all, const char *directory, size_t size, const char *name,
                                             int is_certain)
{
    const char *base = all->unit->directory ? all->unit->directory : "";
    clspec_buffer relative = CLSPEC_EMPTY_BUFFER;
    const clspec_input *other = NULL;
    clspec_input file;
    int exists = 0;
    memset(&file, 0, sizeof file);
    clspec_append_path(&relative, directory, size, name);
    clspec_append_path(&file.path, base, strlen(base), clspec_text_of(&relative));
    file.path.failed |= relative.failed;
    free(relative.data);
    file.place = clspec_place_of(clspec_text_of(&file.path));
    file.name = clspec_place_of(name);
    file.is_certain = is_certain;
    for (size_t i = 0; !file.path.failed && (other = clspec_input_at(all, i)) != NULL; i++) {
        if (!other->path.data || other->place != file.place)
            continue;
        if (clspec_same_bytes(&other->path, &file.path))
            break;
        exists = exists || clspec_read_file(file.path.data, &file.content);
        if (exists && clspec_same_bytes(&other->content, &file.content))
            break;
    }
    if (!other && !file.path.failed && (exists || clspec_read_file(file.path.data, &file.content)))
        return clspec_add_input(all, &file, NULL, 0);
    all->complete &= other || !(file.path.failed || file.content.failed || file.content.size);
    free(file.path.data);
    free(file.content.data);
    return other;
}

/* Shared headers name these in their branches for the host. */
static int clspec_is_standard_header(const char *name)
{
    static const char standard[] = " assert.h complex.h ctype.h errno.h features.h fenv.h float.h inttypes.h limits.h "
                                   "math.h stdint.h stdio.h stdlib.h string.h time.h unistd.h ";
    const char *at = *name ? strstr(standard, name) : NULL;
    return (at && at > standard && at[-1] == ' ' && at[strlen(name)] == ' ') || !strncmp(name, "CL/", 3) ||
           !strncmp(name, "sys/", 4);
}

typedef struct {
    const clspec_include *include;
    const char *name;
    int found;
    const clspec_input *local; /* the file of this name in the working directory */
    int is_local_named;        /* the search reaches that file in another way too */
} clspec_search;

static void clspec_note_inclusion(clspec_inputs *all, clspec_search *search, const clspec_input *input)
{
    clspec_inclusion inclusion = {&search->include->from->text, &input->text, search->include->operand.first};
    clspec_append(&all->inclusions, &inclusion, sizeof inclusion);
    search->found = 1;
}

static const clspec_input *clspec_search_in(clspec_reader *reader, clspec_search *search, const char *directory,
                                            size_t size)
{
    const clspec_include *include = search->include;
    const clspec_input *input = clspec_open_input(reader->all, directory, size, search->name, include->is_certain);
    uint32_t number = 0;
    while (input && clspec_input_at(reader->all, number++) != input)
        continue;
    clspec_hash_add(&reader->hash, &number, sizeof number);
    if (input && input != include->from)
        clspec_note_inclusion(reader->all, search, input);
    search->is_local_named |= input && input == search->local;
    reader->all->is_bound_to_directory |= input && search->local && input != search->local;
    return input;
}

/* Reads every file that the name can stand for, and tells whether there was one. */
static int clspec_include_name(clspec_reader *reader, const clspec_include *include, const char *name)
{
    static const char *const shared[] = {"/usr/local/include", "/usr/include"};
    const clspec_input *from = include->from;
    clspec_search search = {include, name, 0, NULL, 0};
    clspec_inputs *all = reader->all;
    size_t size = from->path.size;
    clspec_list_text(&all->names, name);
    for (size_t i = 2; i < 2 + (size_t)all->unit->header_count && clspec_input_at(all, i); i++)
        if (clspec_input_at(all, i)->name == clspec_place_of(name))
            clspec_note_inclusion(all, &search, clspec_input_at(all, i));
    if (clspec_is_absolute(name)) {
        clspec_search_in(reader, &search, "", 0);
        return search.found;
    }
    if (!all->unit->skips_working_directory)
        search.local = clspec_search_in(reader, &search, "", 0);
    while (size && !clspec_is_separator(from->path.data[size - 1]))
        size--;
    if (size)
        clspec_search_in(reader, &search, from->path.data, size);
    for (size_t at = 0; at < reader->directories.size; at += strlen(reader->directories.data + at) + 1)
        clspec_search_in(reader, &search, reader->directories.data + at, strlen(reader->directories.data + at));
    if (!all->unit->skips_system_directories && !clspec_is_standard_header(name))
        for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
            clspec_search_in(reader, &search, shared[i], strlen(shared[i]));
    all->uses_working_directory |= search.local && !search.is_local_named;
    return search.found;
}

/* Follows what comes after `#include` or `__has_include(`. A file that is certainly included and is not there
   would have failed the build, unless the compiler looks where clspec does not. */
static void clspec_follow_operand(clspec_reader *reader, const clspec_input *from, clspec_range operand, int is_certain)
{
    const clspec_text *text = &from->text;
    clspec_include include = {from, operand, is_certain};
    clspec_buffer spelled = CLSPEC_EMPTY_BUFFER;
    char *end;
    if (operand.first >= operand.end)
        return;
    if (!strchr("\"<", text->bytes[operand.first])) {
        clspec_append(&reader->computed, &include, sizeof include);
        return;
    }
    clspec_spell(text, operand, &spelled);
    end = spelled.failed ? NULL : strchr(spelled.data + 1, spelled.data[0] == '<' ? '>' : '"');
    if (end)
        *end = 0;
    if (!end || (!clspec_include_name(reader, &include, spelled.data + 1) && is_certain))
        reader->all->complete = 0;
    free(spelled.data);
}

/* The operand of the call whose parenthesis `rest` starts with. */
static clspec_range clspec_call_operand(const clspec_text *text, clspec_range rest)
{
    clspec_range operand = {rest.first + 1, rest.first + 1};
    for (int depth = 1; operand.end < rest.end; operand.end++)
        if ((depth += (text->bytes[operand.end] == '(') - (text->bytes[operand.end] == ')')) == 0)
            break;
    return operand;
}

/* Whether a file exists changes the text too. Inside a macro, only a literal name can be followed. */
static void clspec_follow_probes(clspec_reader *reader, const clspec_input *from, clspec_range rest, int in_macro)
{
    const clspec_text *text = &from->text;
    int is_tested = 0;
    while (rest.first < rest.end) {
        clspec_range word = clspec_take_token(text, &rest);
        int is_call = rest.first + 1 < rest.end && text->bytes[rest.first] == '(';
        if (clspec_word_is(text, word, "__has_include") || clspec_word_is(text, word, "__has_include_next")) {
            if (is_call && (!in_macro || strchr("\"<", text->bytes[rest.first + 1])))
                clspec_follow_operand(reader, from, clspec_call_operand(text, rest), 0);
            else if (!is_tested && (in_macro || strchr("(,", text->bytes[word.first - 1])))
                reader->all->complete = 0;
        }
        reader->all->complete &= !(is_call && clspec_word_is(text, word, "__has_embed"));
        is_tested = clspec_word_is(text, word, "defined") || (is_tested && text->bytes[word.first] == '(');
    }
}

/* Trigraphs and digraphs spell directives in ways that the scanner does not know. */
static int clspec_has_odd_spelling(const clspec_text *text)
{
    static const char *const spellings[] = {"?\?=", "?\?/", "%:inc", "%:def", "%:imp", "%:emb", "%:if", "%:el"};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (strstr(text->bytes, spellings[i]))
            return 1;
    return 0;
}

static void clspec_follow_includes(clspec_reader *reader, const clspec_input *input)
{
    const clspec_text *text = &input->text;
    int depth = 0, has_probes = strstr(text->bytes, "__has_include") || strstr(text->bytes, "__has_embed");
    reader->all->complete &= !clspec_has_odd_spelling(text);
    for (size_t i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        const char *keyword = text->bytes + rest.first + 1;
        clspec_directive_kind kind = clspec_take_keyword(text, &rest);
        depth += (kind == CLSPEC_IF) - (kind == CLSPEC_ENDIF);
        if (kind == CLSPEC_INCLUDE || !strncmp(keyword, "import", 6))
            clspec_follow_operand(reader, input, rest, input->is_certain && depth <= 0);
        else if (!strncmp(keyword, "include", 7) || !strncmp(keyword, "embed", 5) ||
                 (kind != CLSPEC_DEFINE && !strncmp(keyword, "define", 6)))
            reader->all->complete = 0; /* such as a keyword that is split over two lines */
        if (kind == CLSPEC_DEFINE)
            clspec_take_token(text, &rest);
        if (has_probes && (kind == CLSPEC_DEFINE || kind == CLSPEC_IF || kind == CLSPEC_ELSE))
            clspec_follow_probes(reader, input, rest, kind == CLSPEC_DEFINE);
    }
}

/* Follows each computed include under the macros that are known so far. Returns whether all could be. */
static int clspec_follow_computed(clspec_reader *reader, const clspec_buffer *macros)
{
    int followed = 1;
    for (size_t i = 0; i < CLSPEC_COUNT(reader->computed, clspec_include); i++) {
        clspec_include computed = CLSPEC_ITEMS(reader->computed, clspec_include)[i];
        clspec_buffer names = CLSPEC_EMPTY_BUFFER;
        int found = 0, is_certain = computed.is_certain;
        computed.is_certain = 0; /* Each name is only one that it may have. */
        followed &= clspec_expand_include(macros, &computed.from->text, computed.operand, &names);
        for (size_t at = 0; at < names.size; at += strlen(names.data + at) + 1)
            found |= clspec_include_name(reader, &computed, names.data + at);
        followed &= found || !is_certain;
        free(names.data);
    }
    return followed;
}

/* A file that a computed include reaches may define macros for another, so they are followed until none is new. */
static void clspec_follow_all(clspec_reader *reader)
{
    clspec_buffer macros = CLSPEC_EMPTY_BUFFER;
    const clspec_input *input;
    size_t read = 0, indexed = 0;
    int followed = 1;
    while (clspec_input_at(reader->all, read)) {
        while ((input = clspec_input_at(reader->all, read)) != NULL)
            clspec_follow_includes(reader, input), read++;
        for (; reader->computed.size && indexed < read; indexed++)
            clspec_index_macros(&clspec_input_at(reader->all, indexed)->text, &macros);
        followed = clspec_follow_computed(reader, &macros);
    }
    reader->all->complete &= followed && !macros.failed && !reader->computed.failed && !reader->all->names.failed &&
                             !reader->all->inclusions.failed;
    free(macros.data);
}

static void clspec_add_given_inputs(clspec_reader *reader)
{
    clspec_inputs *all = reader->all;
    const clspec_unit *unit = all->unit;
    const char *header = unit->headers;
    clspec_input input;
    size_t own;
    memset(&input, 0, sizeof input);
    all->complete &= clspec_read_options(unit->options, &input.content, &reader->directories);
    own = reader->directories.size;
    all->complete &= clspec_read_options(unit->driver_options, &input.content, &reader->directories);
    for (; own < reader->directories.size; own += strlen(reader->directories.data + own) + 1)
        all->is_bound_to_directory |= !clspec_is_absolute(reader->directories.data + own);
    clspec_add_input(all, &input, NULL, 0);
    memset(&input, 0, sizeof input);
    input.is_certain = 1;
    clspec_add_input(all, &input, unit->source, unit->length);
    for (unsigned i = 0; header && i < unit->header_count; i++, header = clspec_after_text(header)) {
        input.is_certain = 0;
        input.name = clspec_place_of(header);
        header = clspec_after_text(header);
        clspec_add_input(all, &input, header, strlen(header));
    }
}

void clspec_read_inputs(clspec_inputs *all, const clspec_unit *unit)
{
    const clspec_input *input;
    clspec_reader reader;
    memset(all, 0, sizeof *all);
    memset(&reader, 0, sizeof reader);
    all->unit = unit;
    all->complete = 1;
    reader.all = all;
    clspec_hash_start(&reader.hash);
    clspec_add_given_inputs(&reader);
    clspec_follow_all(&reader);
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++) {
        clspec_hash_add(&reader.hash, &input->name, sizeof input->name);
        clspec_hash_field(&reader.hash, input->text.source, input->text.length);
    }
    clspec_hash_finish(&reader.hash, all->digest);
    free(reader.directories.data);
    free(reader.computed.data);
}

int clspec_inputs_mention(const clspec_inputs *all, const char *bytes)
{
    const clspec_input *input;
    for (size_t i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        if (strstr(input->text.bytes, bytes))
            return 1;
    return 0;
}

/* Whether the compiler could find one of the names by searching `directory`. */
static int clspec_is_shadowed(const clspec_inputs *all, const char *directory)
{
    int shadowed = 0;
    for (size_t at = 0; at < all->names.size && !shadowed; at += strlen(all->names.data + at) + 1) {
        clspec_buffer path = CLSPEC_EMPTY_BUFFER;
        clspec_file file;
        if (clspec_is_absolute(all->names.data + at))
            continue;
        clspec_append_path(&path, directory, strlen(directory), all->names.data + at);
        file = path.failed ? CLSPEC_NO_FILE : clspec_open_to_read(path.data, 0);
        shadowed = path.failed || file != CLSPEC_NO_FILE;
        if (file != CLSPEC_NO_FILE)
            clspec_close(file);
        free(path.data);
    }
    return shadowed;
}

int clspec_relocate_options(const clspec_inputs *all, const char *directory, clspec_buffer *into)
{
    const clspec_unit *unit = all->unit;
    if (all->is_bound_to_directory || (!unit->skips_working_directory && clspec_is_shadowed(all, directory)) ||
        (all->uses_working_directory && clspec_inputs_mention(all, "__has_include")))
        return 0;
    clspec_anchor_options(into, unit->directory, unit->options);
    if (all->uses_working_directory)
        clspec_anchor_options(into, unit->directory, " -I .");
    return !into->failed;
}

void clspec_free_inputs(clspec_inputs *all)
{
    for (size_t i = 0; clspec_input_at(all, i); i++)
        clspec_free_input(clspec_input_at(all, i));
    clspec_free_buffer(&all->inputs);
    clspec_free_buffer(&all->inclusions);
    clspec_free_buffer(&all->names);
}
