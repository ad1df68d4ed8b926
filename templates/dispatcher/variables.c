/* Whether a program has variables at program scope. A second program would have its own, so such a program
   gets no variants. Drivers count constants among them, or (PoCL 3) count nothing, so three signs are read. */

/* Only such a variable is declared `global` without being a pointer or a parameter. */
static int clspec_declares_variable(const clspec_text *text)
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

static int clspec_source_has_variables(const clspec_recipe *recipe)
{
    clspec_buffer joined = CLSPEC_EMPTY_BUFFER, options = CLSPEC_EMPTY_BUFFER;
    const clspec_buffer *text = clspec_recipe_text(recipe, &joined);
    clspec_inputs all;
    int found = 0;
    size_t i;
    for (i = 0; i < recipe->part_count; i++)
        found |= clspec_source_has_variables(recipe->parts[i]);
    clspec_anchor_options(&options, recipe->directory.data, recipe->options.data);
    clspec_read_inputs(&all, clspec_text_of(text), text->size, options.data);
    for (i = 0; clspec_input_at(&all, i); i++)
        found |= clspec_declares_variable(&clspec_input_at(&all, i)->text);
    clspec_free_inputs(&all);
    free(joined.data);
    free(options.data);
    return found || joined.failed || options.failed;
}

/* A little-endian number in a binary; 0 past its end. */
static uint64_t clspec_number_at(const clspec_buffer *binary, uint64_t offset, unsigned size)
{
    uint64_t number = 0;
    while (offset < binary->size && size <= binary->size - offset && size--)
        number = number << 8 | (unsigned char)binary->data[offset + size];
    return number;
}

/* AMD's count is never 0. Its binary is an ELF file, whose variables are objects in writable sections. */
static int clspec_lacks_writable_objects(const clspec_buffer *binary)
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

static int clspec_find_variables(cl_program handle, const clspec_recipe *recipe, cl_device_id device)
{
    clspec_buffer answer = CLSPEC_EMPTY_BUFFER;
    size_t size = 0;
    /* OpenCL C 1.x has none, and only PoCL speaks a later version unasked. */
    int found =
        (clspec_any_options(recipe, clspec_is_modern) || clspec_is_pocl(device)) &&
        (clspec_source_has_variables(recipe) ||
         (CLSPEC_ASK(size, GetProgramBuildInfo, handle, device, CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE) && size));
    if (found && clspec_vendor_of(device) == CLSPEC_AMD && clspec_fetch_binary(handle, device, &answer))
        found = !clspec_lacks_writable_objects(&answer);
    free(answer.data);
    return found;
}

static int clspec_has_variables(cl_program handle, clspec_recipe *recipe, cl_device_id device)
{
    if (!clspec_load(&recipe->variables))
        clspec_store(&recipe->variables, 1 + clspec_find_variables(handle, recipe, device));
    return clspec_load(&recipe->variables) == 2;
}
