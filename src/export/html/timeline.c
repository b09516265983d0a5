/*
 * The timeline is cut into slices of equal length, so that its size in the page does not depend on that of the run.
 * It has two grids. `activity` is what the page draws: how much of each slice a lane spent in each kind of frame.
 * `stacks` is what a range sums, and has longer slices where it would otherwise have too many rows.
 */
#include <sys/param.h>

#include "export/html/data.h"
#include "export/html/grid.h"
#include "util/alloc.h"

enum {
    MIN_SLICES = 2,
    MAX_SLICES = 2000,
    MAX_LANE_SLICES = 64000, /* of all lanes together */
    MAX_STACK_ROWS = 400000,
    ACTIVITY_SCALE = 1000, /* a full slice */
};

struct slicer {
    const struct page_data *data;
    uint64_t period, duration, step;
    struct grid grid;
};

/* A span, as the grid takes it. */
struct stretch {
    uint64_t start, end;
    struct grid_key key;
    uint64_t weights[TIMED_WEIGHT_COUNT];
};

static uint64_t scale(uint64_t value, uint64_t part, uint64_t whole)
{
    return part >= whole ? value : (uint64_t)((unsigned __int128)value * part / whole);
}

/* Each slice gets its share of the weights, rounded so that the shares sum to the whole. */
static void spread(struct slicer *slicer, struct stretch *stretch)
{
    uint64_t given[TIMED_WEIGHT_COUNT] = {0}, shares[TIMED_WEIGHT_COUNT], length = stretch->end - stretch->start;
    for (uint64_t slice = stretch->start / slicer->step; slice * slicer->step < stretch->end; slice++) {
        uint64_t any = 0, elapsed = (slice + 1) * slicer->step - stretch->start;
        for (int weight = 0; weight < TIMED_WEIGHT_COUNT; weight++) {
            uint64_t due = scale(stretch->weights[weight], elapsed, length);
            shares[weight] = due - EXCHANGE(given[weight], due);
            any |= shares[weight];
        }
        stretch->key.slice = (uint16_t)slice;
        if (any) grid_add(&slicer->grid, stretch->key, shares);
    }
}

/* A span lasts for its wall time. Samples are jittered, so one that ends about when the next begins ends just then. */
static struct stretch stretch_of(const struct slicer *slicer, const struct profile_span *span, uint64_t next_start)
{
    uint64_t start = MIN(span->start, slicer->duration - 1);
    uint64_t end = start + MIN(span->weights[WEIGHT_WALL], slicer->duration - start);
    if (next_start > start && next_start <= end + slicer->period) end = MIN(next_start, slicer->duration);
    return (struct stretch){start, MAX(end, start + 1), .key.lane = slicer->data->lanes.of_thread[span->thread]};
}

static void weigh_activity(const struct page_data *data, const struct profile_span *span, struct stretch *stretch)
{
    const struct profile *profile = data->profile;
    uint64_t length = stretch->end - stretch->start, cpu = span->weights[WEIGHT_CPU];
    uint32_t frame = profile->stacks.items[span->stack].frame;
    stretch->key.item = span->stack == STACK_EMPTY ? FRAME_RUNTIME : profile->frames.items[frame].kind;
    stretch->weights[WEIGHT_WALL] = length;
    stretch->weights[WEIGHT_CPU] = cpu ? scale(length, cpu, span->weights[WEIGHT_WALL]) : 0;
}

static void weigh_stack(const struct page_data *data, const struct profile_span *span, struct stretch *stretch)
{
    stretch->key.item = data->stack_numbers[span->stack];
    for (int weight = 0; weight < TIMED_WEIGHT_COUNT; weight++) stretch->weights[weight] = span->weights[weight];
}

/* Fills the grid anew. Gives up once it has more than `most_rows`. */
static bool slice(struct slicer *slicer, weight_set weights, size_t most_rows,
                  void (*weigh)(const struct page_data *, const struct profile_span *, struct stretch *))
{
    const struct profile *profile = slicer->data->profile;
    AUTO_FREE uint64_t *next_starts = alloc_zeroed(profile->threads.count, sizeof *next_starts);
    grid_deinit(&slicer->grid);
    slicer->grid = (struct grid){.weights = weights};
    for (size_t index = profile->timeline.count; index-- > 0 && slicer->grid.rows.count <= most_rows;) {
        const struct profile_span *span = &profile->timeline.items[index];
        struct stretch stretch = stretch_of(slicer, span, EXCHANGE(next_starts[span->thread], span->start));
        weigh(slicer->data, span, &stretch);
        spread(slicer, &stretch);
    }
    return slicer->grid.rows.count <= most_rows;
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

static void write_grid(const struct slicer *slicer, struct json *json, const char *key, uint64_t divisor)
{
    json_open(json, key, '{');
    json_unsigned(json, "step", slicer->step);
    grid_write(&slicer->grid, json, divisor);
    json_close(json, '}');
}

void data_write_timeline(struct page_data *data)
{
    const struct profile *profile = data->profile;
    if (!profile->timeline.count || !data->lanes.all.count || !(profile->weights & TIMED_WEIGHTS)) return;
    struct slicer slicer = {data, profile->rate ? 1000000000 / profile->rate : 0, .duration = duration_of(profile)};
    size_t slices = MIN(MAX_SLICES, MAX_LANE_SLICES / data->lanes.all.count);
    slicer.step = round_step(MAX(slicer.period, howmany(slicer.duration, slices)));
    json_open(&data->json, "timeline", '{');
    json_unsigned(&data->json, "duration", slicer.duration);
    json_boolean(&data->json, "complete", export_has_timeline(profile, profile->cost));

    slice(&slicer, WEIGHT_BIT(WEIGHT_CPU) | WEIGHT_BIT(WEIGHT_WALL), SIZE_MAX, weigh_activity);
    write_grid(&slicer, &data->json, "activity", slicer.step / ACTIVITY_SCALE);

    weight_set weights = profile->weights & TIMED_WEIGHTS;
    while (
        !slice(&slicer, weights, slicer.step * MIN_SLICES < slicer.duration ? MAX_STACK_ROWS : SIZE_MAX, weigh_stack))
        slicer.step *= 2;
    write_grid(&slicer, &data->json, "stacks", 1);
    json_close(&data->json, '}');
    grid_deinit(&slicer.grid);
}
