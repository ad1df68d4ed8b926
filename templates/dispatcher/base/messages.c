#include "base/messages.h"

#include "base/buffer.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/system.h"

#define CLSPEC_MESSAGE_LIMIT 64

static clspec_mutex clspec_messages_lock = CLSPEC_UNLOCKED;
static int clspec_logging;
static clspec_buffer clspec_log_path; /* empty for stderr */

void clspec_open_log(clspec_buffer path)
{
    free(clspec_log_path.data);
    clspec_log_path = path;
    clspec_logging = 1;
}

CLSPEC_HOT int clspec_is_logging(void)
{
    return clspec_logging;
}

static void clspec_format_line(char *line, size_t size, const char *format, va_list values)
{
    size_t length = sizeof "clspec: " - 1;
    memcpy(line, "clspec: ", length);
    vsnprintf(line + length, size - length - 1, format, values);
    memcpy(line + strlen(line), "\n", 2);
}

void clspec_log(const char *format, ...)
{
    char line[2048];
    va_list values;
    if (!clspec_logging)
        return;
    va_start(values, format);
    clspec_format_line(line, sizeof line, format, values);
    va_end(values);
    if (!clspec_log_path.size || !clspec_append_to_file(clspec_log_path.data, line))
        clspec_print(line);
}

void clspec_say(const char *format, ...)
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
    clspec_lock(&clspec_messages_lock);
    for (at = 0; at < count && memcmp(said[at], digest, 32) != 0; at++) {
    }
    fresh = at == count && count < CLSPEC_MESSAGE_LIMIT;
    if (fresh)
        memcpy(said[count++], digest, 32);
    clspec_unlock(&clspec_messages_lock);
    if (fresh)
        clspec_print(line);
    if (fresh && at == CLSPEC_MESSAGE_LIMIT - 1)
        clspec_print("clspec: further messages are left out\n");
    if (fresh && clspec_log_path.size)
        clspec_append_to_file(clspec_log_path.data, line);
}
