#include "heap/census.h"

#include <sys/resource.h>

#include "os/clock.h"
#include "profile/amount.h"
#include "resolve/origin.h"
#include "util/alloc.h"

enum {
    RECORDS_PER_TICK = 2000,
    LEAST_NOTED_BYTES = 10000,
};

struct resident {
    uint32_t process;
    struct heap_stacks stacks;
    struct resident_memory memory;
    bool lacks_pools; /* it ran before the agent came, and has not been searched for them */
    loaded_pools pools;
};

static void note_count(struct heap_census *census, const char *before, uint64_t count, const char *after)
{
    AUTO_FREE char *note = alloc_printf("%s %s %s", before, amount_in(UNIT_COUNT, count).text, after);
    if (count) profile_add_note(census->weaver.profile, note);
}

void heap_census_init(struct heap_census *census, struct profile *profile, enum native_mode mode, size_t stack_bytes)
{
    census->body_size = sizeof(struct heap_body) + stack_bytes;
    census->modules = module_set_create();
    weaver_init(&census->weaver, profile, mode);
    profile->weights = HEAP_WEIGHTS;
    profile->cost = WEIGHT_ALLOCATED;
    note_count(census, "Blocks of less than", census->settings.sample_bytes,
               "bytes were sampled, so their figures are estimates.");
}

void heap_census_deinit(struct heap_census *census)
{
    weaver_deinit(&census->weaver);
    heap_pools_deinit(&census->pools);
    module_set_destroy(census->modules);
    map_deinit(&census->processes);
}

static bool has_address_limit(pid_t pid)
{
    struct rlimit limit;
    return prlimit(pid, RLIMIT_AS, NULL, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

static void arrived(void *context, struct guest *guest)
{
    struct heap_census *census = context;
    if (!census->origin) census->origin = guest->arrived_at;
    uint32_t parent = (uint32_t)map_get(&census->processes, (uint64_t)guest->parent);
    struct resident *resident = alloc_zeroed(1, sizeof *resident);
    *resident = (struct resident){.process = origin_add_process(census->weaver.profile, guest->pid,
                                                                parent ? parent - 1 : PROCESS_NONE, guest->command),
                                  .stacks = {.weaver = &census->weaver,
                                             .modules = census->modules,
                                             .pools = &census->pools,
                                             .pid = guest->pid,
                                             .style = guest->runtime.layout.eval_style,
                                             .interpreter_code = guest->interpreter_code,
                                             .body = guest->body,
                                             .body_size = census->body_size},
                                  .lacks_pools = census->attached};
    resident_memory_init(&resident->memory, guest->pid);
    map_put(&census->processes, (uint64_t)guest->pid, resident->process + 1);
    census->limited |= census->attached && has_address_limit(guest->pid);
    guest->data = resident;
}

/* Stacks are named while the process lives, and with it its files. */
static bool tick(void *context, struct guest *guest)
{
    struct heap_census *census = context;
    struct resident *resident = guest->data;
    if (EXCHANGE(resident->lacks_pools, false))
        resident->pools = heap_pools_list(&census->pools, census->modules, guest->pid);
    resident_memory_update(&resident->memory, guest->pid, guest->body);
    return heap_stacks_read(&resident->stacks, RECORDS_PER_TICK);
}

static void gone(void *context, struct guest *guest)
{
    struct heap_census *census = context;
    AUTO_FREE struct resident *resident = guest->data;
    const struct heap_body *body = guest->body;
    int64_t now = clock_now(), began = body->began;
    if (began < guest->arrived_at || began > now) began = guest->arrived_at; /* a container can have its own clock */
    struct heap_stay stay = {(uint64_t)(began - census->origin), (uint64_t)(now - census->origin)};
    if (!guest->ended) resident_memory_update(&resident->memory, guest->pid, body);
    heap_stacks_read(&resident->stacks, SIZE_MAX);
    heap_weights_add(&resident->stacks, resident->process, stay, &census->sums);
    resident_memory_add(&census->memory, &resident->memory, body);
    heap_pools_settle(&resident->pools, body, guest->interpreter_code);
    VEC_FREE(&resident->pools);
    census->unmeasured |= body->unmeasured != 0;
    census->has_subinterpreters |= body->has_subinterpreters != 0;
    census->missed += body->missed;
    census->foreign += body->foreign;
    census->damaged |= resident->stacks.damaged;
    heap_stacks_deinit(&resident->stacks);
}

struct visit_plan heap_census_plan(struct heap_census *census)
{
    return (struct visit_plan){.agent = "heap",
                               .body_size = census->body_size,
                               .settings = &census->settings,
                               .settings_size = sizeof census->settings,
                               .context = census,
                               .arrived = arrived,
                               .tick = tick,
                               .gone = gone};
}

static void note_bytes(struct heap_census *census, uint64_t bytes, const char *after)
{
    AUTO_FREE char *note = alloc_printf("%s %s", amount_in(UNIT_BYTES, bytes).text, after);
    if (bytes >= LEAST_NOTED_BYTES) profile_add_note(census->weaver.profile, note);
}

void heap_census_explain(struct heap_census *census)
{
    resident_memory_note(&census->memory, &census->sums, census->attached, census->weaver.profile);
    note_bytes(census, census->sums.short_lived,
               "were in use at the end but are no leak: they are short-lived, or lie in Python's free lists.");
    note_bytes(census, census->sums.untouched, "in very large blocks were never touched, and are no leak.");
    if (census->settings.small_objects)
        profile_add_note(census->weaver.profile, "Python reuses some dead objects, such as tuples, lists and dicts. "
                                                 "Those are charged to the line that first allocated their memory.");
}

void heap_census_finish(struct heap_census *census)
{
    heap_pools_note(&census->pools, census->weaver.profile);
    if (census->has_subinterpreters)
        profile_add_note(census->weaver.profile,
                         "The program ran several interpreters, and each stack has the Python frames of only one.");
    if (census->limited)
        profile_add_note(census->weaver.profile,
                         "The target has a limit on its address space. If it had 128 MiB to spare, the attach has made "
                         "malloc set 64 MiB of that aside for threads, until the process ends.");
    if (census->unmeasured)
        profile_add_note(census->weaver.profile, "The target could not read /proc/self/pagemap, so its mappings count "
                                                 "in full although they may never have been touched.");
    note_count(
        census, "The table of stacks was full, so", census->sums.unplaced,
        "allocations stand under [truncated]; raise --stack-memory, or the limit on the target's address space.");
    note_count(census, "The agent could not record", census->missed,
               "calls of the allocator, so blocks may be missing or seem leaked.");
    note_count(census, "Another tool or allocator has taken over", census->foreign,
               "references to malloc and its kin, so blocks may be missing or seem leaked.");
    if (census->damaged)
        profile_add_note(census->weaver.profile, "The target overwrote the agent's memory, so stacks are missing.");
}
