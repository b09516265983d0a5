#include "heap/census.h"

#include "os/clock.h"
#include "profile/amount.h"
#include "resolve/origin.h"
#include "util/alloc.h"

enum {
    RECORDS_PER_TICK = 2000
};

struct resident {
    uint32_t process;
    struct heap_stacks stacks;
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
    module_set_destroy(census->modules);
    map_deinit(&census->processes);
}

static void arrived(void *context, struct guest *guest)
{
    struct heap_census *census = context;
    if (!census->origin) census->origin = guest->arrived_at;
    uint32_t parent = (uint32_t)map_get(&census->processes, (uint64_t)guest->parent);
    struct resident *resident = alloc_zeroed(1, sizeof *resident);
    *resident = (struct resident){
        origin_add_process(census->weaver.profile, guest->pid, parent ? parent - 1 : PROCESS_NONE, guest->command),
        {.weaver = &census->weaver,
         .modules = census->modules,
         .pid = guest->pid,
         .style = guest->runtime.layout.eval_style,
         .interpreter_code = guest->interpreter_code,
         .body = guest->body,
         .body_size = census->body_size}};
    map_put(&census->processes, (uint64_t)guest->pid, resident->process + 1);
    guest->data = resident;
}

/* Stacks are named while the process lives, and with it its files. */
static bool tick(void *context, struct guest *guest)
{
    (void)context;
    return heap_stacks_read(&((struct resident *)guest->data)->stacks, RECORDS_PER_TICK);
}

static void gone(void *context, struct guest *guest)
{
    struct heap_census *census = context;
    AUTO_FREE struct resident *resident = guest->data;
    const struct heap_body *body = guest->body;
    int64_t now = clock_now(), began = body->began;
    if (began < guest->arrived_at || began > now) began = guest->arrived_at; /* a container can have its own clock */
    struct heap_stay stay = {(uint64_t)(began - census->origin), (uint64_t)(now - census->origin)};
    heap_stacks_read(&resident->stacks, SIZE_MAX);
    census->unplaced += heap_weights_add(&resident->stacks, resident->process, stay);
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

void heap_census_finish(struct heap_census *census)
{
    note_count(census, "The table of stacks was full, so", census->unplaced,
               "allocations stand under [truncated]; raise --stack-memory.");
    note_count(census, "The agent could not record", census->missed,
               "calls of the allocator, so blocks may be missing or seem leaked.");
    note_count(census, "Another tool or allocator has taken over", census->foreign,
               "references to malloc and its kin, so blocks may be missing or seem leaked.");
    if (census->damaged)
        profile_add_note(census->weaver.profile, "The target overwrote the agent's memory, so stacks are missing.");
}
