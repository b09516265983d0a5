/* The options of `calls` and `heap`, the commands that put an agent into the target. */
#include "cli/commands.h"
#include "cli/output_options.h"
#include "cli/target_options.h"
#include "profile/amount.h"
#include "tools/calls/run.h"
#include "tools/heap/run.h"

enum {
    DEFAULT_STACKS = 1000000,
    MOST_STACKS = 100000000,
};

#define MOST_SAMPLE_BYTES (UINT64_C(1) << 30)
#define LEAST_STACK_BYTES (UINT64_C(1) << 12)
#define DEFAULT_STACK_BYTES (UINT64_C(1) << 28)
#define MOST_STACK_BYTES (UINT64_C(1) << 34)

static void add_target_options(struct flag_set *set, struct target_options *target)
{
    target_options_add(set, target,
                       "--pid --duration --subprocesses --no-subprocesses --keep-running --ignore-seccomp");
    flags_find(set, "--subprocesses")->help =
        "show each process at the root of its stacks; with -p, include descendants";
    flags_find(set, "--no-subprocesses")->help = "leave out the descendants of a launched command";
}

/* Adds the output options, and parses. */
static bool parse(struct flag_set *set, int argc, char **argv, struct target_options *target,
                  struct output_set *outputs)
{
    output_options_add(set, outputs, NULL);
    if (!command_parse(set, argc, argv) || !target_options_check(set, target)) return false;
    outputs->invocation = (struct invocation){argv, set->operands};
    outputs->export.processes = target->subprocesses;
    return output_set_apply_defaults(outputs, NULL, "text", set->weights, &set->error);
}

int command_calls(int argc, char **argv)
{
    struct flag_set set = {
        "calls",
        "Usage: pyprof calls [OPTION]... -p PID\n"
        "       pyprof calls [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Counts every call of every function, with its CPU and wall time, and prints a table.\n"
        "Unlike `pyprof record`, it puts code into the target: a small library that hooks each call.\n",
        OPERANDS_COMMAND, .weights = CALLS_WEIGHTS};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    struct calls_settings settings = {.most_stacks = DEFAULT_STACKS};
    bool builtins = false;
    const struct flag table[] = {
        {0, "builtins", NULL, "count built-in functions, ufuncs and other callables written in C too",
         .enables = &builtins},
        {0, "max-stacks", "N", "keep at most this many distinct stacks in each process (default: 1000000)",
         .count = &settings.most_stacks, MOST_STACKS},
    };
    add_target_options(&set, &target);
    FLAGS_ADD(&set, table, NULL);
    if (!parse(&set, argc, argv, &target, &outputs)) return command_not_run(&set);
    settings.builtins = builtins;
    return calls_run(&target, settings, &outputs);
}

static bool parse_bytes(const struct flag *flag, const char *value, uint64_t least, uint64_t most, struct error *error)
{
    uint64_t *bytes = flag->field;
    const char *rest = value;
    if (flags_take_size(&rest, bytes) && !*rest && *bytes >= least && *bytes <= most) return true;
    return error_set(error, "--%s needs a number of bytes from %s to %s, which may end in K, M or G, not '%s'",
                     flag->name, amount_in(UNIT_COUNT, least).text, amount_in(UNIT_COUNT, most).text, value);
}

static bool parse_sample(const struct flag *flag, const char *value, struct error *error)
{
    return parse_bytes(flag, value, 1, MOST_SAMPLE_BYTES, error);
}

static bool parse_stack_memory(const struct flag *flag, const char *value, struct error *error)
{
    return parse_bytes(flag, value, LEAST_STACK_BYTES, MOST_STACK_BYTES, error);
}

int command_heap(int argc, char **argv)
{
    struct flag_set set = {
        "heap",
        "Usage: pyprof heap [OPTION]... -p PID\n"
        "       pyprof heap [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Records every allocation with its Python and native stack, and reports leaks and the peak.\n"
        "This command puts code into the target: a small library that hooks malloc and mmap.\n"
        "Without -o, the report goes to the terminal.\n",
        OPERANDS_COMMAND, .weights = HEAP_WEIGHTS};
    CLEANUP(target_options_deinit) struct target_options target = {0};
    CLEANUP(output_set_deinit) struct output_set outputs = {0};
    struct heap_options options = {.stack_bytes = DEFAULT_STACK_BYTES};
    const struct flag table[] = {
        {0, "sample", "BYTES", "run faster: record one allocation in about this many bytes, such as 512K",
         .parse = parse_sample, &options.sample_bytes},
        {0, "small-objects", NULL, "record each Python object of up to 512 bytes, and not their arenas",
         .enables = &options.small_objects},
        {0, "stack-memory", "BYTES", "the most memory for distinct stacks in each process (default: 256M)",
         .parse = parse_stack_memory, &options.stack_bytes},
    };
    add_target_options(&set, &target);
    FLAGS_ADD(&set, table, NULL);
    target_options_add(&set, &target, TARGET_NATIVE_OPTIONS);
    if (!parse(&set, argc, argv, &target, &outputs)) return command_not_run(&set);
    return heap_run(&target, &options, &outputs);
}
