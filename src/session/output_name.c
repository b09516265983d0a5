#include "session/output_name.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "export/export.h"
#include "platform/self.h"
#include "resolve/origin.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

static bool expand(FILE *out, char placeholder, struct output_facts facts)
{
    char text[64] = "";
    struct tm local;
    switch (placeholder) {
    case '%': return fputc('%', out) >= 0;
    case 'p': return fprintf(out, "%d", facts.pid) >= 0;
    case 'r': return fprintf(out, "%d", MAX(origin_rank(getpid()), 0)) >= 0;
    case 'h': {
        AUTO_FREE char *host = self_host_name();
        return fputs(host, out) >= 0;
    }
    case 't': { /* RFC 3339, which has a colon in the zone */
        int length = (int)strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S%z", localtime_r(&facts.start, &local));
        return fprintf(out, "%.*s:%s", length - 2, text, text + length - 2) >= 0;
    }
    default: return false;
    }
}

/* A % before a whole word is no placeholder, as in 50%time.svg. */
static bool is_placeholder(const char *text)
{
    return text[0] == '%' && (text[1] == '%' || (text[1] && !isalpha((unsigned char)text[2])));
}

static char *expand_all(const char *pattern, struct output_facts facts)
{
    char *path = NULL;
    size_t size;
    FILE *out = alloc_check(open_memstream(&path, &size));
    for (; *pattern; pattern++) {
        if (is_placeholder(pattern) && expand(out, pattern[1], facts))
            pattern++;
        else
            fputc(*pattern, out);
    }
    fclose(out);
    return alloc_check(path);
}

static char *insert_number(const char *path, char separator, unsigned number)
{
    const struct export_format *format = export_format_for_path(path);
    const char *extension =
        format ? path + strlen(path) - strlen(format->extension) : strrchr(text_base_name(path), '.');
    if (!extension) extension = path + strlen(path);
    return alloc_printf("%.*s%c%u%s", (int)(extension - path), path, separator, number, extension);
}

char *output_name_expand(const char *pattern, struct output_facts facts)
{
    AUTO_FREE char *path = expand_all(pattern, facts);
    if (!facts.rotations || output_name_is_stream(path)) return TAKE(path);
    facts.start = facts.previous_start;
    AUTO_FREE char *previous = expand_all(pattern, facts);
    return strcmp(path, previous) != 0 ? TAKE(path) : insert_number(path, '.', facts.rotations + 1);
}

/* The pattern that expands to this very text. */
static char *escape(const char *text)
{
    char *pattern = alloc_zeroed(strlen(text) + 1, 2);
    for (char *end = pattern; *text; text++) {
        if (*text == '%') *end++ = '%';
        *end++ = *text;
    }
    return pattern;
}

char *output_name_default_stem(process_id pid, char *const *command)
{
    if (pid) return alloc_string("%p-%t");
    AUTO_FREE char *program = escape(text_base_name(command[0]));
    return alloc_printf("%s-%%t", program);
}

char *output_name_alternative(const char *path, unsigned taken)
{
    return taken ? insert_number(path, '-', taken + 1) : alloc_string(path);
}

char *output_name_temporary(const char *extension)
{
    const char *folder = getenv("TMPDIR");
    return alloc_printf("%s/pyprof-%d%s", folder && *folder ? folder : P_tmpdir, getpid(), extension);
}

file_handle output_name_inherited_file(const char *path)
{
    return strcmp(path, "-") == 0 ? STDOUT_FILENO : file_named_by(path);
}

bool output_name_is_stream(const char *path)
{
    struct file_info info;
    return output_name_inherited_file(path) >= 0 || (file_info_at(path, &info) && info.kind != FILE_KIND_REGULAR);
}
