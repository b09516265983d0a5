#include "export/html/data.h"
#include "profile/rank_spread.h"
#include "util/alloc.h"

/* Each is [rank, total, in MPI]. */
static void write_costs(struct json *json, const struct rank_spread *spread)
{
    json_open(json, "costs", '[');
    VEC_EACH (cost, &spread->ranks) {
        json_open(json, NULL, '[');
        json_integer(json, NULL, cost->rank);
        json_unsigned(json, NULL, cost->total);
        json_unsigned(json, NULL, cost->in_mpi);
        json_close(json, ']');
    }
    json_close(json, ']');
}

/* Each is [minimum, mean, maximum, the rank with the maximum]. */
static void write_functions(struct json *json, const struct rank_spread *spread, size_t count)
{
    json_open(json, "functions", '[');
    for (const struct function_spread *function = spread->functions; count--; function++) {
        json_open(json, NULL, '[');
        json_unsigned(json, NULL, function->minimum);
        json_unsigned(json, NULL, function->mean);
        json_unsigned(json, NULL, function->maximum);
        json_integer(json, NULL, function->maximum_rank);
        json_close(json, ']');
    }
    json_close(json, ']');
}

static bool has_several_ranks(const struct profile *profile)
{
    int32_t seen = RANK_NONE;
    VEC_EACH (thread, &profile->threads) {
        int32_t rank = profile->processes.items[thread->process].rank;
        if (rank != RANK_NONE && seen != RANK_NONE && rank != seen) return true;
        if (rank != RANK_NONE) seen = rank;
    }
    return false;
}

void data_write_ranks(struct page_data *data)
{
    if (!has_several_ranks(data->profile)) return;
    /* Each weight takes a walk through the stacks of every rank. */
    weight_set weights = data->profile->weights & ~(INSTRUCTION_KIND_WEIGHTS | WEIGHT_BIT(WEIGHT_GIL));
    weights |= WEIGHT_BIT(export_cost(data->profile, data->options));
    json_open(&data->json, "ranks", '{');
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!(weights & WEIGHT_BIT(weight))) continue;
        CLEANUP(rank_spread_deinit) struct rank_spread spread;
        rank_spread_init(&spread, data->profile, &data->functions, weight);
        json_open(&data->json, weight_name(weight), '{');
        write_costs(&data->json, &spread);
        write_functions(&data->json, &spread, data->functions.rows.count);
        json_close(&data->json, '}');
    }
    json_close(&data->json, '}');
}
