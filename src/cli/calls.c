#include "cli/agent_run.h"
#include "cli/commands.h"
#include "cli/output_options.h"
#include "platform/clock.h"
#include "tools/calls/collector.h"
#include "util/message.h"

enum {
    KEY_BUILTINS = FLAG_LONG_ONLY,
    KEY_MAX_STACKS,
};

enum {
    USUAL_STACKS = 1000000,
    MOST_STACKS = 100000000,
};

struct calls_command {
    struct calls_collector collector; /* first, as it is the plan's context */
    struct agent_run_options target;
    struct output_set outputs;
    struct profile profile;
};

static const struct flag calls_flags[] = {
    {KEY_BUILTINS, "builtins", NULL, "count built-in functions, ufuncs and other callables written in C too"},
    {KEY_MAX_STACKS, "max-stacks", "N", "the most distinct stacks to keep whole, in each process; default: 1000000"},
    {0},
};

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct calls_command *command = settings;
    if (agent_run_takes(key)) return agent_run_apply(&command->target, key, value, error);
    if (flags_have(output_flags, key)) return output_options_apply(&command->outputs, key, value, error);
    if (key == KEY_BUILTINS) {
        command->collector.settings.builtins = true;
        return true;
    }
    long stacks;
    if (!flags_integer("--max-stacks", value, 1, MOST_STACKS, &stacks, error)) return false;
    command->collector.settings.most_stacks = (uint32_t)stacks;
    return true;
}

static enum flags_result parse(struct calls_command *command, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {
        .command = "calls",
        .usage = "Usage: pyprof calls [OPTION]... -p PID\n"
                 "       pyprof calls [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
                 "Counts every call of every function, with its CPU and wall time, and prints a table.\n"
                 "Unlike `pyprof record`, it puts code into the target: a small library that hooks each call.\n",
        .groups = {agent_run_flags, calls_flags, output_flags},
        .apply = apply,
    };
    char **rest;
    enum flags_result result = flags_parse(&table, argc, argv, command, &rest, error);
    if (result != FLAGS_PARSED) return result;
    command->outputs.invocation = (struct invocation){argv, rest};
    command->outputs.export.processes = command->target.subprocesses;
    return agent_run_settle(&command->target, rest, error) &&
                   output_set_apply_defaults(&command->outputs, NULL, "text", CALLS_WEIGHTS, error)
               ? FLAGS_PARSED
               : FLAGS_WRONG;
}

static struct profile *finish(void *context, const struct agent_run_result *result)
{
    struct calls_command *command = context;
    struct profile *profile = &command->profile;
    calls_collector_finish(&command->collector);
    profile->start = clock_date(result->started_at);
    profile->duration = (uint64_t)result->duration;
    agent_run_add_notes(result, profile);
    if (!command->outputs.without_source) sources_copy_all(result->sources, profile);
    VEC_EACH (note, &profile->notes) message_note("%s", *note);
    return profile;
}

static int run(struct calls_command *command)
{
    struct error error;
    VEC_EACH (pid, &command->target.pids) input_guard_add_process(&command->outputs.guard, *pid);
    if (!output_set_check(&command->outputs, (struct output_facts){.pid = command->target.pid, .start = time(NULL)},
                          &error)) {
        message_error("%s", error.message);
        return STATUS_FAILED;
    }
    profile_init(&command->profile);
    command->profile.keeps_arguments = command->outputs.keeps_arguments;
    command->collector.profile = &command->profile;
    struct agent_plan plan = calls_collector_init(&command->collector);
    int status = agent_run(&command->target, &plan, &command->outputs, finish);
    calls_collector_deinit(&command->collector);
    profile_deinit(&command->profile);
    return status;
}

int command_calls(int argc, char **argv)
{
    struct calls_command command = {.collector.settings.most_stacks = USUAL_STACKS};
    struct error error;
    enum flags_result parsed = parse(&command, argc, argv, &error);
    int status = parsed == FLAGS_PARSED ? run(&command) : flags_status("calls", parsed, &error);
    agent_run_options_deinit(&command.target);
    output_set_deinit(&command.outputs);
    return status;
}
