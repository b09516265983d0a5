/*
 * The timeline is cut into slices of equal length, so that its size in the page does not depend on that of the run.
 * It has two grids. `activity` is what the page draws: how much of each slice a lane spent in each kind of frame.
 * `stacks` is what a range sums, and has longer slices where it would otherwise have too many rows.
 */

#include "export/html/data.h"
#include "export/html/grid.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MAX_SLICES = 2000,
    MAX_LANE_SLICES = 64000, /* of all lanes together */
    MAX_STACK_ROWS = 500000,
    MIN_STACK_SLICES = 4,
    BATCH = 32,
    ACTIVITY_SCALE = 1000, /* a full slice */
};

struct sliced {
    uint64_t step; /* the length of a slice */
    struct grid grid;
};

struct slicer {
    const struct page_data *data;
    uint64_t period, duration;
    struct sliced activity, stacks;
    bool overflowed; /* even the longest slices had too many rows, so `stacks` is empty */
};

struct interval {
    uint64_t start, end;
    uint16_t lane;
};

static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
    return part >= whole ? value : (uint64_t)((unsigned __int128)value * part / whole);
}

/* Each slice gets its share of the weights, rounded so that the shares sum to the whole. */
static void spread(struct sliced *sliced, struct interval interval, uint32_t item, const uint64_t *weights)
{
    uint64_t given[TIMED_WEIGHT_COUNT] = {0}, shares[TIMED_WEIGHT_COUNT];
    for (uint64_t slice = interval.start / sliced->step; slice * sliced->step < interval.end; slice++) {
        uint64_t any = 0, elapsed = (slice + 1) * sliced->step - interval.start;
        for (int weight = 0; weight < TIMED_WEIGHT_COUNT; weight++) {
            uint64_t due = scale(weights[weight], elapsed, interval.end - interval.start);
            shares[weight] = due - EXCHANGE(given[weight], due);
            any |= shares[weight];
        }
        if (any) grid_add(&sliced->grid, (struct grid_key){interval.lane, (uint16_t)slice, item}, shares);
    }
}

/* Samples are jittered, so a span that ends near the start of the next is made to end exactly there. */
static struct interval interval_of(const struct slicer *slicer, const struct profile_span *span, uint64_t next_start)
{
    uint64_t start = MIN(span->start, slicer->duration - 1);
    uint64_t end = start + MIN(profile_span_length(slicer->data->profile, span), slicer->duration - start);
    if (next_start > start && next_start <= end + slicer->period) end = MIN(next_start, slicer->duration);
    return (struct interval){start, MAX(end, start + 1), slicer->data->lanes.of_thread[span->thread]};
}

static void add_activity(struct slicer *slicer, const struct profile_span *span, struct interval interval)
{
    const struct profile *profile = slicer->data->profile;
    uint64_t length = interval.end - interval.start, cpu = span->weights[WEIGHT_CPU];
    uint64_t on_cpu = cpu ? scale(length, cpu, profile_span_length(profile, span)) : 0;
    uint32_t frame = profile->stacks.items[span->stack].frame;
    enum frame_kind kind = span->stack == STACK_EMPTY ? FRAME_RUNTIME : profile->frames.items[frame].kind;
    spread(&slicer->activity, interval, kind,
           (uint64_t[TIMED_WEIGHT_COUNT]){[WEIGHT_CPU] = on_cpu, [WEIGHT_WALL] = length});
}

static void add_stack(struct slicer *slicer, const struct profile_span *span, struct interval interval)
{
    struct sliced *stacks = &slicer->stacks;
    spread(stacks, interval, slicer->data->stack_numbers[span->stack], span->weights);
    if (stacks->grid.rows.count <= MAX_STACK_ROWS) return;
    slicer->overflowed = slicer->duration / stacks->step / 2 < MIN_STACK_SLICES;
    if (slicer->overflowed) {
        grid_deinit(&stacks->grid);
        *stacks = (struct sliced){.step = slicer->activity.step};
    } else {
        grid_halve_slices(&stacks->grid);
        stacks->step *= 2;
    }
}

/* In a large profile each span causes cache misses. Prefetching a batch of spans makes those overlap. */
static void prefetch_spans(const struct slicer *slicer, const struct profile_span *spans)
{
    const struct page_data *data = slicer->data;
    struct grid_key keys[BATCH];
    for (size_t i = 0; i < BATCH; i++) {
        __builtin_prefetch(&data->profile->stacks.items[spans[i].stack]);
        keys[i] =
            (struct grid_key){data->lanes.of_thread[spans[i].thread], (uint16_t)(spans[i].start / slicer->stacks.step),
                              data->stack_numbers[spans[i].stack]};
    }
    grid_prefetch(&slicer->stacks.grid, keys, BATCH);
}

static void add_spans(struct slicer *slicer)
{
    const struct profile *profile = slicer->data->profile;
    AUTO_FREE uint64_t *next_starts = alloc_zeroed(profile->threads.count, sizeof *next_starts);
    for (size_t index = profile->timeline.count; index-- > 0;) {
        const struct profile_span *span = &profile->timeline.items[index];
        if (index % BATCH == BATCH - 1) prefetch_spans(slicer, span - (BATCH - 1));
        struct interval interval = interval_of(slicer, span, EXCHANGE(next_starts[span->thread], span->start));
        add_activity(slicer, span, interval);
        if (!slicer->overflowed) add_stack(slicer, span, interval);
    }
}

/* The smallest of 1, 2, 5, 10, 20 and so on microseconds that is at least `least`. */
static uint64_t round_step(uint64_t least)
{
    uint64_t power = 1000;
    while (5 * power < least) power *= 10;
    return power >= least ? power : 2 * power >= least ? 2 * power : 5 * power;
}

static uint64_t duration_of(const struct profile *profile)
{
    const uint64_t longest = UINT64_MAX / 16; /* so that no sum of two times overflows */
    uint64_t duration = profile->duration;
    VEC_EACH (span, &profile->timeline) duration = MAX(duration, MIN(span->start, longest) + 1);
    return MIN(duration, longest);
}

/* Frees the grid. */
static void write_sliced(struct json *json, const char *key, struct sliced *sliced, uint64_t divisor)
{
    json_open(json, key, '{');
    json_unsigned(json, "step", sliced->step);
    grid_write(&sliced->grid, json, divisor);
    json_close(json, '}');
    grid_deinit(&sliced->grid);
}

void data_write_timeline(struct page_data *data)
{
    const struct profile *profile = data->profile;
    if (!profile->timeline.count || !data->lanes.all.count || !(profile->weights & TIMED_WEIGHTS)) return;
    struct slicer slicer = {data, profile->rate ? 1000000000 / profile->rate : 0, .duration = duration_of(profile)};
    size_t slices = MIN(MAX_SLICES, MAX_LANE_SLICES / data->lanes.all.count);
    uint64_t step = round_step(MAX(slicer.period, DIVIDE_UP(slicer.duration, slices)));
    slicer.activity = (struct sliced){step, {.weights = WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL)}};
    slicer.stacks = (struct sliced){step, {.weights = profile->weights & TIMED_WEIGHTS}};
    add_spans(&slicer);
    json_open(&data->json, "timeline", '{');
    json_unsigned(&data->json, "duration", slicer.duration);
    json_boolean(&data->json, "complete", export_has_timeline(profile, profile->cost));
    json_boolean(&data->json, "overflowed", slicer.overflowed);
    write_sliced(&data->json, "activity", &slicer.activity, step / ACTIVITY_SCALE);
    write_sliced(&data->json, "stacks", &slicer.stacks, 1);
    json_close(&data->json, '}');
}
