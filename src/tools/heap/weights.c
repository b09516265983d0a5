#include "tools/heap/weights.h"

#include "util/macros.h"

/* A stack grows steadily if it reached a new maximum in half of the run's tenths, and in one of the last three. */
enum {
    TENTHS = 10,
    STEADY_TENTHS = 5,
    FIRST_LATE_TENTH = 7,
    BATCH_PARTS = 8,
};

/* The body's own figures, read once. */
struct process_totals {
    struct profile *profile;
    uint32_t process;
    struct heap_interval interval;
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
    return *(const struct heap_site *)&stacks->body->records[named->id + 1];
}

static struct heap_amount held_at_end(const struct process_totals *totals, const struct heap_site *site)
{
    return totals->shutdown ? site->at_shutdown : site->live;
}

static struct heap_amount lasting_at_end(const struct process_totals *totals, const struct heap_site *site)
{
    struct heap_amount held = held_at_end(totals, site);
    uint64_t bytes = totals->shutdown ? site->lasting_at_shutdown : heap_lasting_bytes(*site, totals->run);
    if (bytes >= held.bytes) return held;
    return (struct heap_amount){bytes, bytes ? MAX((unsigned __int128)held.blocks * bytes / held.bytes, 1) : 0};
}

static void note_batches(struct process_totals *totals, uint32_t stack, const struct heap_site *site)
{
    if (site->fall) map_put(&totals->batches, stack, map_get(&totals->batches, stack) + site->fall);
    if (site->free_list)
        map_put(&totals->reusable, stack, map_get(&totals->reusable, stack) + lasting_at_end(totals, site).bytes);
}

/* A line that frees whole batches fills the free lists. What seems left of them was reused by other lines. */
static bool feeds_free_list(const struct process_totals *totals, uint32_t stack, const struct heap_site *site)
{
    return site->free_list && map_get(&totals->reusable, stack) <= map_get(&totals->batches, stack) / BATCH_PARTS;
}

/* Growth does not count if most of it was freed again, or is about to be. */
static void note_growth(struct process_totals *totals, uint32_t stack, const struct heap_site *site)
{
    if (!site->growth || lasting_at_end(totals, site).bytes <= site->most / 2 || feeds_free_list(totals, stack, site))
        return;
    uintptr_t tenths = map_get(&totals->tenths, stack);
    for (uint64_t slices = site->growth; slices; slices &= slices - 1) {
        uint64_t time = (uint64_t)__builtin_ctzll(slices) * HEAP_PERIODS_PER_SLICE * totals->period;
        tenths |= 1U << MIN(time / (totals->run / TENTHS + 1), TENTHS - 1);
    }
    map_put(&totals->tenths, stack, tenths);
}

static bool grows_steadily(const struct process_totals *totals, uint32_t stack)
{
    uintptr_t tenths = map_get(&totals->tenths, stack);
    return __builtin_popcountl(tenths) >= STEADY_TENTHS && tenths >> FIRST_LATE_TENTH;
}

static struct heap_amount kept_at(const struct process_totals *totals, uint32_t stack, const struct heap_site *site)
{
    struct heap_amount lasting = lasting_at_end(totals, site);
    bool fits_free_list = site->free_list && lasting.blocks <= site->free_list && !grows_steadily(totals, stack);
    return fits_free_list || feeds_free_list(totals, stack, site) ? (struct heap_amount){0} : lasting;
}

static struct heap_amount compute_leak(struct process_totals *totals, const struct named_site *named,
                                       const struct heap_site *site)
{
    uint64_t held = held_at_end(totals, site).bytes, untouched = MIN(site->untouched, held);
    totals->sums->held += held - untouched;
    totals->sums->untouched += untouched;
    if (named->pool) {
        named->pool->is_hidden = true;
        named->pool->held += held;
        return (struct heap_amount){0};
    }
    struct heap_amount leaked = kept_at(totals, named->stack, site);
    leaked.bytes = MIN(leaked.bytes, held - untouched);
    totals->sums->short_lived += held - untouched - leaked.bytes;
    /* Memory that a library frees at exit is no leak, unless it was growing steadily. */
    if (!grows_steadily(totals, named->stack)) {
        leaked.bytes -= MIN(site->at_exit.bytes, leaked.bytes);
        leaked.blocks -= MIN(site->at_exit.blocks, leaked.blocks);
    }
    if (!leaked.bytes && site->stack.flags & HEAP_SITE_MAPPING) leaked.blocks = 0;
    return leaked;
}

static uint32_t thread_of(struct process_totals *totals, int32_t tid)
{
    if (!map_get(&totals->threads, (uint32_t)tid))
        map_put(&totals->threads, (uint32_t)tid, profile_add_thread(totals->profile, totals->process, tid, "") + 1);
    return (uint32_t)map_get(&totals->threads, (uint32_t)tid) - 1;
}

static void add_site(struct process_totals *totals, const struct named_site *named, const struct heap_site *site)
{
    struct heap_amount leaked = compute_leak(totals, named, site);
    struct profile_entry entry = {
        thread_of(totals, named->tid),
        named->stack,
        {[WEIGHT_ALLOCATED] = site->allocated.bytes,
         [WEIGHT_ALLOCATIONS] = site->allocated.blocks,
         [WEIGHT_PEAK] = site->peak_number == totals->peak_number ? site->at_peak : site->live.bytes,
         [WEIGHT_LEAKED] = leaked.bytes,
         [WEIGHT_LEAKED_BLOCKS] = leaked.blocks,
         [WEIGHT_UNFREED] = totals->shutdown ? MIN(site->live.bytes, leaked.bytes) : 0,
         [WEIGHT_GROWING] = grows_steadily(totals, named->stack) ? leaked.bytes : 0}};
    profile_add_sample(totals->profile, TIME_NONE, &entry);
}

static void add_reading(const struct process_totals *totals, uint64_t time, uint64_t bytes)
{
    time = totals->interval.start + MIN(time, MIN(totals->run, totals->interval.end - totals->interval.start));
    VEC_PUSH(&totals->profile->memory, (struct memory_reading){time, totals->process, bytes});
}

/* Adds each period's highest point, and keeps quiet stretches level. The readings end when leaks are counted. */
static void add_readings(const struct process_totals *totals, const struct heap_period *periods, uint64_t held)
{
    uint64_t level = 0;
    add_reading(totals, 0, 0);
    for (size_t i = 0, quiet_since = 0; i < HEAP_PERIODS && i * totals->period <= totals->run; i++) {
        struct heap_period period = periods[i];
        if (!period.most || !period.last) continue;
        if (quiet_since < i) add_reading(totals, i * totals->period, level);
        add_reading(totals, i * totals->period + totals->period / 2, period.most - 1);
        level = period.last - 1;
        quiet_since = i + 1;
        bool rests = quiet_since == HEAP_PERIODS || !periods[quiet_since].most;
        if (rests && period.last != period.most) add_reading(totals, quiet_since * totals->period, level);
    }
    add_reading(totals, UINT64_MAX, held);
}

void heap_weights_add(const struct heap_stacks *stacks, uint32_t process, struct heap_interval interval,
                      struct heap_sums *sums)
{
    const struct heap_body *body = stacks->body;
    uint32_t shift = body->period_shift;
    struct process_totals totals = {.profile = stacks->builder->profile,
                                    .process = process,
                                    .interval = interval,
                                    .period = UINT64_C(1) << MIN(shift, HEAP_LAST_PERIOD_SHIFT),
                                    .peak_number = body->peak_number,
                                    .shutdown = body->shutdown,
                                    .sums = sums};
    totals.run = totals.shutdown ? totals.shutdown : interval.end - interval.start;
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        note_batches(&totals, named->stack, &site);
    }
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        note_growth(&totals, named->stack, &site);
    }
    uint64_t held = 0;
    VEC_EACH (named, &stacks->sites) {
        struct heap_site site = site_of(stacks, named);
        if (site.allocated.blocks) add_site(&totals, named, &site);
        if (named->overflow) sums->overflow += site.allocated.blocks;
        held += held_at_end(&totals, &site).bytes;
    }
    add_readings(&totals, body->periods, held);
    map_deinit(&totals.threads);
    map_deinit(&totals.tenths);
    map_deinit(&totals.batches);
    map_deinit(&totals.reusable);
}
