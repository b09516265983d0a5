/* The options of `record` and `top`, the two commands that sample. */
#include "tools/record/record.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/output_options.h"
#include "cli/target_options.h"
#include "platform/clock.h"
#include "sampler/engine.h"
#include "tools/top/top.h"

enum {
    DEFAULT_RATE = 100,
    HIGHEST_RATE = 100000
};

static bool parse_engine(const struct flag *flag, const char *name, struct error *error)
{
    const struct engine **chosen = flag->field;
    *chosen = NULL;
    for (const struct engine *const *engine = engines; *engine; engine++)
        if (strcmp(name, (*engine)->name) == 0) *chosen = *engine;
    return *chosen || strcmp(name, "auto") == 0 ||
           error_set(error, "there is no engine '%s'; use auto, bpf, ptrace or read", name);
}

static void add_sampling_options(struct flag_set *set, struct target_options *target, struct capture_options *capture)
{
    const struct flag table[] = {
        {'r', "rate", "HZ", "samples a second (default: 100)", .count = &capture->rate, HIGHEST_RATE},
        {'i', "idle", NULL, "include waiting threads: wall time instead of CPU time", .enables = &capture->idle},
        {'g', "gil", NULL, "sample only the thread that holds the GIL", .enables = &capture->gil},
        {0, "kernel", NULL, "show the kernel's frames too (bpf only)", .enables = &capture->kernel},
        {0, "engine", "NAME", "auto, bpf (exact), ptrace (exact; brief stops) or read (approximate)",
         .parse = parse_engine, &capture->engine},
    };
    *capture = (struct capture_options){.rate = DEFAULT_RATE};
    target_options_add(set, target, "--pid --subprocesses --no-subprocesses");
    FLAGS_ADD(set, table, NULL);
    target_options_add(set, target, "--nonblocking --async " TARGET_NATIVE_OPTIONS);
}

/* Call after parsing. The sampling options then borrow the target's list of ids. */
static bool complete_sampling(struct flag_set *set, struct target_options *target, struct sampling_options *sampling)
{
    struct capture_options *capture = &sampling->capture;
    if (!target_options_check(set, target)) return false;
    if (target->nonblocking && capture->engine == &engine_ptrace)
        return error_set(&set->error, "the ptrace engine stops the target; use either it or --nonblocking");
    if (capture->kernel && capture->engine && capture->engine != &engine_bpf)
        return error_set(&set->error,
                         "only the bpf engine sees the kernel's frames; use either --kernel or this engine");
    sampling->native = target->native;
    sampling->shows_processes = target->subprocesses;
    capture->pid = target->first_pid;
    if (capture->pid) capture->more_pids = (pid_list){.items = target->pids.items + 1, .count = target->pids.count - 1};
    capture->launch.argv = set->operands;
    capture->duration = target->duration;
    capture->subprocesses = !target->no_subprocesses;
    capture->tasks = target->tasks;
    capture->native = target->native != NATIVE_NONE;
    if (!capture->engine && !capture->kernel) capture->fallback = target->nonblocking ? &engine_read : &engine_ptrace;
    if (!capture->engine) capture->engine = &engine_bpf;
    return true;
}

static bool parse_rotation(const struct flag *flag, const char *value, struct error *error)
{
    int64_t *period = flag->field;
    return flags_duration(flag, value, period, error) &&
           (*period >= SECOND / 10 || error_set(error, "--rotate takes at least 0.1 seconds, not '%s'", value));
}

static bool complete_outputs(struct record_options *options, struct error *error)
{
    struct capture_options *capture = &options->sampling.capture;
    struct output_set *outputs = options->outputs;
    options->weights = TIMED_WEIGHTS | (capture->native && CPU_HAS_INSTRUCTION_KINDS ? INSTRUCTION_KIND_WEIGHTS : 0);
    /* Wall time needs samples of waiting threads too. */
    if (!capture->idle && !capture->gil && !capture->tasks) options->weights &= ~WEIGHT_BIT(WEIGHT_WALL);
    AUTO_FREE char *stem = output_name_default_stem(capture->pid, capture->launch.argv);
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

int command_record(int argc, char **argv)
{
    struct flag_set set = {
        "record",
        "Usage: pyprof record [OPTION]... -p PID\n"
        "       pyprof record [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Samples the Python and native stacks of a process and its descendants, until they end, -d runs out\n"
        "or you press Ctrl-C.\n",
        OPERANDS_COMMAND, .weights = TIMED_WEIGHTS | INSTRUCTION_KIND_WEIGHTS};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    struct record_options options = {.outputs = &outputs};
    const struct flag table[] = {
        {0, "rotate", "SECONDS", "start new output files this often; SIGUSR1 does so at once", .parse = parse_rotation,
         &options.rotation},
        {0, "capture", NULL, "give the command no input, and show its output only if it fails",
         .enables = &options.captures_output},
        {0, "hideprogress", NULL, "show no progress line", .enables = &options.hides_progress},
        {0, "control", NULL, "let the target pause and stop the recording; for the Python modules",
         .enables = &options.controlled},
    };
    add_sampling_options(&set, &target, &options.sampling.capture);
    target_options_add(&set, &target, "--duration --keep-running");
    FLAGS_ADD(&set, table, NULL);
    output_options_add(&set, &outputs, NULL);
    if (!command_parse(&set, argc, argv) || !complete_sampling(&set, &target, &options.sampling) ||
        !complete_outputs(&options, &set.error))
        return command_not_run(&set);
    outputs.invocation = (struct invocation){argv, set.operands};
    options.keep_running = target.keep_running;
    return record_run(&options);
}

int command_top(int argc, char **argv)
{
    struct flag_set set = {
        "top",
        "Usage: pyprof top [OPTION]... -p PID\n"
        "       pyprof top [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Shows live which Python and native functions take the time. Press ? for the keys, and q to quit.\n"
        "If the output is not a terminal, prints a plain table at each refresh.\n",
        .operand_kind = OPERANDS_COMMAND};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    struct top_options options = {.delay = SECOND};
    const struct flag table[] = {
        {0, "delay", "SECONDS", "refresh this often (default: 1)", .duration = &options.delay},
        {0, "full-filenames", NULL, OUTPUT_FULL_FILENAMES_HELP, .enables = &options.full_filenames},
    };
    add_sampling_options(&set, &target, &options.sampling.capture);
    FLAGS_ADD(&set, table, NULL);
    target_options_add(&set, &target, "--arguments");
    if (!command_parse(&set, argc, argv) || !complete_sampling(&set, &target, &options.sampling))
        return command_not_run(&set);
    options.invocation = (struct invocation){argv, set.operands};
    options.keeps_arguments = target.keeps_arguments;
    return top_run(&options);
}
