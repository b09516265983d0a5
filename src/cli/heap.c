#include "cli/agent_run.h"
#include "cli/commands.h"
#include "cli/native_flags.h"
#include "cli/output_options.h"
#include "platform/clock.h"
#include "profile/amount.h"
#include "tools/heap/collector.h"
#include "util/alloc.h"
#include "util/message.h"

enum {
    KEY_SAMPLE = FLAG_LONG_ONLY,
    KEY_SMALL_OBJECTS,
    KEY_STACK_MEMORY,
};

#define MOST_SAMPLE_BYTES (UINT64_C(1) << 30)
#define LEAST_STACK_BYTES (UINT64_C(1) << 12)
#define USUAL_STACK_BYTES (UINT64_C(1) << 28)
#define MOST_STACK_BYTES (UINT64_C(1) << 34)

struct heap_run {
    struct heap_collector collector; /* first, as it is the context of the report too */
    struct agent_run_options target;
    struct output_set outputs;
    enum native_mode native;
    uint64_t stack_bytes;
    struct profile profile;
};

static const struct flag heap_flags[] = {
    {KEY_SAMPLE, "sample", "BYTES", "estimate cheaply, from one block in about so many bytes, as 512K"},
    {KEY_SMALL_OBJECTS, "small-objects", NULL, "record each Python object of up to 512 bytes, and not their arenas"},
    {KEY_STACK_MEMORY, "stack-memory", "BYTES", "the most that each process may spend on distinct stacks (256M)"},
    {0},
};

static bool parse_bytes(const char *option, const char *value, uint64_t least, uint64_t most, uint64_t *bytes,
                        struct error *error)
{
    const char *rest = value;
    if (flags_take_size(&rest, bytes) && !*rest && *bytes >= least && *bytes <= most) return true;
    return error_set(error, "%s needs a number of bytes from %s to %s, which may end in K, M or G, not '%s'", option,
                     amount_in(UNIT_COUNT, least).text, amount_in(UNIT_COUNT, most).text, value);
}

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct heap_run *run = settings;
    switch (key) {
    case KEY_SAMPLE:
        return parse_bytes("--sample", value, 1, MOST_SAMPLE_BYTES, &run->collector.settings.sample_bytes, error);
    case KEY_STACK_MEMORY:
        return parse_bytes("--stack-memory", value, LEAST_STACK_BYTES, MOST_STACK_BYTES, &run->stack_bytes, error);
    case KEY_SMALL_OBJECTS: run->collector.settings.small_objects = true; return true;
    default: break;
    }
    if (agent_run_takes(key)) return agent_run_apply(&run->target, key, value, error);
    if (flags_have(output_flags, key)) return output_options_apply(&run->outputs, key, value, error);
    native_flags_apply(&run->native, key);
    return true;
}

static enum flags_result parse(struct heap_run *run, int argc, char **argv, struct error *error)
{
    static const struct flag_table table = {
        "heap",
        "Usage: pyprof heap [OPTION]... -p PID\n"
        "       pyprof heap [OPTION]... -- COMMAND [ARGUMENT]...\n\n"
        "Record every allocation with its Python and native stack, and report leaks and the peak.\n"
        "This command puts code into the target: a small library that hooks malloc and mmap.\n"
        "Without -o, the report goes to the terminal.",
        {agent_run_flags, heap_flags, native_flags, output_flags},
        apply};
    char **command;
    enum flags_result result = flags_parse(&table, argc, argv, run, &command, error);
    if (result != FLAGS_PARSED) return result;
    bool settled = agent_run_settle(&run->target, command, error) &&
                   output_set_apply_defaults(&run->outputs, NULL, "text", HEAP_WEIGHTS, error);
    run->outputs.invocation = (struct invocation){argv, command};
    run->outputs.export.processes = run->target.subprocesses;
    run->collector.attached = run->target.pid;
    run->collector.settings.separate_threads = run->outputs.export.threads;
    return settled ? FLAGS_PARSED : FLAGS_WRONG;
}

static struct profile *finish(void *context, const struct agent_run_result *result)
{
    struct heap_run *run = context;
    struct profile *profile = &run->profile;
    size_t note = profile->notes.count;
    heap_collector_explain(&run->collector);
    if (!run->outputs.lacks_notes) note = profile->notes.count;
    heap_collector_finish(&run->collector);
    agent_run_add_notes(result, profile);
    if (!run->outputs.without_source) sources_copy_all(result->sources, profile);
    for (; note < profile->notes.count; note++) message_note("%s", profile->notes.items[note]);
    profile->duration = (uint64_t)result->duration;
    profile->start = clock_date(result->started_at);
    return profile;
}

static int measure(struct heap_run *run)
{
    if (!CPU_HAS_HEAP_AGENT) {
        message_error("pyprof has no heap agent for " CPU_NAME "; `pyprof heap` works on x86-64 only");
        return STATUS_FAILED;
    }
    struct error error;
    VEC_EACH (pid, &run->target.pids) input_guard_add_process(&run->outputs.guard, *pid);
    if (!output_set_check(&run->outputs, (struct output_facts){.pid = run->target.pid, .start = time(NULL)}, &error)) {
        message_error("%s", error.message);
        return STATUS_FAILED;
    }
    profile_init(&run->profile);
    run->profile.keeps_arguments = run->outputs.keeps_arguments;
    heap_collector_init(&run->collector, &run->profile, run->native, run->stack_bytes);
    struct agent_plan plan = heap_collector_plan(&run->collector);
    int status = agent_run(&run->target, &plan, &run->outputs, finish);
    heap_collector_deinit(&run->collector);
    profile_deinit(&run->profile);
    return status;
}

int command_heap(int argc, char **argv)
{
    struct heap_run run = {.stack_bytes = USUAL_STACK_BYTES};
    struct error error;
    enum flags_result parsed = parse(&run, argc, argv, &error);
    int status = parsed == FLAGS_PARSED ? measure(&run) : flags_status("heap", parsed, &error);
    agent_run_options_deinit(&run.target);
    output_set_deinit(&run.outputs);
    return status;
}
