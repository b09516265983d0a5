#include "cli/record_options.h"

#include <string.h>

#include "capture/engine.h"
#include "util/alloc.h"
#include "util/text.h"

enum {
    DEFAULT_RATE = 100,
    HIGHEST_RATE = 100000
};

enum {
    KEY_WEIGHT = FLAG_LONG_ONLY,
    KEY_ENGINE,
    KEY_NONBLOCKING,
    KEY_NO_NATIVE,
    KEY_NATIVE_ALL,
    KEY_NOLINENO,
    KEY_FULL_FILENAMES,
    KEY_KEEP_RUNNING,
    KEY_CAPTURE,
    KEY_HIDEPROGRESS,
};

static const struct flag flags[] = {
    {'p', "pid", "PID", "attach to this process"},
    {'o', "output", "FILE", "write here; may be repeated; - is stdout; %p %h %r %t: pid, host, rank, time"},
    {'f', "format", "FORMAT", "flamegraph (.svg), speedscope (.json) or raw (.txt); default: by extension"},
    {'d', "duration", "SECONDS", "stop after this long (default: unlimited)"},
    {'r', "rate", "HZ", "samples a second (default: 100)"},
    {'i', "idle", NULL, "include waiting threads: wall time instead of CPU time"},
    {'g', "gil", NULL, "only the thread that holds the GIL"},
    {'t', "threads", NULL, "show each thread, with its name, at the root of its stacks"},
    {'s', "subprocesses", NULL, "include child processes"},
    {'n', "native", NULL, "show native frames, less the interpreter's plumbing (the default)"},
    {KEY_NO_NATIVE, "no-native", NULL, "show no native frames"},
    {KEY_NATIVE_ALL, "native-all", NULL, "show all native frames"},
    {'F', "function", NULL, "label with each function's first line"},
    {KEY_NOLINENO, "nolineno", NULL, "label without lines"},
    {KEY_FULL_FILENAMES, "full-filenames", NULL, "label with whole paths"},
    {KEY_WEIGHT, "weight", "NAME", "samples, cpu or wall (nanoseconds)"},
    {KEY_ENGINE, "engine", "NAME", "auto, ptrace (exact; brief stops) or read (approximate; no stops)"},
    {KEY_NONBLOCKING, "nonblocking", NULL, "never stop the target"},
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
    for (export->weight = 0; export->weight < WEIGHT_COUNT; export->weight++)
        if (strcmp(name, profile_weight_name(export->weight)) == 0) return (export->weight_chosen = true);
    return error_set(error, "record has no weight '%s'; use samples, cpu or wall", name);
}

static bool choose_engine(struct capture_options *capture, const char *name, struct error *error)
{
    static const struct engine *const engines[] = {&engine_ptrace, &engine_read};
    capture->engine = NULL;
    for (size_t i = 0; i < ARRAY_LENGTH(engines); i++)
        if (strcmp(name, engines[i]->name) == 0) capture->engine = engines[i];
    return capture->engine || strcmp(name, "auto") == 0 ||
           error_set(error, "there is no engine '%s'; use auto, ptrace or read", name);
}

static bool choose_rate(struct capture_options *capture, const char *value, struct error *error)
{
    long rate;
    if (!flags_integer("--rate", value, 1, HIGHEST_RATE, &rate, error)) return false;
    capture->rate = (uint32_t)rate;
    return true;
}

static bool choose_duration(struct capture_options *capture, const char *value, struct error *error)
{
    capture->duration = 0;
    return strcmp(value, "unlimited") == 0 || flags_seconds("--duration", value, &capture->duration, error);
}

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct record_options *options = settings;
    struct capture_options *capture = &options->capture;
    switch (key) {
    case 'p': return flags_pid(value, &capture->pid, error);
    case 'f': return choose_format(options, value, error);
    case 'd': return choose_duration(capture, value, error);
    case 'r': return choose_rate(capture, value, error);
    case KEY_WEIGHT: return choose_weight(&options->export, value, error);
    case KEY_ENGINE: return choose_engine(capture, value, error);
    case 'o': VEC_PUSH(&options->outputs, (struct output){.pattern = value}); break;
    case 'i': capture->idle = true; break;
    case 'g': capture->gil = true; break;
    case 't': options->export.threads = true; break;
    case 's': capture->subprocesses = options->export.processes = true; break;
    case 'n': options->native = options->native == NATIVE_ALL ? NATIVE_ALL : NATIVE_DEFAULT; break;
    case KEY_NO_NATIVE: options->native = NATIVE_NONE; break;
    case KEY_NATIVE_ALL: options->native = NATIVE_ALL; break;
    case 'F': options->function = true; break;
    case KEY_NOLINENO: options->nolineno = true; break;
    case KEY_FULL_FILENAMES: options->export.labels.full_filenames = true; break;
    case KEY_NONBLOCKING: options->nonblocking = true; break;
    case KEY_KEEP_RUNNING: options->keep_running = true; break;
    case KEY_CAPTURE: options->captures_output = true; break;
    case KEY_HIDEPROGRESS: options->hides_progress = true; break;
    default: break;
    }
    return true;
}

static void add_default_output(struct record_options *options)
{
    const char *extension = (options->format ? options->format : export_formats)->extension;
    options->default_output =
        options->capture.pid ? alloc_printf("%%p-%%t%s", extension)
                             : alloc_printf("%s-%%t%s", text_base_name(options->capture.launch.argv[0]), extension);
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
    struct capture_options *capture = &options->capture;
    if (!capture->pid && !*command)
        return error_set(error, "say what to profile: -p PID, or a command such as -- python script.py");
    if (options->function && options->nolineno) return error_set(error, "use either --function or --nolineno");
    if (options->nonblocking && capture->engine == &engine_ptrace)
        return error_set(error, "the ptrace engine stops the target; use either it or --nonblocking");

    capture->launch.argv = command;
    if (!capture->engine) capture->engine = options->nonblocking ? &engine_read : &engine_ptrace;
    if (options->function) options->export.labels.line = LABEL_FIRST_LINE;
    if (options->nolineno) options->export.labels.line = LABEL_NO_LINE;
    if (!settle_outputs(options, error)) return false;
    capture->native = options->native != NATIVE_NONE;
    capture->thread_names = options->export.threads || options->needs_timeline;
    return true;
}

enum flags_result record_options_parse(struct record_options *options, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {
        "record",
        "Usage: pyprof record [OPTION]... -p PID\n"
        "       pyprof record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Samples the Python and native stacks of a process until it ends, -d runs out or you press Ctrl-C.\n",
        flags,
        apply,
    };
    *options = (struct record_options){.capture = {.rate = DEFAULT_RATE, .launch.output_fd = -1}};
    char **command;
    enum flags_result result = flags_parse(&table, argc, argv, options, &command, error);
    return result == FLAGS_PARSED && !settle(options, command, error) ? FLAGS_WRONG : result;
}

void record_options_deinit(struct record_options *options)
{
    VEC_FREE(&options->outputs);
    free(options->default_output);
}
