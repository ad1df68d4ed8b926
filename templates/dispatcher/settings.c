/* The environment variables, read at the first OpenCL call. */

typedef enum { CLSPEC_WHEN_REFUSED, CLSPEC_ALWAYS, CLSPEC_NEVER } clspec_demand_mode;

static struct {
    int disabled;
    clspec_demand_mode on_demand;
    uint64_t cache_limit;
    clspec_buffer cache, record; /* absolute paths, or empty */
} clspec_settings;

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
    clspec_logging = clspec_is_on(text);
    if (strpbrk(text, "/\\."))
        clspec_set_path(&clspec_log_path, text);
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
