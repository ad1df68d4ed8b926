/* Appends JSON to a buffer, and puts in the commas. `key` is NULL for an item of a list, or at the top. */

#pragma once

#include "base/buffer.h"

/* `bracket` is "{" or "[". The caller appends the one that closes it. */
CLSPEC_INTERNAL void clspec_json_open(clspec_buffer *json, const char *key, const char *bracket);

/* A value that is JSON already. */
CLSPEC_INTERNAL void clspec_json_literal(clspec_buffer *json, const char *key, const char *literal);

/* Bytes above 127 are kept as they are, UTF-8 or not. */
CLSPEC_INTERNAL void clspec_json_text(clspec_buffer *json, const char *key, const char *text);

CLSPEC_INTERNAL void clspec_json_hex(clspec_buffer *json, const char *key, const void *bytes, size_t count);
CLSPEC_INTERNAL void clspec_json_flag(clspec_buffer *json, const char *key, int flag);
CLSPEC_INTERNAL void clspec_json_number(clspec_buffer *json, const char *key, uint64_t number);
CLSPEC_INTERNAL void clspec_json_status(clspec_buffer *json, const char *key, int status);
CLSPEC_INTERNAL void clspec_json_triple(clspec_buffer *json, const char *key, const size_t triple[3]);
