/* For clspec.enable(), which stands where pyopencl trades a source for a cached binary. An origin is a program
   that holds that source and is never built. */

/* Gives the origin the recipe of a build with these options, and writes a key to everything that the binary
   would hold. Returns 0 if the program must be built from source each time. */
static int clspec_describe_origin(cl_program handle, const char *options, unsigned char key[32])
{
    clspec_request request = {CLSPEC_BUILD, handle, 0, NULL, options, 0, NULL, NULL, NULL, NULL};
    clspec_program *origin = clspec_find_counted_program(handle);
    clspec_recipe *recipe = origin && origin->source.size ? clspec_recipe_of(origin, &request, 1) : NULL;
    clspec_buffer spliced = CLSPEC_EMPTY_BUFFER;
    /* pyopencl appends a constant to what it caches. Only in AMD's binaries is that told from a variable. */
    int known = recipe && recipe->complete && (origin->vendor == CLSPEC_AMD || !clspec_is_modern(options)) &&
                CLSPEC_FETCH(&spliced, GetProgramInfo, handle, CL_PROGRAM_SOURCE);
    if (known) {
        clspec_hash hash;
        clspec_hash_start(&hash);
        clspec_hash_field(&hash, recipe->key, 32);
        clspec_hash_field(&hash, recipe->switches.data, recipe->switches.size);
        clspec_hash_field(&hash, spliced.data, spliced.size);
        clspec_hash_finish(&hash, key);
        clspec_note_making(origin, recipe, 0, NULL);
    }
    clspec_drop_recipe(recipe);
    free(spliced.data);
    return known;
}

/* The program was built, or loaded, under the origin's key. */
static void clspec_adopt_origin(cl_program handle, cl_program origin_handle)
{
    clspec_program *program = clspec_find_counted_program(handle), *origin = clspec_find_counted_program(origin_handle);
    clspec_recipe *recipe = program && origin ? clspec_recipe_for(origin, NULL) : NULL;
    if (recipe) {
        clspec_note_making(program, recipe, 0, NULL);
        clspec_settle_making(program, recipe, 1);
    }
    clspec_drop_recipe(recipe);
}
