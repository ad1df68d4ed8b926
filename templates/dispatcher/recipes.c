/* A recipe is one build, compile or link as the application asked for it, kept so that it can be done again.
   Once it is sealed, only its atomic members change. */

typedef enum { CLSPEC_BUILD, CLSPEC_COMPILE, CLSPEC_LINK } clspec_step;

typedef struct clspec_recipe {
    clspec_atomic holders;
    clspec_step step;
    const clspec_member *splicer; /* whose copies were added to the source, if anyone's */
    clspec_buffer source, options, directory;
    clspec_buffer switches; /* what the dispatcher appended to the options */
    clspec_buffer headers;  /* of a compile: each one's name and text, NUL-terminated */
    struct clspec_recipe **parts; /* of a link */
    cl_uint header_count, part_count;
    clspec_atomic variables;  /* at program scope: 1 for none, 2 for some, 0 until that is asked */
    clspec_atomic has_variants;
    int complete;             /* everything that went into it is known */
    int only_key;             /* nothing else is: an earlier process saw the build, and cached variants under it */
    unsigned char digest[32]; /* of the source and the files that it included */
    unsigned char key[32];    /* of the whole recipe */
} clspec_recipe;

static clspec_recipe *clspec_hold_recipe(clspec_recipe *recipe)
{
    if (recipe)
        clspec_add(&recipe->holders, 1);
    return recipe;
}

static void clspec_drop_recipe(clspec_recipe *recipe)
{
    cl_uint i;
    if (!recipe || clspec_add(&recipe->holders, -1))
        return;
    for (i = 0; i < recipe->part_count; i++)
        clspec_drop_recipe(recipe->parts[i]);
    free(recipe->parts);
    free(recipe->source.data);
    free(recipe->options.data);
    free(recipe->directory.data);
    free(recipe->switches.data);
    free(recipe->headers.data);
    free(recipe);
}

static clspec_recipe *clspec_new_recipe(clspec_step step, const char *options)
{
    clspec_recipe *recipe = (clspec_recipe *)calloc(1, sizeof *recipe);
    if (!recipe)
        return NULL;
    recipe->holders = 1;
    recipe->step = step;
    clspec_append_text(&recipe->options, options ? options : "");
    clspec_current_directory(&recipe->directory);
    return recipe;
}

static const char *clspec_switches_of(const clspec_recipe *recipe, int with_copies)
{
    return with_copies ? clspec_text_of(&recipe->switches) : CLSPEC_SWITCH_OFF;
}

static int clspec_names_header(const clspec_recipe *recipe, const char *name, size_t length)
{
    const char *header = recipe->headers.data;
    cl_uint i;
    for (i = 0; i < recipe->header_count; i++, header = clspec_after_text(clspec_after_text(header)))
        if (strlen(header) == length && !memcmp(header, name, length))
            return 1;
    return 0;
}

/* Appends text with each #include of an input header turned into a #warning: those are not on disk. */
static void clspec_append_without_headers(clspec_buffer *into, const clspec_recipe *recipe, const char *text)
{
    const char *word;
    while ((word = strstr(text, "include")) != NULL) {
        const char *name = word + 7 + strspn(word + 7, " \t");
        int given = (*name == '"' || *name == '<') && clspec_names_header(recipe, name + 1, strcspn(name + 1, "\">\n"));
        clspec_append(into, text, (size_t)(word - text));
        clspec_append_text(into, given ? "warning" : "include");
        text = word + 7;
    }
    clspec_append_text(into, text);
    clspec_append_text(into, "\n");
}

/* The text that a survey reads: the source, or in `joined`, the input headers and the source. */
static const clspec_buffer *clspec_recipe_text(const clspec_recipe *recipe, clspec_buffer *joined)
{
    const char *header = recipe->headers.data;
    cl_uint i;
    if (!recipe->header_count)
        return &recipe->source;
    for (i = 0; i < recipe->header_count; i++, header = clspec_after_text(header)) {
        header = clspec_after_text(header);
        clspec_append_without_headers(joined, recipe, header);
    }
    clspec_append_without_headers(joined, recipe, clspec_text_of(&recipe->source));
    return joined;
}

/* Reads the files that the recipe includes under `options`, as they are now. Returns whether all were found. */
static int clspec_survey_recipe(const clspec_recipe *recipe, const clspec_member *member, const char *options,
                                unsigned char digest[32], clspec_buffer *switches)
{
    clspec_buffer joined = CLSPEC_EMPTY_BUFFER;
    const clspec_buffer *text = clspec_recipe_text(recipe, &joined);
    clspec_survey survey;
    member->survey(clspec_text_of(text), text->size, options, &survey);
    memcpy(digest, survey.digest, 32);
    if (switches &&
        (joined.failed || survey.switches.failed || strstr(clspec_text_of(&survey.switches), CLSPEC_SWITCH_OFF)))
        clspec_append_text(switches, CLSPEC_SWITCH_OFF);
    else if (switches && !recipe->header_count)
        clspec_append_text(switches, clspec_text_of(&survey.switches));
    member->discard(&survey.switches);
    free(joined.data);
    return survey.complete && !joined.failed;
}

/* Source that came with its copies may be from any member's output. */
static void clspec_survey_source(clspec_recipe *recipe)
{
    const clspec_member *member;
    CLSPEC_EACH_MEMBER(member) {
        if (!recipe->splicer || member == recipe->splicer)
            recipe->complete = clspec_survey_recipe(recipe, member, clspec_text_of(&recipe->options),
                                                    recipe->digest, &recipe->switches);
    }
}

/* Returns the recipe; or drops it and returns NULL if memory ran out while it was written. */
static clspec_recipe *clspec_seal_recipe(clspec_recipe *recipe)
{
    clspec_hash hash;
    cl_uint i;
    if (recipe->source.failed || recipe->options.failed || recipe->directory.failed || recipe->switches.failed ||
        recipe->headers.failed) {
        clspec_drop_recipe(recipe);
        return NULL;
    }
    clspec_hash_start(&hash);
    clspec_hash_field(&hash, &recipe->step, sizeof recipe->step);
    clspec_hash_field(&hash, recipe->digest, 32);
    clspec_hash_field(&hash, recipe->options.data, recipe->options.size);
    clspec_hash_field(&hash, recipe->headers.data, recipe->headers.size);
    for (i = 0; i < recipe->part_count; i++)
        clspec_hash_field(&hash, recipe->parts[i]->key, 32);
    clspec_hash_finish(&hash, recipe->key);
    return recipe;
}

/* Whether the options of the recipe, or of any part, pass the test. */
static int clspec_any_options(const clspec_recipe *recipe, int (*test)(const char *options))
{
    cl_uint i;
    for (i = 0; i < recipe->part_count; i++)
        if (clspec_any_options(recipe->parts[i], test))
            return 1;
    return test(recipe->options.data);
}

static int clspec_is_current(const clspec_recipe *recipe, const char *options)
{
    unsigned char digest[32];
    return clspec_survey_recipe(recipe, &clspec_self, options, digest, NULL) && !memcmp(digest, recipe->digest, 32);
}
