#include "util/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

static PRINTF_FORMAT(2, 0) void print(const char *prefix, const char *format, va_list arguments)
{
    char line[4096];
    vsnprintf(line, sizeof line, format, arguments);
    AUTO_FREE char *text = text_from_bytes(line, strlen(line));
    fprintf(stderr, "%s%s\n", prefix, text);
}

void message_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print("pyprof: ", format, arguments);
    va_end(arguments);
}

void message_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print("pyprof: error: ", format, arguments);
    va_end(arguments);
}
