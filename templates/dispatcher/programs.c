/* What the dispatcher knows about each of the application's programs. */

/* The recipe that the program was last made by, for one device or (NULL) for all. */
typedef struct clspec_making {
    struct clspec_making *next;
    cl_device_id device;
    clspec_recipe *recipe;
} clspec_making;

/* A program built on demand. `handle` is NULL if that failed, and `failure` says why. */
typedef struct clspec_variant {
    struct clspec_variant *next;
    unsigned char contents[32];
    cl_device_id device;
    cl_program handle;
    const char *failure;
} clspec_variant;

/* The kernel names of a built program. All is empty if it holds no copies. */
typedef struct {
    clspec_buffer names;   /* each NUL-terminated */
    clspec_buffer visible; /* as the application should get them */
    const char **sorted;
    size_t count, visible_count;
} clspec_catalogue;

typedef struct {
    /* Fixed before the record is entered. */
    cl_program handle;
    cl_context context;
    clspec_buffer devices; /* of the context */
    cl_uint vendor;        /* of the first of them */
    clspec_buffer source;  /* the application's own; empty for a binary or a link */
    const clspec_member *splicer;
    int icd_version; /* 10 * major + minor; 0 if the driver is not an ICD */
    int watched;     /* the dispatcher's own calls pass its watch on the driver */
    int unseen;      /* calls can reach the driver without the dispatcher seeing them */
    int counted;     /* it was created in sight, so `references` counts the application's */

    /* Guarded by `clspec_books`. The record is in the map while it has references or kernels. */
    size_t references, kernels, builders;
    int built_elsewhere;
    clspec_making *makings; /* newest first */
    clspec_catalogue *catalogue;
    clspec_atomic generation; /* moves if the program is rebuilt under living kernels */

    /* Guarded by `lock`. */
    clspec_mutex lock;
    clspec_variant *variants; /* last used first */
    size_t variants_made, variants_broken;
} clspec_program;

static clspec_map clspec_programs;

static clspec_program *clspec_find_program(cl_program handle)
{
    return (clspec_program *)clspec_look_up(&clspec_programs, handle);
}

/* The record that the caller's reference to the program keeps alive, or NULL. Others last only as long as
   their kernels do. */
static clspec_program *clspec_find_counted_program(cl_program handle)
{
    clspec_program *program;
    clspec_lock(&clspec_books);
    program = clspec_find_program(handle);
    if (program && !program->counted)
        program = NULL;
    clspec_unlock(&clspec_books);
    return program;
}

static size_t clspec_device_count(const clspec_program *program)
{
    return CLSPEC_COUNT(program->devices, cl_device_id);
}

static cl_device_id clspec_device_at(const clspec_program *program, size_t index)
{
    return CLSPEC_ITEMS(program->devices, cl_device_id)[index];
}

/* The device whose build of the program a queue runs: a sub-device outside the context uses its parent's. */
static cl_device_id clspec_device_of(const clspec_program *program, cl_command_queue queue)
{
    cl_device_id own, device, parent;
    size_t i;
    if (!CLSPEC_ASK(own, GetCommandQueueInfo, queue, CL_QUEUE_DEVICE))
        return NULL;
    for (device = own; device;
         device = CLSPEC_ASK(parent, GetDeviceInfo, device, CL_DEVICE_PARENT_DEVICE) ? parent : NULL)
        for (i = 0; i < clspec_device_count(program); i++)
            if (clspec_device_at(program, i) == device)
                return device;
    return own;
}

static void clspec_free_catalogue(clspec_catalogue *catalogue)
{
    if (!catalogue)
        return;
    free(catalogue->names.data);
    free(catalogue->visible.data);
    free((void *)catalogue->sorted);
    free(catalogue);
}

/* These two need `clspec_books`, or a record that no other thread has. */

static void clspec_forget_catalogue(clspec_program *program)
{
    clspec_free_catalogue(program->catalogue);
    program->catalogue = NULL;
}

static void clspec_unlink_making(clspec_making **link)
{
    clspec_making *making = *link;
    *link = making->next;
    clspec_drop_recipe(making->recipe);
    free(making);
}

/* Notes that the recipe now makes the program for these devices, or for all. Older makings are kept until
   `clspec_settle_making`, since the driver may still reject the call. */
static void clspec_note_making(clspec_program *program, clspec_recipe *recipe, cl_uint count,
                               const cl_device_id *devices)
{
    cl_uint i;
    clspec_lock(&clspec_books);
    clspec_forget_catalogue(program);
    for (i = 0; i < (devices ? count : 1); i++) {
        clspec_making *making = (clspec_making *)calloc(1, sizeof *making);
        if (!making) {
            while (program->makings)
                clspec_unlink_making(&program->makings);
            break;
        }
        making->next = program->makings;
        making->device = devices ? devices[i] : NULL;
        making->recipe = clspec_hold_recipe(recipe);
        program->makings = making;
    }
    clspec_unlock(&clspec_books);
}

static int clspec_is_superseded(const clspec_program *program, const clspec_making *making)
{
    const clspec_making *newer = program->makings;
    while (newer != making && newer->device && newer->device != making->device)
        newer = newer->next;
    return newer != making;
}

static void clspec_settle_making(clspec_program *program, const clspec_recipe *recipe, int accepted)
{
    clspec_making **link = &program->makings;
    clspec_lock(&clspec_books);
    clspec_forget_catalogue(program);
    program->built_elsewhere &= !accepted;
    while (*link)
        if (accepted ? clspec_is_superseded(program, *link) : (*link)->recipe == recipe)
            clspec_unlink_making(link);
        else
            link = &(*link)->next;
    clspec_unlock(&clspec_books);
}

/* The recipe for this device, for the caller to drop; or NULL. With no device, the one for all of them. */
static clspec_recipe *clspec_recipe_for(clspec_program *program, cl_device_id device)
{
    const clspec_making *making;
    clspec_recipe *recipe;
    if (clspec_device_count(program) == 1)
        device = clspec_device_at(program, 0);
    clspec_lock(&clspec_books);
    for (making = program->makings; making && device && making->device && making->device != device;)
        making = making->next;
    recipe = making && (device || !making->device) ? clspec_hold_recipe(making->recipe) : NULL;
    clspec_unlock(&clspec_books);
    return recipe;
}

static void clspec_unlink_variant(clspec_variant **link)
{
    clspec_variant *variant = *link;
    *link = variant->next;
    if (variant->handle)
        clspec_next.ReleaseProgram(variant->handle);
    free(variant);
}

static void clspec_free_program(clspec_program *program)
{
    while (program->variants)
        clspec_unlink_variant(&program->variants);
    while (program->makings)
        clspec_unlink_making(&program->makings);
    clspec_forget_catalogue(program);
    clspec_close_mutex(&program->lock);
    free(program->devices.data);
    free(program->source.data);
    free(program);
}

/* Adds 1 or -1 to one of the record's counts. It leaves the map before the driver can reuse its address. */
static void clspec_count(clspec_program *program, size_t *count, int change)
{
    int unused;
    clspec_lock(&clspec_books);
    if (change > 0 || *count)
        *count += (size_t)change;
    unused = !program->references && !program->kernels;
    if (unused && clspec_find_program(program->handle) == program)
        clspec_erase(&clspec_programs, program->handle);
    unused = unused && !program->builders;
    clspec_unlock(&clspec_books);
    if (unused)
        clspec_free_program(program);
}
