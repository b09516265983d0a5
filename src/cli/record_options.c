#include "cli/record_options.h"

#include <string.h>

#include "util/alloc.h"
#include "util/text.h"

enum {
    KEY_WEIGHT = SAMPLING_KEYS_END,
    KEY_NOLINENO,
    KEY_KEEP_RUNNING,
    KEY_CAPTURE,
    KEY_HIDEPROGRESS,
};

static const struct flag flags[] = {
    {'o', "output", "FILE", "write here; may be repeated; - is stdout; %p %h %r %t: pid, host, rank, time"},
    {'f', "format", "FORMAT", "flamegraph (.svg), speedscope (.json) or raw (.txt); default: by extension"},
    {'d', "duration", "SECONDS", "stop after this long (default: unlimited)"},
    {'t', "threads", NULL, "show each thread, with its name, at the root of its stacks"},
    {'F', "function", NULL, "label with each function's first line"},
    {KEY_NOLINENO, "nolineno", NULL, "label without lines"},
    {KEY_WEIGHT, "weight", "NAME", "samples, cpu or wall (nanoseconds), or gil (samples)"},
    {KEY_KEEP_RUNNING, "keep-running", NULL, "when -d ends, wait for the command instead of ending it"},
    {KEY_CAPTURE, "capture", NULL, "give the command no input, and show its output only if it fails"},
    {KEY_HIDEPROGRESS, "hideprogress", NULL, "show no progress line"},
    {0},
};

static bool choose_format(struct record_options *options, const char *name, struct error *error)
{
    options->format = export_format_named(name);
    return options->format || error_set(error, "there is no format '%s'; use flamegraph, speedscope or raw", name);
}

static bool choose_weight(struct export_options *export, const char *name, struct error *error)
{
    for (export->weight = 0; export->weight < TIMED_WEIGHT_COUNT; export->weight++)
        if (strcmp(name, weight_name(export->weight)) == 0) return (export->weight_chosen = true);
    return error_set(error, "record has no weight '%s'; use samples, cpu, wall or gil", name);
}

static bool choose_duration(struct capture_options *capture, const char *value, struct error *error)
{
    capture->duration = 0;
    return strcmp(value, "unlimited") == 0 || flags_seconds("--duration", value, &capture->duration, error);
}

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct record_options *options = settings;
    struct capture_options *capture = &options->sampling.capture;
    switch (key) {
    case 'f': return choose_format(options, value, error);
    case 'd': return choose_duration(capture, value, error);
    case KEY_WEIGHT: return choose_weight(&options->export, value, error);
    case 'o': VEC_PUSH(&options->outputs, (struct output){.pattern = value}); break;
    case 't': options->export.threads = true; break;
    case 'F': options->function = true; break;
    case KEY_NOLINENO: options->nolineno = true; break;
    case KEY_KEEP_RUNNING: options->keep_running = true; break;
    case KEY_CAPTURE: options->captures_output = true; break;
    case KEY_HIDEPROGRESS: options->hides_progress = true; break;
    default: return sampling_options_apply(&options->sampling, key, value, error);
    }
    return true;
}

static void add_default_output(struct record_options *options)
{
    const char *extension = (options->format ? options->format : export_formats)->extension;
    options->default_output =
        options->sampling.capture.pid
            ? alloc_printf("%%p-%%t%s", extension)
            : alloc_printf("%s-%%t%s", text_base_name(options->sampling.capture.launch.argv[0]), extension);
    VEC_PUSH(&options->outputs, (struct output){.pattern = options->default_output});
}

/* An SVG under such a name would only mislead. */
static bool has_foreign_extension(const char *path)
{
    static const char *const extensions[] = {".pyprof", ".html", ".callgrind", ".pb.gz", ".pstats", ".csv"};
    for (size_t i = 0; i < ARRAY_LENGTH(extensions); i++)
        if (text_ends_with(path, extensions[i])) return true;
    return false;
}

static bool settle_outputs(struct record_options *options, struct error *error)
{
    if (!options->outputs.count) add_default_output(options);
    VEC_EACH (output, &options->outputs) {
        output->format = options->format ? options->format : export_format_for_path(output->pattern);
        if (!output->format && has_foreign_extension(output->pattern))
            return error_set(error, "no format fits the extension of '%s'; use .svg, .json or .txt", output->pattern);
        if (!output->format) output->format = export_formats;
        options->needs_timeline |= output->format->needs_timeline;
    }
    return true;
}

static bool settle(struct record_options *options, char **command, struct error *error)
{
    if (options->function && options->nolineno) return error_set(error, "use either --function or --nolineno");
    if (!sampling_options_settle(&options->sampling, command, error) || !settle_outputs(options, error)) return false;
    if (options->function) options->export.labels.line = LABEL_FIRST_LINE;
    if (options->nolineno) options->export.labels.line = LABEL_NO_LINE;
    options->export.labels.full_filenames = options->sampling.full_filenames;
    options->export.processes = options->sampling.capture.subprocesses;
    options->sampling.capture.thread_names = options->export.threads || options->needs_timeline;
    return true;
}

enum flags_result record_options_parse(struct record_options *options, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {
        "record",
        "Usage: pyprof record [OPTION]... -p PID\n"
        "       pyprof record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Samples the Python and native stacks of a process until it ends, -d runs out or you press Ctrl-C.\n",
        {sampling_flags, flags},
        apply,
    };
    *options = (struct record_options){0};
    sampling_options_init(&options->sampling);
    char **command;
    enum flags_result result = flags_parse(&table, argc, argv, options, &command, error);
    return result == FLAGS_PARSED && !settle(options, command, error) ? FLAGS_WRONG : result;
}

void record_options_deinit(struct record_options *options)
{
    VEC_FREE(&options->outputs);
    free(options->default_output);
}
