#include "util/json.h"

#include <string.h>

#include "util/alloc.h"

enum {
    FLUSH_SIZE = 1 << 16
};

static void put_char(struct json *json, char character)
{
    VEC_PUSH(&json->buffer, (uint8_t)character);
}

static void put_text(struct json *json, const char *text)
{
    bytes_put(&json->buffer, text, strlen(text));
}

static void put_quoted(struct json *json, const char *text)
{
    put_char(json, '"');
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || (json->in_markup && strchr("<>&", *text))) {
            char escape[sizeof "\\u0000"];
            snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)*text);
            put_text(json, escape);
            continue;
        }
        if (*text == '"' || *text == '\\') put_char(json, '\\');
        put_char(json, *text);
    }
    put_char(json, '"');
}

/* This is several times as fast as printf. */
static void put_number(struct json *json, uint64_t value, int decimals)
{
    char text[sizeof "18446744073709551615."], *end = text + sizeof text, *start = end;
    for (int digits = 0; value || digits <= decimals; digits++, value /= 10) {
        if (digits && digits == decimals) *--start = '.';
        *--start = (char)('0' + value % 10);
    }
    bytes_put(&json->buffer, start, (size_t)(end - start));
}

static void start_line(struct json *json)
{
    put_char(json, '\n');
    for (unsigned level = 0; level < json->depth; level++) put_char(json, '\t');
}

static void flush(struct json *json)
{
    fwrite(json->buffer.items, 1, EXCHANGE(json->buffer.count, 0), json->out);
}

static void begin_value(struct json *json, const char *key)
{
    if (json->out && json->buffer.count >= FLUSH_SIZE) flush(json);
    bool indented = json->layout == JSON_INDENTED;
    if (EXCHANGE(json->needs_comma, true)) {
        put_char(json, ',');
        if (json->layout == JSON_LINES && json->depth == 1) put_char(json, '\n');
        if (indented && !key) put_char(json, ' ');
    }
    if (!key) return;
    if (indented) start_line(json);
    put_quoted(json, key);
    put_text(json, indented ? ":\t" : ":");
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    put_char(json, bracket);
    json->depth++;
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    json->depth--;
    if (json->layout == JSON_INDENTED && bracket == '}') start_line(json);
    put_char(json, bracket);
    json->needs_comma = true;
    if (json->depth || !json->out) return;
    put_char(json, '\n');
    flush(json);
    json_deinit(json);
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        put_quoted(json, text);
    else
        put_text(json, "null");
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0) put_char(json, '-');
    put_number(json, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    json_decimal(json, key, value, 0);
}

void json_decimal(struct json *json, const char *key, uint64_t value, int decimals)
{
    begin_value(json, key);
    put_number(json, value, decimals);
}

void json_boolean(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    put_text(json, value ? "true" : "false");
}

void json_null(struct json *json, const char *key)
{
    json_string(json, key, NULL);
}

const char *json_take(struct json *json)
{
    put_char(json, '\0');
    json->buffer.count = 0;
    json->needs_comma = false;
    return (const char *)json->buffer.items;
}

void json_paste(struct json *json, const char *text)
{
    begin_value(json, NULL);
    put_text(json, text);
}

void json_deinit(struct json *json)
{
    VEC_FREE(&json->buffer);
    json->needs_comma = false;
}
