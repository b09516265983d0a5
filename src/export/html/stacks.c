#include "export/html/data.h"
#include "export/html/grid.h"
#include "util/alloc.h"

/* The size of each stack's subtree, itself included. Only stacks that lead to an entry count. */
static uint32_t *measure_subtrees(const struct profile *profile)
{
    uint32_t *sizes = alloc_zeroed(profile->stacks.count, sizeof *sizes);
    sizes[STACK_EMPTY] = 1;
    VEC_EACH (entry, &profile->entries) sizes[entry->stack] = 1;
    for (size_t stack = profile->stacks.count - 1; stack > STACK_EMPTY; stack--) {
        uint32_t *parent = &sizes[profile->stacks.items[stack].parent];
        if (sizes[stack]) *parent = (*parent ?: 1) + sizes[stack];
    }
    return sizes;
}

/* Depth first. Returns the stacks' ids by their numbers. */
static uint32_t *number_stacks(const struct profile *profile, const uint32_t *sizes, uint32_t *numbers)
{
    uint32_t *ids = alloc_zeroed(sizes[STACK_EMPTY], sizeof *ids);
    AUTO_FREE uint32_t *taken = alloc_zeroed(profile->stacks.count, sizeof *taken);
    for (uint32_t stack = 1; stack < profile->stacks.count; stack++) {
        if (!sizes[stack]) continue;
        uint32_t parent = profile->stacks.items[stack].parent;
        numbers[stack] = numbers[parent] + 1 + taken[parent];
        taken[parent] += sizes[stack];
        ids[numbers[stack]] = stack;
    }
    return ids;
}

static void write_tree(struct page_data *data)
{
    struct json *json = &data->json;
    AUTO_FREE uint32_t *sizes = measure_subtrees(data->profile);
    AUTO_FREE uint32_t *ids = number_stacks(data->profile, sizes, data->stack_numbers);
    json_open(json, "stacks", '{');
    json_open(json, "frame", '[');
    for (size_t i = 0; i < sizes[STACK_EMPTY]; i++)
        json_unsigned(json, NULL, data->profile->stacks.items[ids[i]].frame);
    json_close(json, ']');
    json_open(json, "size", '[');
    for (size_t i = 0; i < sizes[STACK_EMPTY]; i++) json_unsigned(json, NULL, sizes[ids[i]]);
    json_close(json, ']');
    json_close(json, '}');
}

void data_write_stacks(struct page_data *data)
{
    write_tree(data);
    CLEANUP(grid_deinit) struct grid grid = {.weights = data->profile->weights};
    VEC_EACH (entry, &data->profile->entries) {
        struct grid_key key = {.lane = data->lanes.of_thread[entry->thread], .item = data->stack_numbers[entry->stack]};
        grid_add(&grid, key, entry->weights);
    }
    json_open(&data->json, "entries", '{');
    grid_write(&grid, &data->json, 1);
    json_close(&data->json, '}');
}
