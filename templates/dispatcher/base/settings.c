#include "base/settings.h"

#include "base/buffer.h"
#include "base/messages.h"
#include "base/system.h"

static clspec_environment_settings clspec_current_settings;

CLSPEC_HOT const clspec_environment_settings *clspec_settings(void)
{
    return &clspec_current_settings;
}

const char *clspec_setting(const char *name, clspec_buffer *value)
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
    return *text && strcmp(text, "0") != 0 && strcmp(text, "off") != 0 && strcmp(text, "no") != 0 &&
           strcmp(text, "false") != 0;
}

int clspec_is_disabled(void)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    int disabled = clspec_is_on(clspec_setting("CLSPEC_DISABLE", &value));
    free(value.data);
    return disabled;
}

/* A setting in mebibytes, as bytes. */
static uint64_t clspec_megabytes(const char *name, unsigned long usual)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    const char *text = clspec_setting(name, &value);
    size_t digits = strspn(text, "0123456789");
    uint64_t count = usual;
    if (text[digits] || digits > 9)
        clspec_say("%s=%s is not a whole number of up to 9 digits; using %lu", name, text, usual);
    else if (digits)
        count = strtoul(text, NULL, 10);
    clspec_free_buffer(&value);
    return count << 20;
}

void clspec_read_settings(void)
{
    clspec_buffer value = CLSPEC_EMPTY_BUFFER;
    const char *text = clspec_setting("CLSPEC_LOG", &value);
    clspec_environment_settings *settings = &clspec_current_settings;
    clspec_buffer log = CLSPEC_EMPTY_BUFFER;
    if (strpbrk(text, "/\\."))
        clspec_set_path(&log, text);
    if (clspec_is_on(text))
        clspec_open_log(log);
    settings->logs_launches = !strcmp(text, "launches");
    settings->disabled = clspec_is_disabled();
    settings->raise_limits = clspec_is_on(clspec_setting("CLSPEC_RAISE_LIMITS", &value));
    clspec_set_path(&settings->record, clspec_setting("CLSPEC_RECORD", &value));
    clspec_set_path(&settings->report, clspec_setting("CLSPEC_RUN_REPORT", &value));
    clspec_set_path(&settings->capture, clspec_setting("CLSPEC_CAPTURE", &value));
    settings->capture_limit = clspec_megabytes("CLSPEC_CAPTURE_MB", 4096);
    text = clspec_setting("CLSPEC_CAPTURE_DATA", &value);
    settings->capture_data = !*text || clspec_is_on(text);

    text = clspec_setting("CLSPEC_ON_DEMAND", &value);
    if (!strcmp(text, "always"))
        settings->on_demand = CLSPEC_ALWAYS;
    else if (!strcmp(text, "never"))
        settings->on_demand = CLSPEC_NEVER;
    else if (*text && strcmp(text, "refused") != 0)
        clspec_say("CLSPEC_ON_DEMAND=%s is not refused, always or never; using refused", text);

    settings->cache_limit = clspec_megabytes("CLSPEC_CACHE_MB", 256);
    text = clspec_setting("CLSPEC_CACHE_DIR", &value);
    if (!*text && clspec_user_caches(&value)) {
        clspec_append_text(&value, "/clspec");
        text = value.failed ? "" : value.data;
    }
    if (strcmp(text, "off") != 0)
        clspec_set_path(&settings->cache, text);
    clspec_free_buffer(&value);
}
