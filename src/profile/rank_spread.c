#include "profile/rank_spread.h"

#include <string.h>

#include "profile/stack_walk.h"
#include "util/alloc.h"
#include "util/text.h"

struct tally {
    bool is_mpi;
    uint32_t activations; /* in the walk's stack */
    uint64_t in_rank, sum;
    size_t ranks; /* how many earlier ranks ran it */
    bool listed;  /* in `seen` */
};

struct builder {
    struct rank_spread *spread;
    const struct function_table *table;
    enum weight weight;
    struct stack_walk walk;
    struct tally *tallies; /* by row */
    VEC(uint32_t) seen;    /* the rows that this rank ran */
};

struct ranked_thread {
    int32_t rank;
    uint32_t thread;
};

bool rank_spread_is_mpi(const struct frame *frame)
{
    if (strstr(frame->library, "mpi4py/MPI") || strstr(frame->file, "mpi4py/MPI")) return true;
    /* Code without a symbol is named after its library. */
    const char *library = *frame->library || *frame->file ? text_base_name(frame->library) : frame->name;
    return text_starts_with_any(library, (const char *[]){"libmpi", "MPI.cpython", NULL}) ||
           text_starts_with_any(frame->name, (const char *[]){"MPI_", "PMPI_", NULL});
}

/* Adds to `sum` the weight between the outermost entry and exit of something that can nest. */
static void sum_outermost(const struct builder *builder, uint32_t *depth, uint64_t *sum)
{
    uint64_t reading = builder->walk.sums[builder->weight];
    if (builder->walk.entering ? (*depth)++ == 0 : --*depth == 0) *sum += builder->walk.entering ? -reading : reading;
}

static void walk_rank(struct builder *builder, int32_t rank)
{
    struct rank_cost cost = {.rank = rank};
    uint32_t depth = 0, mpi_depth = 0;
    while (stack_walk_next(&builder->walk)) {
        uint32_t row = builder->table->row_of_frame[builder->walk.profile->stacks.items[builder->walk.stack].frame];
        struct tally *tally = &builder->tallies[row];
        if (!EXCHANGE(tally->listed, true)) VEC_PUSH(&builder->seen, row);
        sum_outermost(builder, &tally->activations, &tally->in_rank);
        sum_outermost(builder, &depth, &cost.total);
        if (tally->is_mpi) sum_outermost(builder, &mpi_depth, &cost.in_mpi);
    }
    VEC_PUSH(&builder->spread->ranks, cost);
}

static void close_rank(struct builder *builder, int32_t rank)
{
    VEC_EACH (row, &builder->seen) {
        struct tally *tally = &builder->tallies[*row];
        struct function_spread *function = &builder->spread->functions[*row];
        if (!tally->ranks || tally->in_rank < function->minimum) function->minimum = tally->in_rank;
        if (!tally->ranks || tally->in_rank > function->maximum) {
            function->maximum = tally->in_rank;
            function->maximum_rank = rank;
        }
        *tally = (struct tally){.is_mpi = tally->is_mpi, .sum = tally->sum + tally->in_rank, .ranks = tally->ranks + 1};
    }
    builder->seen.count = 0;
}

static int compare_threads(const void *a, const void *b)
{
    return COMPARE(((const struct ranked_thread *)a)->rank, ((const struct ranked_thread *)b)->rank);
}

static void walk_ranks(struct builder *builder, const struct profile *profile)
{
    size_t count = profile->threads.count;
    AUTO_FREE struct ranked_thread *threads = alloc_zeroed(count, sizeof *threads);
    for (uint32_t thread = 0; thread < count; thread++)
        threads[thread] =
            (struct ranked_thread){profile->processes.items[profile->threads.items[thread].process].rank, thread};
    qsort(threads, count, sizeof *threads, compare_threads);
    for (size_t index = 0; index < count; index++) {
        int32_t rank = threads[index].rank;
        if (rank == RANK_NONE) continue;
        stack_walk_add_thread(&builder->walk, threads[index].thread);
        if (index + 1 < count && threads[index + 1].rank == rank) continue;
        walk_rank(builder, rank);
        close_rank(builder, rank);
    }
}

void rank_spread_init(struct rank_spread *spread, const struct profile *profile, const struct function_table *table,
                      enum weight weight)
{
    *spread = (struct rank_spread){.functions = alloc_zeroed(table->rows.count, sizeof *spread->functions)};
    AUTO_FREE struct tally *tallies = alloc_zeroed(table->rows.count, sizeof *tallies);
    for (size_t row = 0; row < table->rows.count; row++)
        tallies[row].is_mpi = rank_spread_is_mpi(table->rows.items[row].frame);
    struct builder builder = {.spread = spread, .table = table, .weight = weight, .tallies = tallies};
    stack_walk_init(&builder.walk, profile);
    walk_ranks(&builder, profile);
    stack_walk_deinit(&builder.walk);
    VEC_FREE(&builder.seen);
    for (size_t row = 0; row < table->rows.count && spread->ranks.count; row++) {
        spread->functions[row].mean = (tallies[row].sum + spread->ranks.count / 2) / spread->ranks.count;
        if (tallies[row].ranks < spread->ranks.count) spread->functions[row].minimum = 0;
    }
}

void rank_spread_deinit(struct rank_spread *spread)
{
    VEC_FREE(&spread->ranks);
    free(spread->functions);
}
