#include "tools/top/tally.h"

#include <string.h>

#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

void tally_init(struct tally *tally, const struct profile *profile)
{
    *tally = (struct tally){.profile = profile, .period = 1};
}

void tally_deinit(struct tally *tally)
{
    VEC_FREE(&tally->first.entries);
    VEC_FREE(&tally->previous.entries);
    VEC_FREE(&tally->latest.entries);
}

static void take_reading(struct reading *reading, uint64_t time, const struct profile_entry *entries, size_t count)
{
    reading->time = time;
    VEC_RESERVE(&reading->entries, count);
    if (count) memcpy(reading->entries.items, entries, count * sizeof *entries);
    reading->entries.count = count;
}

static void copy_reading(struct reading *to, const struct reading *from)
{
    take_reading(to, from->time, from->entries.items, from->entries.count);
}

/*
 * Samples arrive a little late, so by the clock a busy thread would have now 98% and now 102%. A thread that was
 * sampled throughout measures the period as the samples do.
 */
static void measure_period(struct tally *tally)
{
    AUTO_FREE uint64_t *sampled = alloc_zeroed(tally->profile->threads.count + 1, sizeof *sampled);
    uint64_t longest = 0, elapsed = tally->latest.time - tally->previous.time;
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        if (!usage.task && tally->profile->threads.items[usage.thread].tid) sampled[usage.thread] += usage.wall.recent;
        longest = MAX(longest, sampled[usage.thread]);
    }
    tally->period = MAX(longest >= elapsed - elapsed / 5 ? longest : elapsed, 1);
}

void tally_advance(struct tally *tally, uint64_t time)
{
    tally->previous = EXCHANGE(tally->latest, tally->previous);
    take_reading(&tally->latest, MAX(time, tally->previous.time), tally->profile->entries.items,
                 tally->profile->entries.count);
    measure_period(tally);
}

void tally_reset(struct tally *tally)
{
    copy_reading(&tally->first, &tally->latest);
    copy_reading(&tally->previous, &tally->latest);
}

void tally_widen(struct tally *tally)
{
    copy_reading(&tally->previous, &tally->first);
    measure_period(tally);
}

/* For each thread, the id under which its time is kept from now on. */
static uint32_t *map_to_pools(struct profile *profile, const uint32_t *threads, size_t count)
{
    uint32_t *new_ids = alloc_zeroed(profile->threads.count, sizeof *new_ids);
    AUTO_FREE uint32_t *pools = alloc_zeroed(profile->processes.count, sizeof *pools); /* by process: id plus one */
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        new_ids[id] = id;
        if (!profile->threads.items[id].tid && strcmp(profile->threads.items[id].name, PROFILE_UNSAMPLED_THREAD) != 0)
            pools[profile->threads.items[id].process] = id + 1;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t process = profile->threads.items[threads[i]].process;
        if (!pools[process]) pools[process] = profile_add_thread(profile, process, 0, "ended threads") + 1;
        new_ids[threads[i]] = pools[process] - 1;
    }
    return new_ids;
}

void tally_pool(struct tally *tally, struct profile *profile, const uint32_t *threads, size_t count)
{
    AUTO_FREE uint32_t *new_ids = map_to_pools(profile, threads, count);
    struct map *index = &profile->entry_index;
    struct reading *readings[] = {&tally->first, &tally->previous, &tally->latest};
    for (size_t i = 0; i < ARRAY_LENGTH(readings); i++)
        readings[i]->entries.count =
            profile_join_entries(readings[i]->entries.items, readings[i]->entries.count, new_ids, index);
    profile->entries.count = profile_join_entries(profile->entries.items, profile->entries.count, new_ids, index);
}

size_t tally_count(const struct tally *tally)
{
    return tally->latest.entries.count;
}

static uint64_t weight_at(const struct reading *reading, size_t entry, enum weight weight)
{
    return entry < reading->entries.count ? reading->entries.items[entry].weights[weight] : 0;
}

static struct tallied tallied_of(const struct tally *tally, size_t entry, enum weight weight)
{
    uint64_t latest = weight_at(&tally->latest, entry, weight);
    return (struct tallied){latest - weight_at(&tally->previous, entry, weight),
                            latest - weight_at(&tally->first, entry, weight)};
}

static uint64_t part_of(uint64_t time, uint64_t part, uint64_t whole)
{
    return part >= whole ? (part ? time : 0) : (uint64_t)((double)time * (double)part / (double)whole);
}

static const struct frame *leaf_of(const struct profile *profile, uint32_t stack)
{
    return &profile->frames.items[profile->stacks.items[stack].frame];
}

/* A task's stack ends in [await], unless it changed while it was read. */
static bool is_suspended_task(const struct profile *profile, uint32_t stack)
{
    const struct frame *leaf = leaf_of(profile, stack);
    if (leaf->kind != FRAME_FAILURE) return leaf->kind == FRAME_WAIT && strcmp(leaf->name, "[await]") == 0;
    while (profile->stacks.items[stack].parent != STACK_EMPTY) stack = profile->stacks.items[stack].parent;
    const struct frame *root = leaf_of(profile, stack);
    return root->kind == FRAME_RUNTIME && text_starts_with(root->name, "task ");
}

struct usage tally_usage(const struct tally *tally, size_t entry)
{
    const struct profile_entry *latest = &tally->latest.entries.items[entry];
    struct usage usage = {.thread = latest->thread,
                          .stack = latest->stack,
                          .samples = tallied_of(tally, entry, WEIGHT_SAMPLES),
                          .wall = tallied_of(tally, entry, WEIGHT_WALL)};
    struct tallied held = tallied_of(tally, entry, WEIGHT_GIL);
    usage.gil = (struct tallied){part_of(usage.wall.recent, held.recent, usage.samples.recent),
                                 part_of(usage.wall.sum, held.sum, usage.samples.sum)};
    if (usage.stack == STACK_EMPTY) return usage;
    const struct frame *leaf = leaf_of(tally->profile, usage.stack);
    usage.wait = leaf->kind == FRAME_WAIT ? leaf : NULL;
    usage.task = is_suspended_task(tally->profile, usage.stack);
    return usage;
}

bool tally_in_scope(const struct tally *tally, uint32_t thread, struct scope scope)
{
    if (scope.kind == SCOPE_PROCESS) return tally->profile->threads.items[thread].process == scope.id;
    return scope.kind == SCOPE_ALL || thread == scope.id;
}

double tally_percent(const struct tally *tally, uint64_t recent)
{
    return 100 * (double)recent / (double)tally->period;
}

struct profile tally_excerpt(const struct tally *tally, struct scope scope, enum counting counting)
{
    struct profile excerpt = *tally->profile;
    excerpt.entries = (__typeof__(excerpt.entries)){0};
    excerpt.start += (int64_t)tally->first.time;
    excerpt.duration = tally->latest.time - tally->first.time;
    excerpt.cost = counting == COUNT_ON_CPU ? WEIGHT_CPU : WEIGHT_WALL;
    if (counting == COUNT_ON_CPU) excerpt.weights &= ~WEIGHT_BIT(WEIGHT_WALL);
    /* The split is of all threads, since the start. */
    bool whole = scope.kind == SCOPE_ALL && !tally->first.time && counting != COUNT_GIL;
    for (int kind = 0; kind < TIME_KIND_COUNT; kind++)
        if (!whole || (counting == COUNT_ON_CPU && kind >= TIME_GIL)) excerpt.split[kind] = 0;
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        struct profile_entry entry = {.thread = usage.thread, .stack = usage.stack};
        for (int weight = 0; weight < WEIGHT_COUNT; weight++) entry.weights[weight] = tallied_of(tally, i, weight).sum;
        if (counting == COUNT_GIL && !usage.task) entry.weights[WEIGHT_SAMPLES] = entry.weights[WEIGHT_GIL];
        uint64_t counted = usage_counted(&usage, counting).sum;
        entry.weights[WEIGHT_WALL] = counting == COUNT_ON_CPU ? 0 : counted;
        if (counted && tally_in_scope(tally, usage.thread, scope)) VEC_PUSH(&excerpt.entries, entry);
    }
    return excerpt;
}

struct tallied usage_counted(const struct usage *usage, enum counting counting)
{
    if (usage->task || counting == COUNT_ALL) return usage->wall;
    if (counting == COUNT_GIL) return usage->gil;
    return usage->wait ? (struct tallied){0} : usage->wall;
}

void tallied_add(struct tallied *sum, struct tallied more)
{
    sum->recent += more.recent;
    sum->sum += more.sum;
}
