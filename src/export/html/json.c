#include "export/html/json.h"

#include <inttypes.h>

#include "export/formats.h"
#include "util/alloc.h"

static void begin_value(struct json *json, const char *key)
{
    if (EXCHANGE(json->needs_comma, true)) fputc(',', json->out);
    if (!key) return;
    export_json_string(json->out, key);
    fputc(':', json->out);
}

void json_open(struct json *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->out);
    json->needs_comma = false;
}

void json_close(struct json *json, char bracket)
{
    fputc(bracket, json->out);
    json->needs_comma = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
    begin_value(json, key);
    export_json_string(json->out, text);
}

void json_integer(struct json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRId64, value);
}

void json_unsigned(struct json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, value);
}

void json_boolean(struct json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
