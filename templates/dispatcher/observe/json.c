#include "observe/json.h"

static void clspec_json_key(clspec_buffer *json, const char *key)
{
    if (json->size && !strchr("{[", json->data[json->size - 1]))
        clspec_append_text(json, ",");
    if (!key)
        return;
    clspec_append_text(json, "\"");
    clspec_append_text(json, key);
    clspec_append_text(json, "\":");
}

static void clspec_append_hex_byte(clspec_buffer *json, unsigned char byte)
{
    static const char digits[] = "0123456789abcdef";
    clspec_append(json, &digits[byte >> 4], 1);
    clspec_append(json, &digits[byte & 15], 1);
}

void clspec_json_literal(clspec_buffer *json, const char *key, const char *literal)
{
    clspec_json_key(json, key);
    clspec_append_text(json, literal);
}

void clspec_json_open(clspec_buffer *json, const char *key, const char *bracket)
{
    clspec_json_literal(json, key, bracket);
}

void clspec_json_text(clspec_buffer *json, const char *key, const char *text)
{
    clspec_json_literal(json, key, "\"");
    for (; *text; text++) {
        if ((unsigned char)*text < ' ') {
            clspec_append_text(json, "\\u00");
            clspec_append_hex_byte(json, (unsigned char)*text);
            continue;
        }
        if (*text == '"' || *text == '\\')
            clspec_append_text(json, "\\");
        clspec_append(json, text, 1);
    }
    clspec_append_text(json, "\"");
}

void clspec_json_hex(clspec_buffer *json, const char *key, const void *bytes, size_t count)
{
    size_t i;
    clspec_json_literal(json, key, "\"");
    for (i = 0; i < count; i++)
        clspec_append_hex_byte(json, ((const unsigned char *)bytes)[i]);
    clspec_append_text(json, "\"");
}

void clspec_json_flag(clspec_buffer *json, const char *key, int flag)
{
    clspec_json_literal(json, key, flag ? "true" : "false");
}

void clspec_json_number(clspec_buffer *json, const char *key, uint64_t number)
{
    clspec_json_key(json, key);
    clspec_append_number(json, number);
}

void clspec_json_status(clspec_buffer *json, const char *key, int status)
{
    clspec_json_literal(json, key, status < 0 ? "-" : "");
    clspec_append_number(json, (uint64_t)(status < 0 ? -(int64_t)status : status));
}

void clspec_json_triple(clspec_buffer *json, const char *key, const size_t triple[3])
{
    int i;
    clspec_json_open(json, key, "[");
    for (i = 0; i < 3; i++)
        clspec_json_number(json, NULL, triple[i]);
    clspec_append_text(json, "]");
}
