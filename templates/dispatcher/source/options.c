#include "source/options.h"

#include "base/buffer.h"
#include "base/files.h"

/* Reads one word of the options, without its double quotes. Returns what follows it. */
static const char *clspec_take_option(const char *at, clspec_buffer *word)
{
    int quoted = 0;
    word->size = 0;
    clspec_append_text(word, "");
    for (at += strspn(at, " \t\r\n"); *at && (quoted || !strchr(" \t\r\n", *at)); at++) {
        if (*at == '"')
            quoted = !quoted;
        else
            clspec_append(word, at, 1);
    }
    return at;
}

int clspec_is_modern(const char *options)
{
    while ((options = strstr(options, "-cl-std=")) != NULL) {
        options += 8;
        if (strncmp(options, "CL1", 3) != 0 && strncmp(options, "cl1", 3) != 0)
            return 1;
    }
    return 0;
}

int clspec_asks_for_partial_groups(const char *options)
{
    return clspec_is_modern(options) && !strstr(options, "-cl-uniform-work-group-size");
}

static void clspec_append_anchored(clspec_buffer *into, const char *directory, const char *path)
{
    const char *quote = strchr(directory, ' ') || strchr(path, ' ') ? "\"" : "";
    clspec_append_text(into, " -I ");
    clspec_append_text(into, quote);
    clspec_append_path(into, directory, strlen(directory), path);
    clspec_append_text(into, quote);
}

void clspec_anchor_options(clspec_buffer *into, const char *directory, const char *options)
{
    clspec_buffer word = CLSPEC_EMPTY_BUFFER;
    clspec_append_text(into, "");
    while (*options && !word.failed) {
        const char *start = options;
        options = clspec_take_option(options, &word);
        if (!strcmp(clspec_text_of(&word), "-I")) {
            options = clspec_take_option(options, &word);
            clspec_append_anchored(into, directory, word.data);
        } else if (!strncmp(clspec_text_of(&word), "-I", 2)) {
            clspec_append_anchored(into, directory, word.data + 2);
        } else {
            clspec_append(into, start, (size_t)(options - start));
        }
    }
    into->failed |= word.failed;
    free(word.data);
}

/* Appends `size` bytes of text, less those that are in `dropped`. */
static void clspec_append_without(clspec_buffer *into, const char *text, size_t size, const char *dropped)
{
    clspec_append_text(into, "");
    for (size_t i = 0; i < size; i++)
        if (!strchr(dropped, text[i]))
            clspec_append(into, text + i, 1);
}

static void clspec_add_define(clspec_buffer *directives, const char *option)
{
    size_t name = strcspn(option, "=");
    clspec_append_text(directives, "#define ");
    clspec_append(directives, option, name);
    clspec_append_text(directives, " ");
    clspec_append_text(directives, option[name] ? option + name + 1 : "1");
    clspec_append_text(directives, " /**/\n"); /* A backslash at the end must not join the next one. */
}

/* Drivers differ on quotes in an option's value: some keep them, some drop them, and some take `\"` for one. So
   the value is added in each of those spellings. */
static void clspec_add_spellings(const char *value, size_t size, void (*add)(clspec_buffer *, const char *),
                                 clspec_buffer *into)
{
    static const char *const dropped[] = {"\"", "", "\"'", "\\"};
    clspec_buffer spellings[sizeof dropped / sizeof *dropped];
    size_t count = sizeof dropped / sizeof *dropped;
    int is_quoted = memchr(value, '"', size) || memchr(value, '\'', size);
    memset(spellings, 0, sizeof spellings);
    for (size_t i = 0; i < (is_quoted ? count : 1); i++) {
        int is_new = 1;
        clspec_append_without(&spellings[i], value, size, dropped[i]);
        into->failed |= spellings[i].failed;
        for (size_t j = 0; j < i; j++)
            is_new &= strcmp(clspec_text_of(&spellings[j]), clspec_text_of(&spellings[i])) != 0;
        if (is_new && spellings[i].size && *spellings[i].data != '"')
            add(into, spellings[i].data);
    }
    for (size_t i = 0; i < count; i++)
        free(spellings[i].data);
}

/* Whether an option can give the preprocessor files or macros in a way that is not read here. */
static int clspec_is_unread_option(const char *word)
{
    static const char *const starts[] = {"-i",   "--inc", "--imacros", "--def", "--sysroot", "--config", "-X", "-Wp,",
                                         "-Wf,", "-F",    "-fmodule",  "@",     "'",         "/D",       "/I"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!strncmp(word, starts[i], strlen(starts[i])))
            return 1;
    return 0;
}

/* Whether a driver that splits words as a shell does would go on past the end of this one. */
static int clspec_may_run_on(const clspec_buffer *word, char last)
{
    int quotes = 0;
    for (size_t i = 0; i < word->size; i++)
        quotes ^= word->data[i] == '\'';
    return quotes || last == '\\';
}

int clspec_read_options(const char *options, clspec_buffer *directives, clspec_buffer *directories)
{
    clspec_buffer word = CLSPEC_EMPTY_BUFFER;
    int understood = 1;
    char flag = 0; /* the option that the word belongs to */
    while (options && *options) {
        const char *value = options + strspn(options, " \t\r\n");
        options = clspec_take_option(value, &word);
        if (word.failed || !word.size)
            continue;
        understood &= flag || !clspec_is_unread_option(word.data);
        if (!flag && word.data[0] == '-' && (word.data[1] == 'I' || word.data[1] == 'D')) {
            flag = word.data[1];
            value = strchr(value, flag) + 1;
            if (word.size == 2)
                continue;
        }
        understood &= flag != 'D' || !clspec_may_run_on(&word, options[-1]);
        if (flag)
            clspec_add_spellings(value, (size_t)(options - value), flag == 'I' ? clspec_list_text : clspec_add_define,
                                 flag == 'I' ? directories : directives);
        flag = 0;
    }
    understood &= !word.failed && !directives->failed && !directories->failed;
    free(word.data);
    return understood;
}
