#include "export/html/grid.h"

#include <string.h>

#include "util/alloc.h"

enum {
    LANE_SHIFT = 48,
    SLICE_SHIFT = 32,
    ROWS_AHEAD = 16,
};

void grid_deinit(struct grid *grid)
{
    map_deinit(&grid->rows);
    VEC_FREE(&grid->keys);
    VEC_FREE(&grid->sums);
}

static size_t width_of(const struct grid *grid)
{
    return (size_t)__builtin_popcount(grid->weights);
}

/* Adds a row of zeros if there is none. */
static uint64_t *row_at(struct grid *grid, uint64_t key)
{
    size_t width = width_of(grid), end = map_get(&grid->rows, key);
    if (!end) {
        for (size_t i = 0; i < width; i++) VEC_PUSH(&grid->sums, 0);
        VEC_PUSH(&grid->keys, key);
        end = grid->sums.count;
        map_put(&grid->rows, key, end);
    }
    return &grid->sums.items[end - width];
}

static uint64_t pack_key(struct grid_key key)
{
    return (uint64_t)key.lane << LANE_SHIFT | (uint64_t)key.slice << SLICE_SHIFT | key.item;
}

void grid_prefetch(const struct grid *grid, const struct grid_key *keys, size_t count)
{
    for (size_t i = 0; i < count; i++) map_prefetch(&grid->rows, pack_key(keys[i]));
    for (size_t i = 0, width = width_of(grid); i < count; i++) {
        size_t end = map_get(&grid->rows, pack_key(keys[i]));
        if (!end) continue;
        __builtin_prefetch(&grid->sums.items[end - width]);
        __builtin_prefetch(&grid->sums.items[end - 1]);
    }
}

void grid_add(struct grid *grid, struct grid_key key, const uint64_t *weights)
{
    uint64_t *sum = row_at(grid, pack_key(key));
    for (weight_set rest = grid->weights; rest; rest &= rest - 1) *sum++ += weights[__builtin_ctz(rest)];
}

static uint64_t halve_slice(uint64_t key)
{
    const uint64_t slice_bits = (uint64_t)UINT16_MAX << SLICE_SHIFT;
    return (key & ~slice_bits) | ((key & slice_bits) >> 1 & slice_bits);
}

/* In place: a row moves only towards the front. */
void grid_halve_slices(struct grid *grid)
{
    size_t width = width_of(grid), count = EXCHANGE(grid->keys.count, 0);
    grid->sums.count = 0;
    map_clear(&grid->rows);
    for (size_t row = 0; row < count; row++) {
        if (row + ROWS_AHEAD < count) map_prefetch(&grid->rows, halve_slice(grid->keys.items[row + ROWS_AHEAD]));
        uint64_t old[WEIGHT_COUNT];
        memcpy(old, &grid->sums.items[row * width], width * sizeof *old);
        uint64_t *sums = row_at(grid, halve_slice(grid->keys.items[row]));
        for (size_t i = 0; i < width; i++) sums[i] += old[i];
    }
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct map_slot *)a)->key, ((const struct map_slot *)b)->key);
}

/* Differences compress far better than the keys would. */
static void write_keys(struct json *json, const char *name, const struct map_slot *rows, size_t count, int shift,
                       uint32_t mask)
{
    json_open(json, name, '[');
    int64_t last = 0;
    for (size_t row = 0; row < count; row++) {
        int64_t value = (int64_t)(rows[row].key >> shift & mask);
        json_integer(json, NULL, value - EXCHANGE(last, value));
    }
    json_close(json, ']');
}

void grid_write(const struct grid *grid, struct json *json, uint64_t divisor)
{
    AUTO_FREE struct map_slot *rows = alloc_zeroed(grid->rows.count, sizeof *rows);
    size_t count = 0;
    MAP_EACH (slot, &grid->rows) rows[count++] = *slot;
    qsort(rows, count, sizeof *rows, compare_keys);
    write_keys(json, "lane", rows, count, LANE_SHIFT, UINT16_MAX);
    write_keys(json, "slice", rows, count, SLICE_SHIFT, UINT16_MAX);
    write_keys(json, "item", rows, count, 0, UINT32_MAX);
    json_open(json, "weights", '{');
    for (weight_set rest = grid->weights; rest; rest &= rest - 1) {
        size_t before_end = (size_t)__builtin_popcount(rest);
        json_open(json, weight_name((enum weight)__builtin_ctz(rest)), '[');
        for (size_t row = 0; row < count; row++)
            json_unsigned(json, NULL, grid->sums.items[rows[row].value - before_end] / divisor);
        json_close(json, ']');
    }
    json_close(json, '}');
}
