#include "export/diff/diff.h"

#include <math.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output_options.h"
#include "util/alloc.h"
#include "util/message.h"

enum {
    KEY_FAIL_ABOVE = FLAG_LONG_ONLY,
    KEY_NORMALIZE,
};

struct settings {
    VEC(const char *) paths;
    struct filter filter;
    struct output_set outputs;
    double limit; /* in percent */
    bool normalises;
};

static const struct flag flags[] = {
    {KEY_FAIL_ABOVE, "fail-above", "PERCENT",
     "exit with 1 if the whole, or a function, grew by this much of the whole"},
    {KEY_NORMALIZE, "normalize", NULL, "compare shares: scale BEFORE to the total of AFTER"},
    {'o', "output", "FILE", "write here; may be repeated; - is stdout"},
    {'f', "format", "FORMAT", "text, csv or flamegraph (.svg); default: by extension"},
    {OUTPUT_KEY_WEIGHT, "weight", "NAME", "what to compare (default: time, or what the profiles count)"},
    {OUTPUT_KEY_LIMIT, "limit", "N", "the most rows in the table"},
    {OUTPUT_KEY_CALLERS, "callers", NULL, "turn the flame graph's stacks around"},
    {OUTPUT_KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
    {0},
};

static bool choose_limit(struct settings *settings, const char *value, struct error *error)
{
    char *end;
    settings->limit = strtod(value, &end);
    return (end != value && (!*end || strcmp(end, "%") == 0) && settings->limit >= 0 && isfinite(settings->limit)) ||
           error_set(error, "--fail-above takes a percentage, such as 5 or 0.5, not '%s'", value);
}

static bool apply(void *context, int key, const char *value, struct error *error)
{
    struct settings *settings = context;
    switch (key) {
    case FLAG_FILE:
        VEC_PUSH(&settings->paths, value);
        input_guard_add_input(&settings->outputs.guard, value);
        return true;
    case KEY_NORMALIZE: return (settings->normalises = true);
    case KEY_FAIL_ABOVE: return choose_limit(settings, value, error);
    default:
        return flags_have(filter_flags, key) ? filter_flags_apply(&settings->filter, key, value, error)
                                             : output_options_apply(&settings->outputs, key, value, error);
    }
}

static bool ask_for_files(struct error *error)
{
    return error_set(
        error,
        "name two files, BEFORE and AFTER, or one with two counts for each stack; `pyprof merge` makes one of many");
}

static bool settle(struct settings *settings, struct error *error)
{
    if (!settings->paths.count || settings->paths.count > 2) return ask_for_files(error);
    if (!output_set_apply_defaults(&settings->outputs, NULL, "text", WEIGHT_BIT(WEIGHT_COUNT) - 1, error)) return false;
    VEC_EACH (file, &settings->outputs.files) {
        const struct export_format *format = diff_format_for(file->format);
        if (!format)
            return error_set(error, "a diff cannot be written as %s; use text, csv or flamegraph", file->format->name);
        file->format = format;
    }
    return true;
}

/* Returns whether the change fails the gate, and says so. */
static bool judge(const struct diff *diff, double limit, const char *what, struct change change)
{
    double growth = diff_growth(diff, change);
    if (growth <= limit) return false;
    if (change.noise)
        message_note("%s grew by %.1f%% of the whole, but that is within sampling noise; record more samples", what,
                     growth);
    else
        message_error("%s grew by %.1f%% of the whole, which is above %g%%", what, growth, limit);
    return !change.noise;
}

/* A function that is new may only be renamed, so it counts through the whole alone. */
static bool passes(const struct diff *diff, double limit)
{
    bool failed = judge(diff, limit, amount_subject(diff->weight), diff->whole);
    VEC_EACH (row, &diff->rows) {
        bool grew = row->total.after > row->total.before && !row->total.noise; /* and did not merely inline a callee */
        if (!row->total.before || row->self.noise || !grew) continue;
        AUTO_FREE char *label = label_frame(row->frame, (struct label_style){0});
        failed |= judge(diff, limit, label, row->self);
    }
    return !failed;
}

static int run(struct settings *settings, struct error *error)
{
    struct output_set *outputs = &settings->outputs;
    struct output_facts facts = {.start = time(NULL)};
    CLEANUP(profile_deinit) struct profile before;
    CLEANUP(profile_deinit) struct profile after;
    profile_init(&before);
    profile_init(&after);
    if (!output_set_check(outputs, facts, error)) return STATUS_FAILED;
    struct inputs inputs = {
        .paths = settings->paths.items, .count = settings->paths.count, .filter = &settings->filter};
    enum inputs_pair pair = inputs_read_pair(inputs, &before, &after, error);
    if (pair == PAIR_LACKS_SECOND) ask_for_files(error);
    if (pair != PAIR_READ) return pair == PAIR_FAILED ? STATUS_FAILED : STATUS_USAGE;
    if (!diff_weights(&before, &after)) {
        error_set(error, "'%s' measures %s and '%s' %s; measure both in the same way", before.title,
                  weight_name(before.cost), after.title, weight_name(after.cost));
        return STATUS_FAILED;
    }
    if (!output_set_choose_weight(outputs, diff_weights(&before, &after), error)) return STATUS_USAGE;
    if (!outputs->export.weight_chosen) outputs->export.weight = diff_default_weight(&before, &after);

    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &before, &after, outputs->export.weight, settings->normalises);
    AUTO_FREE char *title = alloc_printf("From %s to %s", before.title, after.title);
    outputs->export.diff = &diff;
    outputs->export.title = title;
    bool written = output_set_write(outputs, facts, &after);
    outputs->export.diff = NULL;
    return passes(&diff, settings->limit) && written ? STATUS_OK : STATUS_FAILED;
}

int command_diff(int argc, char **argv)
{
    static const struct flag_table table = {
        "diff",
        "Usage: pyprof diff [OPTION]... BEFORE AFTER\n"
        "       pyprof diff [OPTION]... TWO_COLUMN_FILE\n\n"
        "Shows which functions got slower or faster, as a table or a differential flame graph.\n",
        {flags, filter_flags},
        apply,
    };
    struct settings settings = {.limit = INFINITY, .filter.hides_comprehensions = true};
    struct error error = {0};
    enum flags_result parsed = flags_parse_files(&table, argc, argv, &settings, &error);
    if (parsed == FLAGS_PARSED && !settle(&settings, &error)) parsed = FLAGS_WRONG;
    int status = parsed == FLAGS_PARSED ? run(&settings, &error) : flags_status(table.command, parsed, &error);
    if (parsed == FLAGS_PARSED && *error.message) message_error("%s", error.message);
    VEC_FREE(&settings.paths);
    filter_deinit(&settings.filter);
    output_set_deinit(&settings.outputs);
    return status;
}
