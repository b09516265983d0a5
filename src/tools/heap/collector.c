#include "tools/heap/collector.h"

#include <sys/resource.h>

#include "platform/clock.h"
#include "profile/amount.h"
#include "resolve/origin.h"
#include "util/alloc.h"

enum {
    RECORDS_PER_TICK = 2000,
    LEAST_NOTED_BYTES = 10000,
};

struct process_state {
    uint32_t process;
    struct heap_stacks stacks;
    struct resident_memory memory;
    bool needs_pool_search; /* attached: the libraries that it had loaded are not searched yet */
    loaded_pools pools;
};

static void note_count(struct heap_collector *collector, const char *before, uint64_t count, const char *after)
{
    AUTO_FREE char *note = alloc_printf("%s %s %s", before, amount_in(UNIT_COUNT, count).text, after);
    if (count) profile_add_note(collector->builder.profile, note);
}

void heap_collector_deinit(struct heap_collector *collector)
{
    stack_builder_deinit(&collector->builder);
    heap_pools_deinit(&collector->pools);
    module_set_destroy(collector->modules);
    map_deinit(&collector->processes);
}

static bool has_address_limit(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, RLIMIT_AS, NULL, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void process_added(void *context, struct agent_process *agent)
{
    struct heap_collector *collector = context;
    if (!collector->origin) collector->origin = agent->added_at;
    uint32_t parent = (uint32_t)map_get(&collector->processes, (uint64_t)agent->parent);
    struct process_state *state = alloc_zeroed(1, sizeof *state);
    *state = (struct process_state){.process = origin_add_process(collector->builder.profile, agent->pid,
                                                                  parent ? parent - 1 : PROCESS_NONE, agent->command),
                                    .stacks = {.builder = &collector->builder,
                                               .modules = collector->modules,
                                               .pools = &collector->pools,
                                               .pid = agent->pid,
                                               .style = agent->runtime.layout.eval_style,
                                               .interpreter_code = agent->interpreter_code,
                                               .body = agent->body,
                                               .body_size = collector->body_size},
                                    .needs_pool_search = collector->attached};
    resident_memory_init(&state->memory, agent->pid);
    map_put(&collector->processes, (uint64_t)agent->pid, state->process + 1);
    collector->limited |= collector->attached && has_address_limit(agent->pid);
    agent->data = state;
}

/* Stacks are named as they appear, because the process's files can be reached only while it lives. */
static bool tick(void *context, struct agent_process *agent)
{
    struct heap_collector *collector = context;
    struct process_state *state = agent->data;
    if (EXCHANGE(state->needs_pool_search, false))
        state->pools = heap_pools_list(&collector->pools, collector->modules, agent->pid);
    resident_memory_update(&state->memory, agent->pid, agent->body);
    return heap_stacks_read(&state->stacks, RECORDS_PER_TICK);
}

static void process_removed(void *context, struct agent_process *agent)
{
    struct heap_collector *collector = context;
    AUTO_FREE struct process_state *state = agent->data;
    const struct heap_body *body = agent->body;
    int64_t now = clock_now(), began = body->began;
    if (began < agent->added_at || began > now) began = agent->added_at; /* a container can have its own clock */
    struct heap_interval interval = {(uint64_t)(began - collector->origin), (uint64_t)(now - collector->origin)};
    if (!agent->ended) resident_memory_update(&state->memory, agent->pid, body);
    heap_stacks_read(&state->stacks, SIZE_MAX);
    heap_weights_add(&state->stacks, state->process, interval, &collector->sums);
    resident_memory_add(&collector->memory, &state->memory, body);
    heap_pools_mark_unhooked(&state->pools, body, agent->interpreter_code);
    VEC_FREE(&state->pools);
    collector->unmeasured |= body->unmeasured != 0;
    collector->has_subinterpreters |= body->has_subinterpreters != 0;
    collector->missed += body->missed;
    collector->foreign += body->foreign;
    collector->damaged |= state->stacks.damaged;
    heap_stacks_deinit(&state->stacks);
}

struct agent_plan heap_collector_init(struct heap_collector *collector, struct profile *profile, enum native_mode mode,
                                      size_t stack_bytes)
{
    collector->body_size = sizeof(struct heap_body) + stack_bytes;
    collector->modules = module_set_create();
    stack_builder_init(&collector->builder, profile, mode);
    profile->weights = HEAP_WEIGHTS;
    profile->cost = WEIGHT_ALLOCATED;
    note_count(collector, "Blocks of less than", collector->settings.sample_bytes,
               "bytes were sampled, so their figures are estimates.");
    return (struct agent_plan){.agent = "heap",
                               .body_size = collector->body_size,
                               .settings = &collector->settings,
                               .settings_size = sizeof collector->settings,
                               .context = collector,
                               .process_added = process_added,
                               .tick = tick,
                               .process_removed = process_removed};
}

static void note_bytes(struct heap_collector *collector, uint64_t bytes, const char *after)
{
    AUTO_FREE char *note = alloc_printf("%s %s", amount_in(UNIT_BYTES, bytes).text, after);
    if (bytes >= LEAST_NOTED_BYTES) profile_add_note(collector->builder.profile, note);
}

void heap_collector_explain(struct heap_collector *collector)
{
    resident_memory_note(&collector->memory, &collector->sums, collector->attached, collector->builder.profile);
    note_bytes(collector, collector->sums.short_lived,
               "were in use at the end but are no leak: they are short-lived, or lie in Python's free lists.");
    note_bytes(collector, collector->sums.untouched, "in very large blocks were never touched, and are no leak.");
    if (collector->settings.small_objects)
        profile_add_note(collector->builder.profile,
                         "Python reuses some dead objects, such as tuples, lists and dicts. "
                         "Those are charged to the line that first allocated their memory.");
}

void heap_collector_finish(struct heap_collector *collector)
{
    struct profile *profile = collector->builder.profile;
    heap_pools_note(&collector->pools, profile);
    if (collector->has_subinterpreters)
        profile_add_note(profile,
                         "The program ran several interpreters, and each stack has the Python frames of only one.");
    if (collector->limited)
        profile_add_note(profile,
                         "The target has a limit on its address space. If it had 128 MiB to spare, the attach has made "
                         "malloc set 64 MiB of that aside for threads, until the process ends.");
    if (collector->unmeasured)
        profile_add_note(profile, "The target could not read /proc/self/pagemap, so its mappings count "
                                  "in full although they may never have been touched.");
    note_count(
        collector, "The table of stacks was full, so", collector->sums.overflow,
        "allocations are listed under [truncated]; raise --stack-memory, or the limit on the target's address space.");
    note_count(collector, "The agent could not record", collector->missed,
               "calls of the allocator, so blocks may be missing or seem leaked.");
    note_count(collector, "Another tool or allocator has taken over", collector->foreign,
               "references to malloc and related functions, so blocks may be missing or seem leaked.");
    if (collector->damaged)
        profile_add_note(profile, "The target overwrote the agent's memory, so stacks are missing.");
}
