#include "cli/target_options.h"

#include <string.h>

void target_options_deinit(struct target_options *target)
{
    VEC_FREE(&target->pids);
}

static bool parse_pid(const struct flag *flag, const char *value, struct error *error)
{
    struct target_options *target = flag->field;
    uint32_t number;
    if (!flags_integer(flag, value, INT32_MAX, &number, error))
        return error_set(error, "--pid takes one process id, not '%s'; `pgrep -a python` lists candidates", value);
    target->last_pid = (process_id)number;
    if (!target->first_pid) target->first_pid = target->last_pid;
    VEC_EACH (known, &target->pids)
        if (*known == target->last_pid) return true;
    VEC_PUSH(&target->pids, target->last_pid);
    return true;
}

static bool parse_duration(const struct flag *flag, const char *value, struct error *error)
{
    *(int64_t *)flag->field = 0;
    return strcmp(value, "unlimited") == 0 || flags_duration(flag, value, flag->field, error);
}

static bool parse_only(const struct flag *flag, const char *value, struct error *error)
{
    return (!EXCHANGE(*(const char **)flag->field, value) && *value) ||
           error_set(error, "--only takes one function, such as main or Parser.feed");
}

/* --native does not undo --native-all. */
static bool parse_native(const struct flag *flag, const char *value, struct error *error)
{
    (void)value, (void)error;
    enum native_mode *mode = flag->field;
    if (strcmp(flag->name, "no-native") == 0)
        *mode = NATIVE_NONE;
    else
        *mode = *mode == NATIVE_ALL || strcmp(flag->name, "native-all") == 0 ? NATIVE_ALL : NATIVE_DEFAULT;
    return true;
}

void target_options_add(struct flag_set *set, struct target_options *target, const char *names)
{
    const struct flag table[] = {
        {'p', "pid", "PID", "attach to this process; may be repeated", .parse = parse_pid, target},
        {'d', "duration", "SECONDS", "stop after this long (default: unlimited)", .parse = parse_duration,
         &target->duration},
        {0, "keep-running", NULL, "when -d runs out, wait for the command instead of ending it",
         .enables = &target->keep_running},
        {'s', "subprocesses", NULL, "show each process at the root of its stacks", .enables = &target->subprocesses,
         .disables = &target->no_subprocesses},
        {0, "no-subprocesses", NULL, "leave out the target's descendants", .enables = &target->no_subprocesses,
         .disables = &target->subprocesses},
        {0, "async", NULL, "include suspended asyncio tasks, with their await chains", .enables = &target->tasks},
        {0, "nonblocking", NULL, "never stop the target", .enables = &target->nonblocking},
        {0, "ignore-seccomp", NULL, "attach even though the target's seccomp filter might then kill it",
         .enables = &target->ignores_seccomp},
        {0, "only", "FUNCTION", "measure only while this Python function is on the stack", .parse = parse_only,
         &target->only},
        {0, "whole-process", NULL, "include the interpreter's start-up and shutdown, and other programs",
         .enables = &target->whole_process},
        {0, "arguments", NULL, TARGET_ARGUMENTS_HELP, .enables = &target->keeps_arguments},
        {'n', "native", NULL, "show native frames, except the interpreter's internals (the default)",
         .parse = parse_native, &target->native},
        {0, "no-native", NULL, "show no native frames", .parse = parse_native, &target->native},
        {0, "native-all", NULL, "show all native frames", .parse = parse_native, &target->native},
    };
    FLAGS_ADD(set, table, names);
}

bool target_options_check(struct flag_set *set, struct target_options *target)
{
    target->command = set->operands;
    if (*set->operands)
        return !target->first_pid || error_set(&set->error, "give either -p PID or a command, not both");
    if (target->first_pid) return true;
    FLAGS_EACH (flag, set)
        if (flag->parse == parse_pid)
            return error_set(&set->error, "say what to profile: -p PID, or a command such as -- python script.py");
    return error_set(&set->error, "give a command to run, as in `-- python script.py`");
}
