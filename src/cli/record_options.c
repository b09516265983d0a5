#include "cli/record_options.h"

#include <string.h>

#include "platform/clock.h"
#include "util/alloc.h"

enum {
    KEY_KEEP_RUNNING = SAMPLING_KEYS_END,
    KEY_ROTATE,
    KEY_CAPTURE,
    KEY_HIDEPROGRESS,
    KEY_CONTROL,
};

static const struct flag flags[] = {
    {'d', "duration", "SECONDS", "stop after this long (default: unlimited)"},
    {KEY_ROTATE, "rotate", "SECONDS", "start new output files at this period; SIGUSR1 does so at once"},
    {KEY_KEEP_RUNNING, "keep-running", NULL, "when -d ends, wait for the command instead of ending it"},
    {KEY_CAPTURE, "capture", NULL, "give the command no input, and show its output only if it fails"},
    {KEY_HIDEPROGRESS, "hideprogress", NULL, "show no progress line"},
    {KEY_CONTROL, "control", NULL, "take orders from the target; for the Python modules"},
    {0},
};

static bool choose_duration(struct capture_options *capture, const char *value, struct error *error)
{
    capture->duration = 0;
    return strcmp(value, "unlimited") == 0 || flags_seconds("--duration", value, &capture->duration, error);
}

static bool choose_period(struct record_options *options, const char *value, struct error *error)
{
    return flags_seconds("--rotate", value, &options->rotation, error) &&
           (options->rotation >= SECOND / 10 ||
            error_set(error, "--rotate takes at least 0.1 seconds, not '%s'", value));
}

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct record_options *options = settings;
    if (flags_have(output_flags, key)) return output_options_apply(&options->outputs, key, value, error);
    switch (key) {
    case 'd': return choose_duration(&options->sampling.capture, value, error);
    case KEY_ROTATE: return choose_period(options, value, error);
    case KEY_KEEP_RUNNING: options->keep_running = true; break;
    case KEY_CONTROL: options->controlled = true; break;
    case KEY_CAPTURE: options->captures_output = true; break;
    case KEY_HIDEPROGRESS: options->hides_progress = true; break;
    default: return sampling_options_apply(&options->sampling, key, value, error);
    }
    return true;
}

static bool settle(struct record_options *options, char **command, struct error *error)
{
    struct capture_options *capture = &options->sampling.capture;
    struct output_set *outputs = &options->outputs;
    if (!sampling_options_settle(&options->sampling, command, error)) return false;
    options->weights = TIMED_WEIGHTS | (capture->native && CPU_HAS_INSTRUCTION_KINDS ? INSTRUCTION_KIND_WEIGHTS : 0);
    /* The time of running threads alone is no wall time. */
    if (!capture->idle && !capture->gil && !capture->tasks) options->weights &= ~WEIGHT_BIT(WEIGHT_WALL);
    AUTO_FREE char *stem = output_name_default_stem(capture->pid, command);
    if (!output_set_apply_defaults(outputs, stem, "flamegraph", options->weights, error)) return false;
    outputs->records_live = true;
    outputs->export.processes = options->sampling.shows_processes;
    capture->thread_names = outputs->export.threads || outputs->needs_timeline || output_set_has_recording(outputs);
    options->only_records = options->can_rotate = true;
    VEC_EACH (file, &outputs->files) {
        options->only_records &= file->format->grows;
        options->can_rotate &= strcmp(file->pattern, "-") != 0;
    }
    return options->can_rotate || !options->rotation || error_set(error, "--rotate needs files; name one with -o");
}

enum flags_result record_options_parse(struct record_options *options, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {
        "record",
        "Usage: pyprof record [OPTION]... -p PID\n"
        "       pyprof record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Samples the Python and native stacks of a process and its descendants, until they end, -d runs out\n"
        "or you press Ctrl-C.\n",
        {sampling_flags, native_flags, flags, output_flags},
        apply,
    };
    *options = (struct record_options){0};
    sampling_options_init(&options->sampling);
    char **command;
    enum flags_result result = flags_parse(&table, argc, argv, options, &command, error);
    options->outputs.invocation = (struct invocation){argv, command};
    return result == FLAGS_PARSED && !settle(options, command, error) ? FLAGS_WRONG : result;
}

void record_options_deinit(struct record_options *options)
{
    sampling_options_deinit(&options->sampling);
    output_set_deinit(&options->outputs);
}
