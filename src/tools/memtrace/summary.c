#include "tools/memtrace/summary.h"

enum {
    PAGE_BITS = 12,
    UNITS_IN_FOOTPRINT = 64,
    MOST_FOOTPRINTS = (1 << 22) - 1, /* the map then takes 128 MB */
    ALL_FUNCTIONS = -1,
};

void trace_summary_init(struct trace_summary *summary, const struct summary_caches *caches)
{
    *summary = (struct trace_summary){.caches = *caches, .most_footprints = MOST_FOOTPRINTS};
    cache_init(&summary->data, caches->first);
    cache_init(&summary->instructions, caches->first);
    cache_init(&summary->last, caches->last);
}

void trace_summary_deinit(struct trace_summary *summary)
{
    cache_deinit(&summary->data);
    cache_deinit(&summary->instructions);
    cache_deinit(&summary->last);
    map_deinit(&summary->footprints);
    VEC_FREE(&summary->rows);
}

/* The key of a function's set of cache lines. Its bitwise complement is the key of its set of pages. */
static uint64_t owner_of(uint32_t process, uint32_t function)
{
    return map_hash(&function, sizeof function, process);
}

/* Adds a line or a page to a set, which is kept as footprints: bitmaps of neighbours. Returns whether it is new. */
static bool add_to_set(struct trace_summary *summary, uint64_t owner, uint64_t unit)
{
    uint64_t key = owner ^ unit / UNITS_IN_FOOTPRINT, bit = UINT64_C(1) << unit % UNITS_IN_FOOTPRINT;
    uint64_t footprint = map_get(&summary->footprints, key);
    if (footprint & bit) return false;
    if (!footprint && summary->footprints.count >= summary->most_footprints) {
        summary->overflowed = true;
        return false;
    }
    map_put(&summary->footprints, key, footprint | bit);
    return true;
}

/* The function that makes the current accesses. */
struct accessor {
    uint32_t process, function;
    uint64_t owner;
    uint64_t *counts;
};

static void touch_line(struct trace_summary *summary, const struct accessor *accessor, uint64_t line)
{
    if (!add_to_set(summary, accessor->owner, line)) return;
    uint64_t page = line >> (PAGE_BITS - summary->data.line_bits), all = owner_of(accessor->process, ALL_FUNCTIONS);
    accessor->counts[SUMMARY_LINES]++;
    accessor->counts[SUMMARY_PAGES] += add_to_set(summary, ~accessor->owner, page);
    summary->lines += add_to_set(summary, all, line);
    summary->pages += add_to_set(summary, ~all, page);
}

static void add_data(struct trace_summary *summary, const struct accessor *accessor, const struct trace_access *access)
{
    uint64_t *counts = accessor->counts;
    counts[SUMMARY_ACCESSES]++;
    counts[SUMMARY_READS] += access->kind != TRACE_WRITE;
    counts[SUMMARY_WRITES] += access->kind != TRACE_READ;
    counts[SUMMARY_IN_REGION + access->region]++;
    int bits = summary->data.line_bits;
    for (uint64_t line = access->address >> bits; line <= (access->address + access->size - 1) >> bits; line++)
        touch_line(summary, accessor, line);
    if (!cache_misses(&summary->data, accessor->process, access->address, access->size)) return;
    counts[SUMMARY_FIRST_MISSES]++;
    counts[SUMMARY_LAST_MISSES] += cache_misses(&summary->last, accessor->process, access->address, access->size);
}

static void add_fetch(struct trace_summary *summary, uint32_t process, const struct trace_access *access)
{
    summary->fetches++;
    if (!cache_misses(&summary->instructions, process, access->address, access->size)) return;
    summary->first_fetch_misses++;
    summary->last_fetch_misses += cache_misses(&summary->last, process, access->address, access->size);
}

static bool add_batch(void *context, const struct memtrace *trace, const struct trace_batch *batch)
{
    struct trace_summary *summary = context;
    while (summary->rows.count < trace->functions.count) VEC_PUSH(&summary->rows, (struct summary_row){{0}});
    struct accessor accessor = {0};
    for (const struct trace_access *access = batch->accesses; access < batch->accesses + batch->count; access++) {
        if (!accessor.counts || access->function != accessor.function)
            accessor = (struct accessor){batch->process, access->function, owner_of(batch->process, access->function),
                                         summary->rows.items[access->function].counts};
        if (access->kind == TRACE_FETCH)
            add_fetch(summary, batch->process, access);
        else
            add_data(summary, &accessor, access);
    }
    return true;
}

struct trace_consumer trace_summary_consumer(struct trace_summary *summary)
{
    return (struct trace_consumer){.accesses = add_batch, .context = summary};
}

struct summary_row trace_summary_total(const struct trace_summary *summary)
{
    struct summary_row total = {{0}};
    VEC_EACH (row, &summary->rows)
        for (int i = 0; i < SUMMARY_COUNTS; i++) total.counts[i] += row->counts[i];
    total.counts[SUMMARY_LINES] = summary->lines;
    total.counts[SUMMARY_PAGES] = summary->pages;
    return total;
}
