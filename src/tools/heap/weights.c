#include "tools/heap/weights.h"

#include "util/alloc.h"
#include "util/macros.h"

/* A stack grows steadily if it set a record in half of the run's tenths, and in one of the last three. */
enum {
    TENTHS = 10,
    STEADY_TENTHS = 5,
    FIRST_LATE_TENTH = 7,
    BATCH_PARTS = 8,
};

/* The body's own figures, read once. */
struct tally {
    struct profile *profile;
    uint32_t process;
    struct heap_stay stay;
    uint64_t period, peak_number;
    uint64_t shutdown, run; /* nanoseconds after the start, until the shutdown or else the end */
    struct map threads;     /* by tid, plus one */
    struct map tenths;      /* by stack: those in which it grew */
    struct map batches;     /* by stack: the bytes that came and went there */
    struct map reusable;    /* by stack: the lasting bytes in objects that a free list can take */
    struct heap_sums *sums;
};

static struct heap_site site_of(const struct heap_stacks *stacks, const struct named_site *named)
{
    return *(const struct heap_site *)&stacks->body->journal[named->id + 1];
}

static struct heap_amount held_at_end(const struct tally *tally, const struct heap_site *site)
{
    return tally->shutdown ? site->at_shutdown : site->live;
}

static struct heap_amount lasting_at_end(const struct tally *tally, const struct heap_site *site)
{
    struct heap_amount held = held_at_end(tally, site);
    uint64_t bytes = tally->shutdown ? site->lasting_at_shutdown : heap_lasting_bytes(*site, tally->run);
    if (bytes >= held.bytes) return held;
    return (struct heap_amount){bytes, bytes ? MAX((unsigned __int128)held.blocks * bytes / held.bytes, 1) : 0};
}

static void note_batches(struct tally *tally, uint32_t stack, const struct heap_site *site)
{
    if (site->fall) map_put(&tally->batches, stack, map_get(&tally->batches, stack) + site->fall);
    if (site->free_list)
        map_put(&tally->reusable, stack, map_get(&tally->reusable, stack) + lasting_at_end(tally, site).bytes);
}

/* A line that makes and drops whole batches feeds the free lists, and other lines keep what they take from there. */
static bool feeds_free_list(const struct tally *tally, uint32_t stack, const struct heap_site *site)
{
    return site->free_list && map_get(&tally->reusable, stack) <= map_get(&tally->batches, stack) / BATCH_PARTS;
}

/* Growth that was mostly given back, or is about to be, is none. */
static void note_growth(struct tally *tally, uint32_t stack, const struct heap_site *site)
{
    if (!site->growth || lasting_at_end(tally, site).bytes <= site->most / 2 || feeds_free_list(tally, stack, site))
        return;
    uintptr_t tenths = map_get(&tally->tenths, stack);
    for (uint64_t slices = site->growth; slices; slices &= slices - 1) {
        uint64_t time = (uint64_t)__builtin_ctzll(slices) * HEAP_PERIODS_PER_SLICE * tally->period;
        tenths |= 1U << MIN(time / (tally->run / TENTHS + 1), TENTHS - 1);
    }
    map_put(&tally->tenths, stack, tenths);
}

static bool grows_steadily(const struct tally *tally, uint32_t stack)
{
    uintptr_t tenths = map_get(&tally->tenths, stack);
    return __builtin_popcountl(tenths) >= STEADY_TENTHS && tenths >> FIRST_LATE_TENTH;
}

static struct heap_amount kept_at(const struct tally *tally, uint32_t stack, const struct heap_site *site)
{
    struct heap_amount lasting = lasting_at_end(tally, site);
    bool fits_free_list = site->free_list && lasting.blocks <= site->free_list && !grows_steadily(tally, stack);
    return fits_free_list || feeds_free_list(tally, stack, site) ? (struct heap_amount){0} : lasting;
}

static struct heap_amount settle_leak(struct tally *tally, const struct named_site *named, const struct heap_site *site)
{
    uint64_t held = held_at_end(tally, site).bytes, untouched = MIN(site->untouched, held);
    tally->sums->held += held - untouched;
    tally->sums->untouched += untouched;
    if (named->pool) {
        named->pool->is_hidden = true;
        named->pool->held += held;
        return (struct heap_amount){0};
    }
    struct heap_amount leaked = kept_at(tally, named->stack, site);
    leaked.bytes = MIN(leaked.bytes, held - untouched);
    tally->sums->short_lived += held - untouched - leaked.bytes;
    /* A library that gives its memory back at exit has not leaked it, unless there was ever more of it. */
    if (!grows_steadily(tally, named->stack)) {
        leaked.bytes -= MIN(site->at_exit.bytes, leaked.bytes);
        leaked.blocks -= MIN(site->at_exit.blocks, leaked.blocks);
    }
    if (!leaked.bytes && site->stack.flags & HEAP_SITE_MAPPING) leaked.blocks = 0;
    return leaked;
}

static uint32_t thread_of(struct tally *tally, int32_t tid)
{
    if (!map_get(&tally->threads, (uint32_t)tid))
        map_put(&tally->threads, (uint32_t)tid, profile_add_thread(tally->profile, tally->process, tid, "") + 1);
    return (uint32_t)map_get(&tally->threads, (uint32_t)tid) - 1;
}

static void add_site(struct tally *tally, const struct named_site *named, const struct heap_site *site)
{
    struct heap_amount leaked = settle_leak(tally, named, site);
    struct profile_entry entry = {
        thread_of(tally, named->tid),
        named->stack,
        {[WEIGHT_ALLOCATED] = site->allocated.bytes,
         [WEIGHT_ALLOCATIONS] = site->allocated.blocks,
         [WEIGHT_PEAK] = site->peak_number == tally->peak_number ? site->at_peak : site->live.bytes,
         [WEIGHT_LEAKED] = leaked.bytes,
         [WEIGHT_LEAKED_BLOCKS] = leaked.blocks,
         [WEIGHT_UNFREED] = tally->shutdown ? MIN(site->live.bytes, leaked.bytes) : 0,
         [WEIGHT_GROWING] = grows_steadily(tally, named->stack) ? leaked.bytes : 0}};
    profile_add_sample(tally->profile, TIME_NONE, &entry);
}

static void add_reading(const struct tally *tally, uint64_t time, uint64_t bytes)
{
    time = tally->stay.start + MIN(time, MIN(tally->run, tally->stay.end - tally->stay.start));
    VEC_PUSH(&tally->profile->memory, (struct memory_reading){time, tally->process, bytes});
}

/* Each period shows its highest point, and a quiet stretch stays level. They end where leaks are counted. */
static void add_readings(const struct tally *tally, const struct heap_period *periods, uint64_t held)
{
    uint64_t level = 0;
    add_reading(tally, 0, 0);
    for (size_t i = 0, quiet_since = 0; i < HEAP_PERIODS && i * tally->period <= tally->run; i++) {
        struct heap_period period = periods[i];
        if (!period.most || !period.last) continue;
        if (quiet_since < i) add_reading(tally, i * tally->period, level);
        add_reading(tally, i * tally->period + tally->period / 2, period.most - 1);
        level = period.last - 1;
        quiet_since = i + 1;
        bool rests = quiet_since == HEAP_PERIODS || !periods[quiet_since].most;
        if (rests && period.last != period.most) add_reading(tally, quiet_since * tally->period, level);
    }
    add_reading(tally, UINT64_MAX, held);
}

void heap_weights_add(const struct heap_stacks *stacks, uint32_t process, struct heap_stay stay, struct heap_sums *sums)
{
    const struct heap_body *body = stacks->body;
    uint32_t shift = body->period_shift;
    struct tally tally = {.profile = stacks->builder->profile,
                          .process = process,
                          .stay = stay,
                          .period = UINT64_C(1) << MIN(shift, HEAP_LAST_PERIOD_SHIFT),
                          .peak_number = body->peak_number,
                          .shutdown = body->shutdown,
                          .sums = sums};
    tally.run = tally.shutdown ? tally.shutdown : stay.end - stay.start;
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        note_batches(&tally, named->stack, &site);
    }
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        note_growth(&tally, named->stack, &site);
    }
    uint64_t held = 0;
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        if (site.allocated.blocks) add_site(&tally, named, &site);
        if (named->unplaced) sums->unplaced += site.allocated.blocks;
        held += held_at_end(&tally, &site).bytes;
    }
    add_readings(&tally, body->periods, held);
    map_deinit(&tally.threads);
    map_deinit(&tally.tenths);
    map_deinit(&tally.batches);
    map_deinit(&tally.reusable);
}
