#include "source/options.h"

#include "base/buffer.h"
#include "base/files.h"

const char *clspec_take_option(const char *at, clspec_buffer *word)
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
        if (strncmp(options, "CL1", 3) && strncmp(options, "cl1", 3))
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
    clspec_append_anchored(into, directory, ".");
    clspec_append_text(into, " ");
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
