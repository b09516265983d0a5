#include "agent/heap/mappings.h"

#include "agent/heap/records.h"
#include "agent/heap/resident.h"
#include "util/macros.h"

enum {
    SHORTEST_PAUSE_NS = 10000000,
    PAUSE_PER_WORK = 50,
};

static uint64_t next_measurement;
static bool has_fresh;

void mappings_open(void)
{
    ranges_open();
    next_measurement = 0;
}

static uint64_t weigh(const struct range *range)
{
    if (!(records_site(range->site)->stack.flags & HEAP_SITE_MAPPING)) return range->size;
    uint64_t touched;
    if (resident_touched(range->address, range->size, &touched)) return touched;
    shared_body()->unmeasured = true;
    return range->size;
}

static void grow(uint32_t site, uint64_t bytes, uint32_t blocks)
{
    totals_count_allocation(site, bytes, blocks);
    totals_add_live(site, bytes, blocks);
}

void mappings_add(struct range range, bool is_new)
{
    range.is_fresh = is_new && records_site(range.site)->stack.flags & HEAP_SITE_MAPPING;
    range.weight = range.is_fresh ? 0 : weigh(&range);
    has_fresh |= range.is_fresh;
    if (ranges_add(&range))
        grow(range.site, range.weight, 1);
    else
        shared_body()->missed++;
}

static void measure(struct range *range)
{
    uint64_t before = range->weight;
    range->weight = weigh(range);
    range->is_fresh = false;
    if (range->weight > before) grow(range->site, range->weight - before, 0);
    if (range->weight < before) totals_remove_live(range->site, before - range->weight, 0, RELEASE_FREE);
}

static void measure_if_fresh(struct range *range)
{
    if (range->is_fresh) measure(range);
}

/* Memory is about to fall, so this may be the peak. Mappings that were never measured are measured first. */
uint32_t mappings_remove(uint64_t start, uint64_t end, enum release release)
{
    if (has_fresh && ranges_overlap(start, end)) {
        ranges_each(measure_if_fresh);
        has_fresh = false;
    }
    uint32_t site = 0;
    for (struct piece piece; ranges_cut(start, end, weigh, &piece); site = piece.site) {
        if (piece.unweighed) grow(piece.site, piece.unweighed, 0);
        totals_remove_live(piece.site, piece.weight + piece.unweighed, piece.count, release);
    }
    return site;
}

void mappings_measure(void)
{
    uint64_t began = agent_clock(CLOCK_MONOTONIC);
    ranges_each(measure);
    next_measurement = totals_time() + MAX(PAUSE_PER_WORK * (agent_clock(CLOCK_MONOTONIC) - began), SHORTEST_PAUSE_NS);
}

void mappings_measure_if_due(void)
{
    if (totals_time() >= next_measurement) mappings_measure();
}
