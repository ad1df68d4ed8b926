/* The dispatcher as its process sees it. Every way in, whether an entry point, a layer's table or a patched
   import, leads to one of the leader's gates. */

typedef struct {
    const char *version; /* Only dispatchers of one version join. */
    void (*enrol)(clspec_member *member);
    void (*rest_on)(const uintptr_t *table, size_t length);
    size_t (*sizes)(const char *kernel, size_t (*sizes)[3], size_t capacity);
    int (*prepare)(cl_kernel kernel, cl_device_id device, unsigned work_dim, const size_t *local);
    int (*describe)(cl_program origin, const char *options, unsigned char key[32]);
    void (*adopt)(cl_program program, cl_program origin);
    CLSPEC_SERVED(CLSPEC_FIELD)
} clspec_dispatcher;

static clspec_mutex clspec_start_lock = CLSPEC_UNLOCKED;
static clspec_atomic clspec_started;

/* Fills `clspec_next` if the OpenCL library is loaded, or with `load`, can be. */
static void clspec_bind(int load);

/* Leaves `clspec run` the proof that the dispatcher is in the way of the program's calls. */
static void clspec_leave_mark(void)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    clspec_file file;
    if (clspec_environment("CLSPEC_RUN_MARK", &path) && (file = clspec_open_new(path.data)) != CLSPEC_NO_FILE)
        clspec_close(file);
    clspec_free_buffer(&path);
}

/* The environment is read this late because the application may set it itself. */
CLSPEC_COLD void clspec_start(void)
{
    clspec_lock(&clspec_start_lock);
    if (!clspec_load(&clspec_started)) {
        clspec_read_settings();
        if (!clspec_next.SetKernelArg)
            clspec_bind(1);
        if (!clspec_next.SetKernelArg)
            clspec_say("the OpenCL library was not found");
        if (clspec_settings.record.size && !clspec_settings.disabled)
            clspec_start_recording();
        clspec_leave_mark();
        clspec_log("version " CLSPEC_VERSION " is %s", clspec_settings.disabled ? "disabled" : "serving this process");
        clspec_store(&clspec_started, 1);
    }
    clspec_unlock(&clspec_start_lock);
}

#define CLSPEC_DEFINE_GATE(result, name, slot, parameters, arguments, lacking)                             \
    static CLSPEC_FAST result CL_API_CALL clspec_gate_##name parameters                                    \
    {                                                                                                      \
        if (!clspec_load(&clspec_started))                                                                 \
            clspec_start();                                                                                \
        if (!clspec_next.name)                                                                             \
            return lacking;                                                                                \
        return clspec_settings.disabled ? clspec_next.name arguments : clspec_on_##name arguments;         \
    }

CLSPEC_SERVED(CLSPEC_DEFINE_GATE)

#define CLSPEC_MATCH_GATE(result, name, slot, parameters, arguments, lacking)                              \
    if (!strcmp(wanted, "cl" #name) && clspec_next.name)                                                   \
        return (uintptr_t)clspec_gate_##name;

static uintptr_t clspec_gate_named(const char *wanted)
{
    CLSPEC_SERVED(CLSPEC_MATCH_GATE)
    return 0;
}

#define CLSPEC_TAKE_SLOT(result, name, slot, parameters, arguments, lacking)                               \
    clspec_next.name = slot < length ? (clspec_##name##_call)table[slot] : NULL;

/* A loader has made the dispatcher a layer. From now on calls go to the layer below: through the loader they
   would come back here. Any loader can serve any handle, so the first one stays. */
static void clspec_rest_on(const uintptr_t *table, size_t length)
{
    clspec_lock(&clspec_start_lock);
    if (!clspec_swap(&clspec_is_layer, 1)) {
        CLSPEC_CALLED(CLSPEC_TAKE_SLOT)
    }
    clspec_unlock(&clspec_start_lock);
    clspec_start();
}

#define CLSPEC_NAME_GATE(result, name, slot, parameters, arguments, lacking) clspec_gate_##name,

static const clspec_dispatcher clspec_own = {
    CLSPEC_VERSION,      clspec_enrol,           clspec_rest_on,      clspec_list_sizes,
    clspec_prepare_size, clspec_describe_origin, clspec_adopt_origin, CLSPEC_SERVED(CLSPEC_NAME_GATE)};
