/*
 * The engine that reads a running thread without stopping it. One reading can splice two stacks into one that never
 * happened, so it keeps only the callers that several readings agree on, and marks the rest as unstable.
 */
#include "sampler/engine_read.h"

#include "cpython/frames.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    FEWEST_READINGS = 2,
    STABLE_READINGS = 3,
    UNSTABLE_READINGS = 6, /* once two have differed, more are needed to rule out agreement by chance */
    CAREFUL_SAMPLES = 8,   /* after an unstable one take twice the readings: fast code can tear many of them alike */
    MOST_ATTEMPTS = 16
};

struct read_engine {
    struct poller poller;
    entry_list agreed;
    bool unstable;
};

/* Drops the markers, which are of no use without a C stack. Returns false if the reading is plainly torn. */
static bool take_reading(struct copier *copier, struct target *target, struct thread *thread, bool reversed)
{
    page_list *pages = &thread->pages; /* fetched in the other order, they tear in another way */
    for (size_t i = 0; reversed && i < pages->count / 2; i++)
        pages->items[i] = EXCHANGE(pages->items[pages->count - 1 - i], pages->items[i]);
    copier_copy_python(copier, target, thread, 0);
    entry_list *entries = &copier->python.entries;
    size_t kept = 0;
    VEC_EACH (entry, entries)
        if (entry->kind != ENTRY_MARKER) entries->items[kept++] = *entry;
    entries->count = kept;
    VEC_EACH (entry, entries)
        if (!entry->value || entry->instruction == INSTRUCTION_UNKNOWN) return false;
    return !(copier->snapshot.flags & SNAPSHOT_FRAMES_BROKEN);
}

/* Both lists are innermost first. A caller that has moved on is kept, but not what it called. */
static void keep_common_callers(struct read_engine *engine, const entry_list *reading)
{
    entry_list *agreed = &engine->agreed;
    size_t ours = agreed->count, theirs = reading->count;
    while (ours && theirs && agreed->items[ours - 1].value == reading->items[theirs - 1].value) {
        if (agreed->items[--ours].instruction == reading->items[--theirs].instruction) continue;
        /* While JIT code runs, a frame that was no caller throughout may hold an old instruction. */
        frame_add_jit_bits(&agreed->items[ours], frame_jit_bits(agreed->items) | frame_jit_bits(reading->items));
        break;
    }
    engine->unstable = engine->unstable || ours || theirs;
    agreed->count -= ours;
    for (size_t i = 0; ours && i < agreed->count; i++) agreed->items[i] = agreed->items[i + ours];
}

/*
 * A stack can look empty for a moment, as 3.11 enters its eval loop. Such readings count only as a majority: one of
 * them would otherwise leave nothing that all agree on.
 */
static void find_agreement(struct read_engine *engine, struct target *target, struct thread *thread)
{
    struct copier *copier = &engine->poller.copier;
    engine->agreed.count = 0;
    engine->unstable = false;
    int with_frames = 0, empty = 0, factor = thread->careful_samples ? 2 : 1;
    for (int attempt = 0; attempt < factor * MOST_ATTEMPTS; attempt++) {
        if (MAX(with_frames, empty) >= factor * (engine->unstable ? UNSTABLE_READINGS : STABLE_READINGS)) break;
        if (!take_reading(copier, target, thread, attempt % 2)) continue;
        if (!copier->python.entries.count)
            empty++;
        else if (with_frames++)
            keep_common_callers(engine, &copier->python.entries);
        else
            engine->agreed = EXCHANGE(copier->python.entries, engine->agreed);
        if (with_frames && empty) engine->unstable = true;
    }
    if (with_frames < MAX(empty, FEWEST_READINGS)) engine->agreed.count = 0;
    if (MAX(with_frames, empty) < FEWEST_READINGS) engine->unstable = true;
}

void engine_read_copy(struct poller *poller, struct target *target, struct thread *thread)
{
    struct read_engine *engine = (struct read_engine *)poller;
    struct copier *copier = &poller->copier;
    find_agreement(engine, target, thread);
    copier->python.entries = EXCHANGE(engine->agreed, copier->python.entries);
    copier->snapshot.flags &= ~(uint32_t)SNAPSHOT_FRAMES_BROKEN;
    thread->careful_samples = engine->unstable ? CAREFUL_SAMPLES : MAX(thread->careful_samples - 1, 0);
    if (engine->unstable) copier->snapshot.flags |= SNAPSHOT_UNSTABLE;
}

static void sample_runner(struct poller *poller, struct target *target, struct thread *thread)
{
    if (!poller_book(poller, thread)) return;
    engine_read_copy(poller, target, thread);
    poller_deliver(poller, target, thread, poller->tick.time);
}

void *engine_read_create(const struct engine_context *context, struct error *error)
{
    (void)error;
    struct read_engine *engine = alloc_zeroed(1, sizeof *engine);
    poller_init(&engine->poller, context);
    engine->poller.sample_runner = sample_runner;
    return &engine->poller;
}

void engine_read_destroy(void *poller)
{
    struct read_engine *engine = poller;
    poller_deinit(poller);
    VEC_FREE(&engine->agreed);
    free(engine);
}

const struct engine engine_read = {.name = "read",
                                   .polls = true,
                                   .create = engine_read_create,
                                   .step = poller_step,
                                   .held_cpu = poller_held_cpu,
                                   .destroy = engine_read_destroy};
