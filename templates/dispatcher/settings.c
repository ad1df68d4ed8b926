/* The environment variables, read at the first OpenCL call, and the dispatcher's messages. */

#ifdef __GNUC__
#define CLSPEC_FORMATS __attribute__((format(printf, 1, 2)))
#else
#define CLSPEC_FORMATS
#endif

#define CLSPEC_MESSAGE_LIMIT 64

typedef enum { CLSPEC_WHEN_REFUSED, CLSPEC_ALWAYS, CLSPEC_NEVER } clspec_demand_mode;

static struct {
    int disabled, logging;
    clspec_demand_mode on_demand;
    uint64_t cache_limit;
    clspec_buffer cache, record, log; /* absolute paths, or empty */
} clspec_settings;

/* Guards the dispatcher's own lists and counts. Setting an argument and launching never take it. */
static clspec_mutex clspec_books = CLSPEC_UNLOCKED;

static void clspec_format_line(char *line, size_t size, const char *format, va_list values)
{
    size_t length = sizeof "clspec: " - 1;
    memcpy(line, "clspec: ", length);
    vsnprintf(line + length, size - length - 1, format, values);
    memcpy(line + strlen(line), "\n", 2);
}

/* Notes a decision, when CLSPEC_LOG asks for them. */
static CLSPEC_FORMATS void clspec_log(const char *format, ...)
{
    char line[2048];
    va_list values;
    if (!clspec_settings.logging)
        return;
    va_start(values, format);
    clspec_format_line(line, sizeof line, format, values);
    va_end(values);
    if (!clspec_settings.log.size || !clspec_append_to_file(clspec_settings.log.data, line))
        clspec_print(line);
}

/* Tells the user on stderr, once for each text. */
static CLSPEC_FORMATS void clspec_say(const char *format, ...)
{
    static unsigned char said[CLSPEC_MESSAGE_LIMIT][32];
    static int count;
    unsigned char digest[32];
    char line[2048];
    va_list values;
    int at, fresh;
    va_start(values, format);
    clspec_format_line(line, sizeof line, format, values);
    va_end(values);
    clspec_digest_of(line, strlen(line), digest);
    clspec_lock(&clspec_books);
    for (at = 0; at < count && memcmp(said[at], digest, 32); at++) {}
    fresh = at == count && count < CLSPEC_MESSAGE_LIMIT;
    if (fresh)
        memcpy(said[count++], digest, 32);
    clspec_unlock(&clspec_books);
    if (fresh)
        clspec_print(line);
    if (fresh && at == CLSPEC_MESSAGE_LIMIT - 1)
        clspec_print("clspec: further messages are left out\n");
    if (fresh && clspec_settings.log.size)
        clspec_append_to_file(clspec_settings.log.data, line);
}

/* Replaces `value` by the variable's text, which is empty if it is not set. */
static const char *clspec_setting(const char *name, clspec_buffer *value)
{
    clspec_free_buffer(value);
    return clspec_environment(name, value) ? value->data : "";
}

/* The application may change its directory later. */
static void clspec_set_path(clspec_buffer *setting, const char *path)
{
    if (!*path)
        return;
    if (!clspec_is_absolute(path)) {
        clspec_current_directory(setting);
        clspec_append_text(setting, "/");
    }
    clspec_append_text(setting, path);
    if (setting->failed)
        clspec_free_buffer(setting);
}

static int clspec_is_on(const char *text)
{
    return *text && strcmp(text, "0") && strcmp(text, "off") && strcmp(text, "no") && strcmp(text, "false");
}

static int clspec_is_disabled(void)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    int disabled = clspec_is_on(clspec_setting("CLSPEC_DISABLE", &value));
    free(value.data);
    return disabled;
}

static void clspec_read_settings(void)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    const char *text = clspec_setting("CLSPEC_LOG", &value);
    size_t digits;
    clspec_settings.logging = clspec_is_on(text);
    if (strpbrk(text, "/\\."))
        clspec_set_path(&clspec_settings.log, text);
    clspec_settings.disabled = clspec_is_disabled();
    clspec_set_path(&clspec_settings.record, clspec_setting("CLSPEC_RECORD", &value));

    text = clspec_setting("CLSPEC_ON_DEMAND", &value);
    if (!strcmp(text, "always"))
        clspec_settings.on_demand = CLSPEC_ALWAYS;
    else if (!strcmp(text, "never"))
        clspec_settings.on_demand = CLSPEC_NEVER;
    else if (*text && strcmp(text, "refused"))
        clspec_say("CLSPEC_ON_DEMAND=%s is not refused, always or never; using refused", text);

    text = clspec_setting("CLSPEC_CACHE_MB", &value);
    digits = strspn(text, "0123456789");
    clspec_settings.cache_limit = (uint64_t)256 << 20;
    if (text[digits] || digits > 9)
        clspec_say("CLSPEC_CACHE_MB=%s is not a whole number of up to 9 digits; using 256", text);
    else if (digits)
        clspec_settings.cache_limit = (uint64_t)strtoul(text, NULL, 10) << 20;

    text = clspec_setting("CLSPEC_CACHE_DIR", &value);
    if (!*text && clspec_user_caches(&value)) {
        clspec_append_text(&value, "/clspec");
        text = value.failed ? "" : value.data;
    }
    if (strcmp(text, "off"))
        clspec_set_path(&clspec_settings.cache, text);
    clspec_free_buffer(&value);
}

/* Leaves `clspec run` the proof that the dispatcher is in the way of the program's calls. */
static void clspec_leave_mark(void)
{
    clspec_buffer path = CLSPEC_EMPTY_BUFFER;
    clspec_file file;
    if (clspec_environment("CLSPEC_RUN_MARK", &path) && (file = clspec_open_new(path.data)) != CLSPEC_NO_FILE)
        clspec_close(file);
    clspec_free_buffer(&path);
}
