/* What the dispatcher tells the user. Only failures go to stderr; decisions and advice on speed go to the log. */

#pragma once

#include "base/buffer.h"
#include "base/common.h"

#ifdef __GNUC__
#define CLSPEC_FORMATS __attribute__((format(printf, 1, 2)))
#else
#define CLSPEC_FORMATS
#endif

/* Turns the log on, and takes over the path of its file, which is empty for stderr. */
CLSPEC_INTERNAL void clspec_open_log(clspec_buffer path);

CLSPEC_HOT int clspec_is_logging(void);

/* Notes a decision, when CLSPEC_LOG asks for them. */
CLSPEC_INTERNAL CLSPEC_FORMATS void clspec_log(const char *format, ...);

/* Tells the user on stderr, once for each text. */
CLSPEC_INTERNAL CLSPEC_FORMATS void clspec_say(const char *format, ...);
