/*
 * Writing JSON as a stream, in bounded memory. Set the first fields as needed, and leave the rest zero. Closing the
 * outermost object or array ends the line, writes what is still buffered and frees the buffer. Write errors set the
 * stream's error flag.
 */
#pragma once

#include <stdio.h>

#include "util/bytes.h"

struct json {
    FILE *out; /* NULL keeps all the text in `buffer`, until json_deinit() */
    enum json_layout {
        JSON_COMPACT,
        JSON_LINES,    /* a line for each item of the outermost object or array */
        JSON_INDENTED, /* a line for each member of every object, for people to read */
    } layout;
    bool in_markup; /* also escapes <, > and &, so that the text can stand in an XML or HTML element, even a script */

    byte_buffer buffer;
    unsigned depth;
    bool needs_comma;
};

/* In an object each value has a `key`; elsewhere `key` is NULL. `bracket` is one of `{}[]`. */
void json_open(struct json *json, const char *key, char bracket);
void json_close(struct json *json, char bracket);

/* `text` must be valid UTF-8. NULL writes null. */
void json_string(struct json *json, const char *key, const char *text);
void json_integer(struct json *json, const char *key, int64_t value);
void json_unsigned(struct json *json, const char *key, uint64_t value);
/* Writes `value` divided by 10 to the power of `decimals`, exactly. `decimals` is at most 19. */
void json_decimal(struct json *json, const char *key, uint64_t value, int decimals);
void json_boolean(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);

/*
 * Items or members that repeat many times can be rendered once, by a writer without `out`. json_take() returns that
 * writer's text, which lasts until its next write, and empties it. json_paste() adds such text to another writer.
 */
const char *json_take(struct json *json);
void json_paste(struct json *json, const char *text);
void json_deinit(struct json *json);
