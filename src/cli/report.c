/* The options of `report`, `merge` and `diff`, the commands that read stored profiles. */
#include "tools/report/report.h"

#include <math.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/output_options.h"
#include "export/diff/diff.h"
#include "util/message.h"

#define ALL_WEIGHTS (WEIGHT_BIT(WEIGHT_COUNT) - 1)

static bool parse_pattern(const struct flag *flag, const char *value, struct error *error)
{
    (void)error;
    VEC_PUSH((pattern_list *)flag->field, value);
    return true;
}

static bool parse_moment(const struct flag *flag, const char *value, struct error *error)
{
    struct filter *filter = flag->field;
    bool is_from = strcmp(flag->name, "from") == 0;
    int64_t moment = 0;
    if (!(is_from ? flags_moment : flags_duration)(flag, value, &moment, error)) return false;
    *(is_from ? &filter->from : &filter->to) = (uint64_t)moment;
    return !filter->to || filter->from < filter->to || error_set(error, "--from must lie before --to");
}

/* Adds the options of the filter, parses, and takes the operands as the files to read. */
static bool parse_inputs(struct flag_set *set, int argc, char **argv, struct filter *filter, struct input_set *inputs)
{
    const struct flag table[] = {
        {0, "thread", "PATTERN", "only the threads with this name or id; wildcards and repeats are allowed",
         .parse = parse_pattern, &filter->threads},
        {0, "process", "PATTERN", "only the processes with this id or command line", .parse = parse_pattern,
         &filter->processes},
        {0, "rank", "PATTERN", "only these ranks of an MPI job", .parse = parse_pattern, &filter->ranks},
        {0, "from", "SECONDS", "only from this long after the start", .parse = parse_moment, filter},
        {0, "to", "SECONDS", "only until this long after the start", .parse = parse_moment, filter},
        {0, "only", "PATTERN", "only the stacks that hold this function, or a function in this file",
         .parse = parse_pattern, &filter->only},
        {0, "exclude", "PATTERN", "leave out the stacks that hold this function, or a function in this file",
         .parse = parse_pattern, &filter->excluded},
        {0, "no-native", NULL, "hide native frames: their weight goes to their Python callers",
         .enables = &filter->hides_native},
    };
    FLAGS_ADD(set, table, NULL);
    set->operand_kind = OPERANDS_FILES;
    set->weights = ALL_WEIGHTS & ~CALL_TIME_WEIGHTS;
    if (!command_parse(set, argc, argv)) return false;
    *inputs = (struct input_set){.paths = (const char *const *)set->operands, .filter = filter};
    while (inputs->paths[inputs->count]) inputs->count++;
    return true;
}

static bool complete_report(size_t input_count, struct output_set *outputs, bool merges, struct error *error)
{
    if (!input_count) return error_set(error, "say which file to read");
    if (merges && !outputs->files.count) return error_set(error, "say where the result goes: -o all.pyprof");
    return output_set_apply_defaults(outputs, NULL, merges ? "pyprof" : "text", ALL_WEIGHTS, error);
}

static int report_or_merge(struct flag_set *set, bool merges, int argc, char **argv)
{
    CLEANUP(filter_deinit) struct filter filter = {0};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    const struct flag table[] = {
        {'s', "subprocesses", NULL, "show each process, with its ancestors, at the root of its stacks",
         .enables = &outputs.export.processes},
    };
    output_options_add(set, &outputs, NULL);
    FLAGS_ADD(set, table, NULL);
    struct input_set inputs;
    if (!parse_inputs(set, argc, argv, &filter, &inputs) ||
        !complete_report(inputs.count, &outputs, merges, &set->error))
        return command_not_run(set);
    int status = report_run(inputs, &outputs, merges, &set->error);
    if (*set->error.message) message_error("%s", set->error.message);
    return status;
}

int command_report(int argc, char **argv)
{
    struct flag_set set = {
        "report",
        .usage = "Usage: pyprof report [OPTION]... FILE...\n\n"
                 "Reads recordings (.pyprof), collapsed stacks, speedscope, pprof or cProfile files, gzipped or not,\n"
                 "and prints a table or writes any format.\n"};
    return report_or_merge(&set, false, argc, argv);
}

int command_merge(int argc, char **argv)
{
    struct flag_set set = {
        "merge", .usage =
                     "Usage: pyprof merge [OPTION]... FILE... -o OUT\n\n"
                     "Joins profiles into one recording: the ranks of an MPI job, rotated files, or several runs.\n"};
    return report_or_merge(&set, true, argc, argv);
}

static bool parse_percentage(const struct flag *flag, const char *value, struct error *error)
{
    char *end;
    double limit = *(double *)flag->field = strtod(value, &end);
    return (end != value && (!*end || strcmp(end, "%") == 0) && limit >= 0 && isfinite(limit)) ||
           error_set(error, "--fail-above takes a percentage, such as 5 or 0.5, not '%s'", value);
}

static bool complete_diff(size_t input_count, struct output_set *outputs, struct error *error)
{
    if (!input_count || input_count > 2) return error_set(error, REPORT_DIFF_NEEDS_FILES);
    if (!output_set_apply_defaults(outputs, NULL, "text", ALL_WEIGHTS, error)) return false;
    VEC_EACH (file, &outputs->files) {
        const struct export_format *format = diff_format_for(file->format);
        if (!format)
            return error_set(error, "a diff cannot be written as %s; use text, csv or flamegraph", file->format->name);
        file->format = format;
    }
    return true;
}

int command_diff(int argc, char **argv)
{
    struct flag_set set = {
        "diff", .usage = "Usage: pyprof diff [OPTION]... BEFORE AFTER\n"
                         "       pyprof diff [OPTION]... TWO_COLUMN_FILE\n\n"
                         "Shows which functions got slower or faster, as a table or a differential flame graph.\n"};
    CLEANUP(filter_deinit) struct filter filter = {.hides_comprehensions = true};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    struct report_diff_options options = {.limit = INFINITY};
    const struct flag table[] = {
        {0, "fail-above", "PERCENT", "exit with 1 if the total or a function grew by more than this share of the total",
         .parse = parse_percentage, &options.limit},
        {0, "normalize", NULL, "compare shares: scale BEFORE to the total of AFTER", .enables = &options.normalises},
    };
    FLAGS_ADD(&set, table, NULL);
    output_options_add(&set, &outputs, "--output --format --weight --limit --callers --full-filenames");
    flags_find(&set, "--output")->help = "write here; may be repeated; - is stdout";
    flags_find(&set, "--format")->help = "text, csv or flamegraph (.svg); default: by extension";
    flags_find(&set, "--weight")->help = "what to compare (default: time, or what the profiles count)";
    flags_find(&set, "--callers")->help = "invert the flame graph's stacks";
    struct input_set inputs;
    if (!parse_inputs(&set, argc, argv, &filter, &inputs) || !complete_diff(inputs.count, &outputs, &set.error))
        return command_not_run(&set);
    int status = report_diff(inputs, &outputs, options, &set.error);
    if (*set.error.message) message_error("%s", set.error.message);
    return status;
}
