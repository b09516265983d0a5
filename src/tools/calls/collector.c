#include "tools/calls/collector.h"

#include "platform/clock.h"
#include "resolve/origin.h"
#include "util/alloc.h"

struct process_state {
    uint32_t process;
    struct watch watch;
};

static const struct {
    enum calls_finding finding;
    const char *note;
} notes[] = {
    {CALLS_FOUND_PROFILER,
     "Some threads had a profiler installed already. It was left in place, and their calls under it "
     "are not counted."},
    {CALLS_FOUND_TOOL,
     "A debugger, profiler or coverage tool was installed already. It was left in place, and the time "
     "that it took counts towards the functions that it watched."},
    {CALLS_FOUND_SUBINTERPRETER, "The process has subinterpreters, whose calls are not counted."},
    {CALLS_DISPLACED,
     "The program displaced pyprof's hook, as sys.setprofile() and cProfile do. Calls in that time are "
     "not counted, and the time itself counts towards the function that did it."},
    {CALLS_TOO_DEEP,
     "Some stacks were deeper than 1,024 frames. Under [truncated], counts, direct callers and self times "
     "are exact, but total times are too low."},
    {CALLS_TOO_MANY_STACKS,
     "There were more distinct stacks than --max-stacks. Under [truncated], counts, direct callers "
     "and self times are exact, but total times are too low."},
    {CALLS_LOST, "The agent ran out of room for functions, callers or threads: some calls count as [truncated] itself, "
                 "or not at all."},
    {CALLS_LATE_THREAD,
     "C code started a thread, and before Python 3.6 no hook reports that. Its first calls are not counted."},
    {CALLS_SHARED_TREE, "Many threads started and ended, so some are shown together as one. Their counts are exact."},
    {CALLS_TOO_MANY_SUSPENDED,
     "More than a million calls were suspended at once. Counts are exact, but the calls beyond "
     "that number have no time from start to finish."},
    {CALLS_SWITCHED, "A switch between greenlets shows only at the next call or return. The time until then counts "
                     "towards the function that switched."},
    {CALLS_FOUND_PARTIAL,
     "Before Python 3.12, calls of functools.partial objects are not counted. What a partial calls "
     "is shown directly under its caller, or not at all if that is a built-in function."},
};

static void process_added(void *context, struct agent_process *agent)
{
    struct calls_collector *collector = context;
    uintptr_t parent = map_get(&collector->processes, (uint64_t)agent->parent);
    struct process_state *state = alloc_zeroed(1, sizeof *state);
    state->process = origin_add_process(collector->profile, agent->pid, parent ? (uint32_t)parent - 1 : PROCESS_NONE,
                                        agent->command);
    map_put(&collector->processes, (uint64_t)agent->pid, state->process + 1);
    agent->data = state;
}

static bool tick(void *context, struct agent_process *agent)
{
    struct calls_collector *collector = context;
    struct process_state *state = agent->data;
    watch_look(&state->watch, agent, &collector->pages, collector->profile, false);
    return false;
}

static void add_notes(struct profile *profile, const struct agent_process *agent, const struct watch *watch)
{
    const struct calls_body *body = agent->body;
    uint32_t findings = body->findings | (watch->displaced ? CALLS_DISPLACED : 0);
    for (size_t i = 0; i < ARRAY_LENGTH(notes); i++)
        if (findings & notes[i].finding) profile_add_note(profile, notes[i].note);
    if (!agent->runtime.layout.interp_evaluator && agent->runtime.layout.tstate_use_tracing)
        profile_add_note(
            profile,
            "Before Python 3.6, a thread that C code starts is missed if it ends before another thread makes a call.");
    if (agent->restarted)
        profile_add_note(profile, "The program restarted its interpreter. The calls after that may be missing.");
}

static void process_removed(void *context, struct agent_process *agent)
{
    struct calls_collector *collector = context;
    AUTO_FREE struct process_state *state = agent->data;
    int64_t end = clock_now();
    watch_look(&state->watch, agent, &collector->pages, collector->profile, true);
    tree_reader_read(&collector->output, agent, state->process, &state->watch, end);
    add_notes(collector->profile, agent, &state->watch);
    watch_deinit(&state->watch);
}

struct agent_plan calls_collector_init(struct calls_collector *collector)
{
    collector->profile->weights = CALLS_WEIGHTS;
    collector->profile->cost = WEIGHT_CPU;
    struct tree_output *output = &collector->output;
    output->profile = output->names.profile = output->markers.profile = collector->profile;
    output->most_nodes = collector->settings.most_stacks + CALLS_SPARE_NODES;
    page_cache_init(&collector->pages);
    return (struct agent_plan){
        .agent = "calls",
        .body_size = sizeof(struct calls_body) + output->most_nodes * sizeof(struct calls_node),
        .settings = &collector->settings,
        .settings_size = sizeof collector->settings,
        .needs_gil = true,
        .context = collector,
        .process_added = process_added,
        .tick = tick,
        .process_removed = process_removed,
    };
}

void calls_collector_finish(struct calls_collector *collector)
{
    duplicate_names_number(&collector->output.duplicates, collector->profile);
}

void calls_collector_deinit(struct calls_collector *collector)
{
    duplicate_names_deinit(&collector->output.duplicates);
    python_names_deinit(&collector->output.names);
    markers_deinit(&collector->output.markers);
    page_cache_deinit(&collector->pages);
    map_deinit(&collector->processes);
}
