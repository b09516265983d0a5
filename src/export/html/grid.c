#include "export/html/grid.h"

#include "util/alloc.h"

enum {
    LANE_SHIFT = 48,
    SLICE_SHIFT = 32,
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

void grid_add(struct grid *grid, struct grid_key key, const uint64_t *weights)
{
    uint64_t *sum = row_at(grid, (uint64_t)key.lane << LANE_SHIFT | (uint64_t)key.slice << SLICE_SHIFT | key.item);
    for (weight_set rest = grid->weights; rest; rest &= rest - 1) *sum++ += weights[__builtin_ctz(rest)];
}

void grid_halve_slices(struct grid *grid)
{
    const uint64_t slice_bits = (uint64_t)UINT16_MAX << SLICE_SHIFT;
    CLEANUP(grid_deinit) struct grid old = EXCHANGE(*grid, (struct grid){.weights = grid->weights});
    const uint64_t *old_sum = old.sums.items;
    VEC_EACH (key, &old.keys) {
        uint64_t *sums = row_at(grid, (*key & ~slice_bits) | ((*key & slice_bits) >> 1 & slice_bits));
        for (size_t i = 0; i < width_of(grid); i++) sums[i] += *old_sum++;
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
