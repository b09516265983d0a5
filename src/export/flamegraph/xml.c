#include "export/flamegraph/xml.h"

#include <string.h>

void xml_write_text(FILE *out, const char *text)
{
    xml_write_part(out, text, strlen(text));
}

void xml_write_part(FILE *out, const char *text, size_t size)
{
    for (size_t at = 0; at < size; at++) {
        switch (text[at]) {
        case '&': fputs("&amp;", out); break;
        case '<': fputs("&lt;", out); break;
        case '>': fputs("&gt;", out); break;
        default: fputc(text[at], out);
        }
    }
}
