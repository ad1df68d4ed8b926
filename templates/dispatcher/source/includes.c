#include "source/includes.h"

#include "base/buffer.h"
#include "base/files.h"
#include "source/options.h"
#include "source/text.h"

#define CLSPEC_MAX_INPUTS 4096
#define CLSPEC_MAX_INDIRECTION 4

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

/* Takes over `input`, which may be NULL after a failed allocation. */
static void clspec_add_input(clspec_inputs *all, clspec_input *input, const char *source, size_t length)
{
    size_t before = all->inputs.size;
    if (input && !input->content.failed && clspec_scan(&input->text, source, length) &&
        !clspec_input_at(all, CLSPEC_MAX_INPUTS))
        clspec_append(&all->inputs, &input, sizeof input);
    if (all->inputs.size == before) {
        all->complete = 0;
        if (input)
            clspec_free_input(input);
    }
}

/* Adds the file `name` in the first `size` bytes of `directory`. Returns 0 if it is not there. */
static int clspec_include_file(clspec_inputs *all, const char *directory, size_t size, const char *name, int is_certain)
{
    clspec_input *input = (clspec_input *)calloc(1, sizeof *input), *other;
    size_t i;
    if (!input)
        return all->complete = 0;
    clspec_append_path(&input->path, directory, size, name);
    all->complete &= !input->path.failed;
    input->place = input->path.failed ? 0 : clspec_place_of(input->path.data);
    for (i = 0; (other = clspec_input_at(all, i)) != NULL && !(other->path.data && other->place == input->place); i++)
        continue;
    if (other || input->path.failed || !clspec_read_file(input->path.data, &input->content)) {
        clspec_free_input(input);
        return other != NULL;
    }
    input->name = clspec_place_of(name);
    input->is_certain = is_certain;
    clspec_add_input(all, input, input->content.data, input->content.size);
    return 1;
}

static int clspec_include_from_each(clspec_inputs *all, const clspec_buffer *directories, const char *name,
                                    int is_certain)
{
    int found = 0;
    size_t at;
    for (at = 0; at < directories->size; at += strlen(directories->data + at) + 1)
        found |= clspec_include_file(all, directories->data + at, strlen(directories->data + at), name, is_certain);
    return found;
}

static int clspec_include_name(clspec_inputs *all, const clspec_input *from, const char *name, int is_certain)
{
    size_t size = from->path.size;
    while (size && !clspec_is_separator(from->path.data[size - 1]))
        size--;
    return clspec_include_file(all, from->path.data, size, name, is_certain) |
           clspec_include_from_each(all, &all->directories, name, is_certain);
}

/* Follows each end of a path in a computed include, whose start may be a macro: `DIR/common.h`. */
static int clspec_include_tails(clspec_inputs *all, const clspec_input *from, const char *path)
{
    int found = 0;
    for (; path; path = strchr(path, '/') ? strchr(path, '/') + 1 : NULL)
        found |= clspec_include_name(all, from, path, 0) | clspec_include_from_each(all, &all->values, path, 0);
    return found;
}

static int clspec_include_mentioned(clspec_inputs *all, const clspec_input *from, const clspec_text *text,
                                    clspec_range rest, int depth);

/* Follows what each definition of the macro `name` mentions. */
static int clspec_include_by_macro(clspec_inputs *all, const clspec_input *from, const char *name, int depth)
{
    const clspec_input *input;
    size_t i, j;
    int found = 0;
    for (i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        for (j = 0; j < CLSPEC_COUNT(input->text.directives, clspec_range); j++) {
            clspec_range rest = CLSPEC_ITEMS(input->text.directives, clspec_range)[j];
            if (clspec_take_keyword(&input->text, &rest) == CLSPEC_DEFINE &&
                clspec_word_is(&input->text, clspec_take_token(&input->text, &rest), name))
                found |= clspec_include_mentioned(all, from, &input->text, rest, depth - 1);
        }
    return found;
}

/* Follows the file names in a range, or if there are none, those in its macros. */
static int clspec_include_mentioned(clspec_inputs *all, const clspec_input *from, const clspec_text *text,
                                    clspec_range rest, int depth)
{
    int found = 0, has_path = memchr(text->bytes + rest.first, '.', rest.end - rest.first) != NULL;
    while (rest.first < rest.end && depth && all->budget-- > 0) {
        clspec_buffer word = CLSPEC_EMPTY_BUFFER;
        while (rest.first < rest.end && !strchr("\"<>(),#", text->bytes[rest.first]) &&
               (!word.size || clspec_touches(text, rest.first)))
            clspec_append(&word, text->bytes + rest.first++, 1);
        if (!word.data)
            rest.first++;
        else if (strchr(word.data, '.'))
            found |= clspec_include_tails(all, from, word.data);
        else if (!has_path)
            found |= clspec_include_by_macro(all, from, word.data, depth);
        clspec_free_buffer(&word);
    }
    return found;
}

static void clspec_follow_includes(clspec_inputs *all, const clspec_input *input)
{
    const clspec_text *text = &input->text;
    int depth = 0;
    size_t i;
    for (i = 0; i < CLSPEC_COUNT(text->directives, clspec_range); i++) {
        clspec_range rest = CLSPEC_ITEMS(text->directives, clspec_range)[i];
        clspec_directive_kind kind = clspec_take_keyword(text, &rest);
        int is_certain = input->is_certain && depth <= 0;
        depth += (kind == CLSPEC_IF) - (kind == CLSPEC_ENDIF);
        if (kind != CLSPEC_INCLUDE || rest.end - rest.first < 1)
            continue;
        if (rest.end - rest.first > 2 && strchr("\"<", text->bytes[rest.first])) {
            clspec_buffer name = CLSPEC_EMPTY_BUFFER;
            size_t start = (size_t)text->offsets[rest.first] + 1;
            clspec_append(&name, text->source + start, text->offsets[rest.end - 1] - start);
            /* A file that is not there would have failed the build, unless the compiler looks elsewhere. */
            if (name.failed || (!clspec_include_name(all, input, name.data, is_certain) && is_certain))
                all->complete = 0;
            clspec_free_buffer(&name);
        } else {
            all->budget = 1000;
            if (!clspec_include_mentioned(all, input, text, rest, CLSPEC_MAX_INDIRECTION) || all->budget <= 0)
                all->complete = 0;
        }
    }
}

static void clspec_add_define(clspec_inputs *all, clspec_buffer *directives, const char *option)
{
    size_t name = strcspn(option, "=");
    const char *value = option[name] ? option + name + 1 : "1";
    clspec_append_text(directives, "#define ");
    clspec_append(directives, option, name);
    clspec_append_text(directives, " ");
    clspec_append_text(directives, value);
    clspec_append_text(directives, " \n");
    if (strpbrk(value, "/\\") || (*value && !clspec_is_digit(*value)))
        clspec_list_text(&all->values, value);
}

static void clspec_read_options(clspec_inputs *all, const char *options)
{
    clspec_input *input = (clspec_input *)calloc(1, sizeof *input);
    clspec_buffer word = CLSPEC_EMPTY_BUFFER;
    char flag = 0; /* the option that this word belongs to */
    clspec_list_text(&all->directories, "");
    while (input && options && *options && (options = clspec_take_option(options, &word), !word.failed)) {
        const char *value = word.data;
        if (!flag && !strncmp(value, "-i", 2))
            all->complete = 0; /* -include, -imacros, -isystem and the like */
        if (!flag && value[0] == '-' && (value[1] == 'I' || value[1] == 'D'))
            flag = value[1], value += 2;
        if (flag == 'I' && *value)
            clspec_list_text(&all->directories, value);
        else if (flag == 'D' && *value)
            clspec_add_define(all, &input->content, value);
        flag = *value ? (char)0 : flag;
    }
    all->complete &= !word.failed && !all->directories.failed && !all->values.failed;
    clspec_free_buffer(&word);
    clspec_add_input(all, input, input ? input->content.data : NULL, input ? input->content.size : 0);
}

void clspec_read_inputs(clspec_inputs *all, const char *source, size_t length, const char *options)
{
    clspec_input *input = (clspec_input *)calloc(1, sizeof *input);
    size_t i;
    memset(all, 0, sizeof *all);
    all->complete = 1;
    clspec_read_options(all, options);
    if (input)
        input->is_certain = 1;
    clspec_add_input(all, input, source, length);
    for (i = 0; (input = clspec_input_at(all, i)) != NULL; i++)
        clspec_follow_includes(all, input);
}

void clspec_free_inputs(clspec_inputs *all)
{
    size_t i;
    for (i = 0; clspec_input_at(all, i); i++)
        clspec_free_input(clspec_input_at(all, i));
    clspec_free_buffer(&all->inputs);
    clspec_free_buffer(&all->directories);
    clspec_free_buffer(&all->values);
}
