/* What the dispatcher tells the user. */

#ifdef __GNUC__
#define CLSPEC_FORMATS __attribute__((format(printf, 1, 2)))
#else
#define CLSPEC_FORMATS
#endif

#define CLSPEC_MESSAGE_LIMIT 64

/* From CLSPEC_LOG. */
static int clspec_logging;
static clspec_buffer clspec_log_path; /* empty for stderr */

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
    if (!clspec_logging)
        return;
    va_start(values, format);
    clspec_format_line(line, sizeof line, format, values);
    va_end(values);
    if (!clspec_log_path.size || !clspec_append_to_file(clspec_log_path.data, line))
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
    if (fresh && clspec_log_path.size)
        clspec_append_to_file(clspec_log_path.data, line);
}
