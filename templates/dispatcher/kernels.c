/* What the dispatcher knows about each of the application's kernels. */

typedef cl_int(CL_API_CALL *clspec_pointer_setter)(cl_kernel, cl_uint, const void *);

typedef enum { CLSPEC_VALUE, CLSPEC_NO_VALUE, CLSPEC_POINTER, CLSPEC_EXEC_INFO } clspec_setting_kind;

/* The last call that set an argument, or a piece of execution information. */
typedef struct {
    uint64_t stamp; /* the kernel's clock at that call; 0 if there was none */
    clspec_setting_kind kind;
    cl_uint index; /* or the name of the information */
    size_t size;
    union {
        uint64_t words[4];
        struct {
            const void *address;
            clspec_pointer_setter setter;
        } pointer;
    } near_value;
    void *far_value; /* holds a value too large for `near_value`, and is kept for the next */
    size_t far_capacity;
} clspec_argument;

/* A hidden kernel that launches are sent to. A thread claims it for one launch, and owns all but `next`,
   `tag` and `used` meanwhile. Threads that launch at the same moment get a route each, so none waits. */
typedef struct {
    clspec_atomic next, claimed;
    cl_kernel handle;
    uint64_t synced; /* the kernel's clock when its arguments were last brought over */
    size_t limit;    /* of the guarded copy for any size: the largest group that it is stated to take */
    /* Of a variant: */
    clspec_atomic tag, used;
    clspec_key key;
    cl_device_id device;
} clspec_route;

/* A copy that the program holds. */
typedef struct {
    clspec_key key;
    clspec_atomic routes, unusable;
} clspec_offer;

typedef struct {
    cl_kernel handle;
    clspec_program *program;
    clspec_atomic references;
    clspec_atomic alone; /* why every launch must go to the original; or 0 */

    /* As in the driver, these change only while no other thread uses the kernel. */
    uint64_t clock;
    clspec_argument *arguments; /* the declared ones, then execution information */
    cl_uint declared, total, unset;

    clspec_offer *offers; /* sorted by key */
    size_t offer_count;
    clspec_atomic variant_routes, ticks;
    clspec_atomic hopeless; /* the fewest items at which a variant was refused too; or 0 */
    clspec_atomic padded_size; /* the tag of the last size that was refused for not dividing, and padded */
    clspec_atomic last_shape, hinted, explained;
    uintptr_t generation;
    clspec_buffer name;
} clspec_kernel;

static clspec_map clspec_kernels;

CLSPEC_HOT clspec_kernel *clspec_find_kernel(cl_kernel handle)
{
    return (clspec_kernel *)clspec_look_up(&clspec_kernels, handle);
}

static void clspec_free_routes(clspec_atomic *list)
{
    clspec_route *route = (clspec_route *)clspec_load(list), *next;
    for (; route; route = next) {
        next = (clspec_route *)clspec_load(&route->next);
        clspec_next.ReleaseKernel(route->handle);
        free(route);
    }
}

/* Hidden kernels go with the application's, or they would block a rebuild. */
static void clspec_free_kernel(clspec_kernel *kernel)
{
    size_t i;
    for (i = 0; i < kernel->offer_count; i++)
        clspec_free_routes(&kernel->offers[i].routes);
    clspec_free_routes(&kernel->variant_routes);
    for (i = 0; i < kernel->total; i++)
        free(kernel->arguments[i].far_value);
    clspec_count(kernel->program, &kernel->program->kernels, -1);
    free(kernel->arguments);
    free(kernel->offers);
    free(kernel->name.data);
    free(kernel);
}

static void clspec_forget_kernel(cl_kernel handle)
{
    clspec_kernel *kernel = clspec_find_kernel(handle);
    if (!kernel)
        return;
    clspec_lock(&clspec_books);
    clspec_erase(&clspec_kernels, handle);
    clspec_unlock(&clspec_books);
    clspec_free_kernel(kernel);
}

static int clspec_compare_offers(const void *a, const void *b)
{
    clspec_key x = ((const clspec_offer *)a)->key, y = ((const clspec_offer *)b)->key;
    return (x > y) - (x < y);
}

static void clspec_gather_offers(clspec_kernel *kernel)
{
    const clspec_catalogue *catalogue = clspec_lock_catalogue(kernel->program);
    clspec_buffer start = CLSPEC_EMPTY_BUFFER;
    size_t first = 0, end = 0;
    if (catalogue && !kernel->program->built_elsewhere) {
        clspec_append_copy_name(&start, kernel->name.data, 0);
        first = end = start.failed ? catalogue->count : clspec_first_name(catalogue, start.data, start.size);
        while (end < catalogue->count && !strncmp(catalogue->sorted[end], start.data, start.size))
            end++;
    }
    if (first < end)
        kernel->offers = (clspec_offer *)calloc(end - first, sizeof(clspec_offer));
    for (; kernel->offers && first < end; first++) {
        clspec_key key = clspec_parse_suffix(catalogue->sorted[first] + start.size);
        if (key)
            kernel->offers[kernel->offer_count++].key = key;
    }
    clspec_unlock(&clspec_books);
    if (kernel->offers)
        qsort(kernel->offers, kernel->offer_count, sizeof(clspec_offer), clspec_compare_offers);
    free(start.data);
}

CLSPEC_HOT clspec_offer *clspec_find_offer(const clspec_kernel *kernel, clspec_key key)
{
    size_t low = 0, high = kernel->offer_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (kernel->offers[middle].key == key)
            return clspec_load(&kernel->offers[middle].unusable) ? NULL : &kernel->offers[middle];
        if (kernel->offers[middle].key < key)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

/* The kernel's copy with this key in a program, or for key 0 its namesake; NULL unless its parameters fit. */
static cl_kernel clspec_create_hidden(const clspec_kernel *kernel, cl_program program, clspec_key key)
{
    clspec_buffer name = CLSPEC_EMPTY_BUFFER;
    cl_kernel handle;
    cl_uint count;
    if (key)
        clspec_append_copy_name(&name, kernel->name.data, key);
    handle = name.failed ? NULL : clspec_next.CreateKernel(program, key ? name.data : kernel->name.data, NULL);
    free(name.data);
    if (!handle || (CLSPEC_ASK(count, GetKernelInfo, handle, CL_KERNEL_NUM_ARGS) &&
                    count == kernel->declared + (key & CLSPEC_GUARDED ? 1 : 0)))
        return handle;
    clspec_next.ReleaseKernel(handle);
    return NULL;
}

/* Enters a kernel that its program has already counted. Without a record, a kernel runs as it always did. */
static clspec_kernel *clspec_enter_kernel(clspec_program *program, cl_kernel handle)
{
    clspec_kernel *kernel = (clspec_kernel *)calloc(1, sizeof *kernel);
    int entered = 0;
    if (!kernel) {
        clspec_count(program, &program->kernels, -1);
        return NULL;
    }
    kernel->handle = handle;
    kernel->program = program;
    kernel->references = 1;
    kernel->generation = clspec_load(&program->generation);
    if (CLSPEC_FETCH(&kernel->name, GetKernelInfo, handle, CL_KERNEL_FUNCTION_NAME) &&
        CLSPEC_ASK(kernel->declared, GetKernelInfo, handle, CL_KERNEL_NUM_ARGS) &&
        (kernel->arguments = (clspec_argument *)calloc(kernel->declared + 1, sizeof(clspec_argument))) != NULL) {
        kernel->total = kernel->unset = kernel->declared;
        if (clspec_is_skipped(kernel->name.data))
            kernel->alone = (uintptr_t) "clspec.toml says to skip it";
        clspec_gather_offers(kernel);
        clspec_lock(&clspec_books);
        entered = clspec_insert(&clspec_kernels, handle, kernel);
        clspec_unlock(&clspec_books);
    }
    if (entered)
        return kernel;
    clspec_free_kernel(kernel);
    return NULL;
}
