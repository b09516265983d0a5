#include "cli/output_options.h"

#include <limits.h>
#include <string.h>

const struct flag output_flags[] = {
    {'o', "output", "FILE", "write here; may be repeated; - is stdout; %p %h %r %t: pid, host, rank, time"},
    {'f', "format", "FORMAT",
     "flamegraph (.svg), html, pyprof, text, speedscope (.json), raw (.txt), callgrind,\n"
     "pprof (.pb.gz), pstats, csv or chrometrace; default: by extension"},
    {OUTPUT_KEY_WEIGHT, "weight", "NAME", "what to show, in a format that holds one weight"},
    {'t', "threads", NULL, "show each thread, with its name, at the root of its stacks"},
    {'F', "function", NULL, "label with each function's first line"},
    {OUTPUT_KEY_NOLINENO, "nolineno", NULL, "label without lines"},
    {OUTPUT_KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
    {OUTPUT_KEY_BY, "by", "ROWS", "a table has a row for each function (the default) or line, or is a tree"},
    {OUTPUT_KEY_CALLERS, "callers", NULL, "turn the stacks around: each function first, then its callers"},
    {OUTPUT_KEY_LIMIT, "limit", "N", "the most rows in a table"},
    {OUTPUT_KEY_NO_SOURCE, "no-source", NULL, "leave the lines of source code out of the output"},
    FLAG_ARGUMENTS(OUTPUT_KEY_ARGUMENTS),
    {0},
};

static bool choose_format(struct output_set *outputs, const char *name, struct error *error)
{
    outputs->format = export_format_named(name);
    if (outputs->format) return true;
    AUTO_FREE char *names = alloc_string(export_formats->name);
    for (const struct export_format *format = export_formats + 1; format->name; format++)
        free(EXCHANGE(names, alloc_printf("%s%s%s", names, format[1].name ? ", " : " or ", format->name)));
    return error_set(error, "there is no format '%s'; use %s", name, names);
}

static bool choose_rows(struct export_options *export, const char *name, struct error *error)
{
    static const char *const names[] = {[ROWS_FUNCTIONS] = "function", [ROWS_LINES] = "line", [ROWS_TREE] = "tree"};
    for (export->rows = 0; export->rows < ARRAY_LENGTH(names); export->rows++)
        if (strcmp(name, names[export->rows]) == 0) return true;
    return error_set(error, "--by takes function, line or tree, not '%s'", name);
}

static bool choose_limit(struct export_options *export, const char *value, struct error *error)
{
    long limit;
    if (!flags_integer("--limit", value, 1, INT_MAX, &limit, error)) return false;
    export->limit = (size_t)limit;
    return true;
}

bool output_options_apply(struct output_set *outputs, int key, const char *value, struct error *error)
{
    switch (key) {
    case 'f': return choose_format(outputs, value, error);
    case OUTPUT_KEY_BY: return choose_rows(&outputs->export, value, error);
    case OUTPUT_KEY_LIMIT: return choose_limit(&outputs->export, value, error);
    case 'o': VEC_PUSH(&outputs->files, (struct output){.pattern = value}); break;
    case OUTPUT_KEY_WEIGHT: outputs->weight = value; break;
    case 't': outputs->export.threads = true; break;
    case 'F': outputs->function = true; break;
    case OUTPUT_KEY_NOLINENO: outputs->nolineno = true; break;
    case OUTPUT_KEY_FULL_FILENAMES: outputs->export.labels.full_filenames = true; break;
    case OUTPUT_KEY_CALLERS: outputs->export.callers = true; break;
    case OUTPUT_KEY_NO_SOURCE: outputs->without_source = true; break;
    case OUTPUT_KEY_ARGUMENTS: outputs->keeps_arguments = true; break;
    default: break;
    }
    return true;
}
