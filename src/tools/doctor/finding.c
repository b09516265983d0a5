#include "tools/doctor/finding.h"

#include <stdarg.h>
#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

void finding_print(FILE *out, enum finding_kind kind, const char *format, ...)
{
    static const char *const margins[] = {[FINDING_HEADING] = "",
                                          [FINDING_OK] = "  ok    ",
                                          [FINDING_LIMIT] = "  note  ",
                                          [FINDING_FAILURE] = "  FAIL  ",
                                          [FINDING_DETAIL] = "          "};
    char line[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    AUTO_FREE char *text = text_from_bytes(line, strlen(line));
    fprintf(out, "%s%s\n", margins[kind], text);
}
