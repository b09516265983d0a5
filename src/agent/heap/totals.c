#include "agent/heap/totals.h"

#include "agent/heap/records.h"
#include "util/macros.h"

static uint64_t last_time;

/* The coarse clock ticks only every few milliseconds, but costs a quarter of the exact one. */
static uint64_t elapsed(void)
{
    return last_time = agent_clock(CLOCK_MONOTONIC_COARSE) - (uint64_t)shared_body()->began;
}

uint64_t totals_time(void)
{
    return last_time;
}

void totals_open(void)
{
    shared_body()->began = (int64_t)agent_clock(CLOCK_MONOTONIC_COARSE);
    last_time = 0;
    shared_body()->period_shift = HEAP_FIRST_PERIOD_SHIFT;
}

static uint64_t halve_slices(uint64_t slices)
{
    uint64_t halved = 0;
    for (; slices; slices &= slices - 1) halved |= UINT64_C(1) << __builtin_ctzll(slices) / 2;
    return halved;
}

static void double_periods(struct heap_body *body)
{
    for (size_t i = 0; i < HEAP_PERIODS; i++) {
        struct heap_period first = {0}, second = {0};
        if (i < HEAP_PERIODS / 2) first = body->periods[2 * i], second = body->periods[2 * i + 1];
        body->periods[i] = (struct heap_period){MAX(first.most, second.most), second.last ? second.last : first.last};
    }
    body->period_shift++;
    for (uint32_t id = records_next_site(0); id; id = records_next_site(id))
        records_site(id)->growth = halve_slices(records_site(id)->growth);
}

static size_t current_period(struct heap_body *body)
{
    uint64_t time = elapsed();
    while (time >> body->period_shift >= HEAP_PERIODS && body->period_shift < HEAP_LAST_PERIOD_SHIFT)
        double_periods(body);
    return (time >> body->period_shift) % HEAP_PERIODS;
}

void totals_count_allocation(uint32_t id, uint64_t bytes, uint64_t blocks)
{
    records_site(id)->allocated.bytes += bytes;
    records_site(id)->allocated.blocks += blocks;
}

static void change_live(uint32_t id, int64_t bytes, int64_t blocks)
{
    struct heap_body *body = shared_body();
    struct heap_site *site = records_site(id);
    size_t period = current_period(body);
    if (site->peak_number != body->peak_number) {
        site->at_peak = site->live.bytes;
        site->peak_number = body->peak_number;
    }
    heap_enter_epoch(site, heap_epoch(last_time));
    site->live.bytes += (uint64_t)bytes;
    site->live.blocks += (uint64_t)blocks;
    if (body->shutdown && bytes < 0 && !*(const uint64_t *)agent_header()->runtime.interpreters) {
        site->at_exit.bytes -= (uint64_t)bytes;
        site->at_exit.blocks -= (uint64_t)blocks;
    }
    if (site->live.bytes > site->most) {
        site->most = site->live.bytes;
        site->growth |= UINT64_C(1) << period / HEAP_PERIODS_PER_SLICE;
    }
    body->live += (uint64_t)bytes;
    if (body->live > body->peak) {
        body->peak = body->live;
        body->peak_number++;
    }
    body->periods[period] = (struct heap_period){MAX(body->periods[period].most, body->live + 1), body->live + 1};
}

void totals_add_live(uint32_t id, uint64_t bytes, uint32_t blocks)
{
    change_live(id, (int64_t)bytes, blocks);
}

void totals_note_low_point(uint32_t id)
{
    struct heap_site *site = records_site(id);
    site->fall = MAX(site->fall, site->most - site->live.bytes);
    site->floor = MIN(site->floor, site->live.bytes);
}

void totals_remove_live(uint32_t id, uint64_t bytes, int64_t blocks, enum release release)
{
    change_live(id, -(int64_t)bytes, -blocks);
    if (release == RELEASE_FREE) totals_note_low_point(id);
}

void totals_set_shutdown(bool shutting_down)
{
    uint64_t time = elapsed();
    for (uint32_t id = records_next_site(0); id; id = records_next_site(id)) {
        records_site(id)->at_shutdown = records_site(id)->live;
        records_site(id)->lasting_at_shutdown = heap_lasting_bytes(*records_site(id), time);
        records_site(id)->at_exit = (struct heap_amount){0};
    }
    shared_body()->shutdown = shutting_down ? time | 1 : 0;
}
