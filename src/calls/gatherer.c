#include "calls/gatherer.h"

#include "calls/harvest.h"
#include "calls/watch.h"
#include "os/clock.h"
#include "resolve/origin.h"
#include "util/alloc.h"

struct resident {
    uint32_t process;
    struct watch watch;
};

static const struct {
    enum calls_finding finding;
    const char *note;
} notes[] = {
    {CALLS_MET_PROFILER,
     "Some threads had a profiler installed already. It was left in place, and their calls under it "
     "are not counted."},
    {CALLS_MET_TOOL, "A debugger, profiler or coverage tool was installed already. It was left in place, and the time "
                     "that it took counts towards the functions that it watched."},
    {CALLS_MET_SUBINTERPRETER, "The process has subinterpreters, whose calls are not counted."},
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
     "C code started a thread, which before Python 3.6 no hook tells of. Its first calls are not counted."},
    {CALLS_SHARED_TREE, "Many threads came and went, so some are shown together as one. Their counts are exact."},
    {CALLS_TOO_MANY_SUSPENDED, "More than a million calls were suspended at once. Counts are exact, but the others "
                               "lack their time from start to finish."},
    {CALLS_SWITCHED, "A switch between greenlets shows only at the next call or return. The time until then counts "
                     "towards the function that switched."},
    {CALLS_MET_PARTIAL, "Before Python 3.12, calls of functools.partial objects are not counted. What a partial calls "
                        "stands directly under its caller, or not at all if that is a built-in function."},
};

static void arrived(void *context, struct guest *guest)
{
    struct gatherer *gatherer = context;
    uintptr_t parent = map_get(&gatherer->processes, (uint64_t)guest->parent);
    struct resident *resident = alloc_zeroed(1, sizeof *resident);
    resident->process =
        origin_add_process(gatherer->profile, guest->pid, parent ? (uint32_t)parent - 1 : PROCESS_NONE, guest->command);
    map_put(&gatherer->processes, (uint64_t)guest->pid, resident->process + 1);
    guest->data = resident;
}

static bool tick(void *context, struct guest *guest)
{
    struct gatherer *gatherer = context;
    struct resident *resident = guest->data;
    watch_look(&resident->watch, guest, &gatherer->pages, gatherer->profile, false);
    return false;
}

static void add_notes(struct profile *profile, const struct guest *guest, const struct watch *watch)
{
    const struct calls_body *body = guest->body;
    uint32_t findings = body->findings | (watch->displaced ? CALLS_DISPLACED : 0);
    for (size_t i = 0; i < ARRAY_LENGTH(notes); i++)
        if (findings & notes[i].finding) profile_add_note(profile, notes[i].note);
    if (!guest->runtime.layout.interp_evaluator && guest->runtime.layout.tstate_use_tracing)
        profile_add_note(
            profile,
            "Before Python 3.6, a thread that C code starts is missed if it ends before another thread makes a call.");
    if (guest->restarted)
        profile_add_note(profile, "The program restarted its interpreter. The calls after that may be missing.");
}

static void gone(void *context, struct guest *guest)
{
    struct gatherer *gatherer = context;
    AUTO_FREE struct resident *resident = guest->data;
    int64_t end = clock_now();
    watch_look(&resident->watch, guest, &gatherer->pages, gatherer->profile, true);
    harvest_trees(gatherer, guest, resident->process, &resident->watch, end);
    add_notes(gatherer->profile, guest, &resident->watch);
    watch_deinit(&resident->watch);
}

struct visit_plan gatherer_init(struct gatherer *gatherer)
{
    gatherer->profile->weights = GATHERER_WEIGHTS;
    gatherer->profile->cost = WEIGHT_CPU;
    gatherer->names.profile = gatherer->markers.profile = gatherer->profile;
    page_cache_init(&gatherer->pages);
    size_t nodes = (size_t)gatherer->settings.most_stacks + CALLS_SPARE_NODES;
    return (struct visit_plan){
        .agent = "calls",
        .body_size = sizeof(struct calls_body) + nodes * sizeof(struct calls_node),
        .settings = &gatherer->settings,
        .settings_size = sizeof gatherer->settings,
        .needs_gil = true,
        .context = gatherer,
        .arrived = arrived,
        .tick = tick,
        .gone = gone,
    };
}

void gatherer_finish(struct gatherer *gatherer)
{
    namesakes_number(&gatherer->namesakes, gatherer->profile);
}

void gatherer_deinit(struct gatherer *gatherer)
{
    namesakes_deinit(&gatherer->namesakes);
    python_names_deinit(&gatherer->names);
    markers_deinit(&gatherer->markers);
    page_cache_deinit(&gatherer->pages);
    map_deinit(&gatherer->processes);
}
