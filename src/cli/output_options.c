#include "cli/output_options.h"

#include <string.h>

#include "cli/target_options.h"

static bool parse_output(const struct flag *flag, const char *value, struct error *error)
{
    (void)error;
    struct output_set *outputs = flag->field;
    VEC_PUSH(&outputs->files, (struct output){.pattern = value});
    return true;
}

static bool parse_format(const struct flag *flag, const char *name, struct error *error)
{
    struct output_set *outputs = flag->field;
    outputs->format = export_format_named(name);
    if (outputs->format) return true;
    AUTO_FREE char *names = alloc_string(export_formats->name);
    for (const struct export_format *format = export_formats + 1; format->name; format++)
        free(EXCHANGE(names, alloc_printf("%s%s%s", names, format[1].name ? ", " : " or ", format->name)));
    return error_set(error, "there is no format '%s'; use %s", name, names);
}

static bool parse_rows(const struct flag *flag, const char *name, struct error *error)
{
    struct export_options *export = flag->field;
    static const char *const names[] = {[ROWS_FUNCTIONS] = "function", [ROWS_LINES] = "line", [ROWS_TREE] = "tree"};
    for (export->rows = 0; export->rows < ARRAY_LENGTH(names); export->rows++)
        if (strcmp(name, names[export->rows]) == 0) return true;
    return error_set(error, "--by takes function, line or tree, not '%s'", name);
}

void output_options_add(struct flag_set *set, struct output_set *outputs, const char *names)
{
    struct export_options *export = &outputs->export;
    const struct flag table[] = {
        {'o', "output", "FILE", "write here; may be repeated; - is stdout; %p %h %r %t: pid, host, rank, time",
         .parse = parse_output, outputs},
        {'f', "format", "FORMAT",
         "flamegraph (.svg), html, pyprof, text, speedscope (.json), raw (.txt), callgrind,\n"
         "pprof (.pb.gz), pstats, csv or chrometrace; default: by extension",
         .parse = parse_format, outputs},
        {0, "weight", "NAME", "which quantity to show, in a format that holds only one", .text = &outputs->weight},
        {'t', "threads", NULL, "show each thread, with its name, at the root of its stacks",
         .enables = &export->threads},
        {'F', "function", NULL, "label frames with the function's first line", .enables = &outputs->function},
        {0, "nolineno", NULL, "label frames without line numbers", .enables = &outputs->nolineno},
        {0, "full-filenames", NULL, OUTPUT_FULL_FILENAMES_HELP, .enables = &export->labels.full_filenames},
        {0, "by", "ROWS", "the rows of a table: function (the default), line or tree", .parse = parse_rows, export},
        {0, "callers", NULL, "invert the stacks: each function first, then its callers", .enables = &export->callers},
        {0, "limit", "N", "show at most this many rows in a table", .count = &export->limit, INT32_MAX},
        {0, "no-source", NULL, "leave the lines of source code out of the output", .enables = &outputs->without_source},
        {0, "arguments", NULL, TARGET_ARGUMENTS_HELP, .enables = &outputs->keeps_arguments},
    };
    FLAGS_ADD(set, table, names);
}
