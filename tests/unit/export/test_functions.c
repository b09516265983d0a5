
#include "fixture.h"
#include "profile/rank_spread.h"
#include "util/macros.h"

#define AUTO_TABLE CLEANUP(function_table_deinit) struct function_table

enum {
    RANKS = 3
};

static uint32_t row_of(const struct profile *profile, const struct function_table *table, uint32_t stack)
{
    return table->row_of_frame[profile->stacks.items[stack].frame];
}

static bool holds(const struct profile *profile, const struct function_table *table, uint32_t stack, uint32_t row)
{
    while (stack != STACK_EMPTY && row_of(profile, table, stack) != row) stack = profile->stacks.items[stack].parent;
    return stack != STACK_EMPTY;
}

static struct function_cost cost_by_definition(const struct profile *profile, const struct function_table *table,
                                               uint32_t row)
{
    struct function_cost cost = {0};
    VEC_EACH (entry, &profile->entries) {
        if (!holds(profile, table, entry->stack, row)) continue;
        weights_add(cost.total, entry->weights);
        if (row_of(profile, table, entry->stack) != row) continue;
        weights_add(cost.self, entry->weights);
        if (!holds(profile, table, profile->stacks.items[entry->stack].parent, row))
            cost.primitive_calls += entry->weights[WEIGHT_CALLS];
    }
    cost.total[WEIGHT_LONGEST_CALL] = 0;
    return cost;
}

static struct function_cost cost_of_edges_into(const struct function_table *table, uint32_t row)
{
    struct function_cost cost = {0};
    VEC_EACH (edge, &table->edges) {
        if (edge->callee != row) continue;
        weights_add(cost.self, edge->cost.self);
        weights_add(cost.total, edge->cost.total);
        cost.primitive_calls += edge->cost.primitive_calls;
    }
    return cost;
}

static void random_tables_match_the_definition_and_edges_divide_them(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random_of_every_kind(seed);
        AUTO_TABLE table;
        function_table_init(&table, &profile,
                            (struct function_options){seed % 3 == 0, seed % 2 ? EDGES_BY_LINE : EDGES_BY_FUNCTION});
        uint64_t sum = table.frameless.self[WEIGHT_LEAKED];
        for (uint32_t row = 0; row < table.rows.count; row++) {
            struct function_cost expected = cost_by_definition(&profile, &table, row),
                                 edges = cost_of_edges_into(&table, row);
            assert_memory_equal(&table.rows.items[row].cost, &expected, sizeof expected);
            assert_memory_equal(&edges, &expected, sizeof expected);
            sum += expected.self[WEIGHT_LEAKED];
        }
        assert_int_equal(sum, profile_total(&profile, WEIGHT_LEAKED));
    }
}

static void lines_share_a_function_and_namesakes_do_not(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    struct frame frames[] = {
        {"f", "/a.py", .line = 2, .first_line = 1},
        {"f", "/a.py", .line = 3, .first_line = 1},
        {"f", "/a.py", .line = 9, .first_line = 8},
        {"f", "/b.py", .line = 2, .first_line = 1},
        {"f", .library = "/a.so"},
        {"f", .library = "/b.so"},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(frames); index++)
        fixture_sample(&profile, 0, profile_stack(&profile, STACK_EMPTY, profile_frame(&profile, &frames[index])), 1);
    uint32_t unused = profile_frame(&profile, &(struct frame){.name = "unused"});
    AUTO_TABLE functions;
    AUTO_TABLE lines;
    function_table_init(&functions, &profile, (struct function_options){0});
    function_table_init(&lines, &profile, (struct function_options){.by_line = true});
    assert_int_equal(functions.rows.count, 5);
    assert_int_equal(lines.rows.count, 6);
    assert_int_equal(functions.row_of_frame[0], functions.row_of_frame[1]);
    assert_int_equal(functions.row_of_frame[unused], FUNCTION_NONE);
}

static void deep_recursion_counts_once(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    for (uint32_t stack = 1; stack < FIXTURE_DEPTH; stack++) fixture_sample(&profile, 0, stack, 1);
    AUTO_TABLE table;
    function_table_init(&table, &profile, (struct function_options){.edges = EDGES_BY_FUNCTION});
    assert_int_equal(table.rows.count, 1);
    assert_int_equal(table.rows.items[0].cost.total[WEIGHT_SAMPLES], FIXTURE_DEPTH);
    assert_int_equal(table.edges.count, 2);
}

static struct function_spread spread_by_definition(const struct profile *profile, const struct function_table *table,
                                                   uint32_t row)
{
    uint64_t totals[RANKS] = {0};
    VEC_EACH (entry, &profile->entries) {
        int32_t rank = profile->processes.items[profile->threads.items[entry->thread].process].rank;
        if (rank != RANK_NONE && holds(profile, table, entry->stack, row)) totals[rank] += entry->weights[WEIGHT_CPU];
    }
    uint64_t maximum = MAX(totals[0], MAX(totals[1], totals[2]));
    return (struct function_spread){MIN(totals[0], MIN(totals[1], totals[2])),
                                    (totals[0] + totals[1] + totals[2] + 1) / RANKS, maximum,
                                    totals[0] == maximum   ? 0
                                    : totals[1] == maximum ? 1
                                                           : 2};
}

static void random_spreads_match_the_definition(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        VEC_EACH (thread, &profile.threads) { /* ranks 1, 2, none, 0 and 1 */
            thread->process = profile_add_process(&profile, thread->tid, PROCESS_NONE, "");
            VEC_LAST(&profile.processes).rank = thread->tid % (RANKS + 1) - 1;
        }
        AUTO_TABLE table;
        function_table_init(&table, &profile, (struct function_options){0});
        CLEANUP(rank_spread_deinit) struct rank_spread spread;
        rank_spread_init(&spread, &profile, &table, WEIGHT_CPU);
        assert_int_equal(spread.ranks.count, RANKS);
        for (uint32_t row = 0; row < table.rows.count; row++) {
            struct function_spread expected = spread_by_definition(&profile, &table, row);
            assert_int_equal(spread.functions[row].minimum, expected.minimum);
            assert_int_equal(spread.functions[row].mean, expected.mean);
            assert_int_equal(spread.functions[row].maximum, expected.maximum);
            if (expected.maximum) assert_int_equal(spread.functions[row].maximum_rank, expected.maximum_rank);
        }
    }
}

static void mpi_is_known_by_name_library_or_source(void **state)
{
    (void)state;
    assert_true(rank_spread_is_mpi(&(struct frame){"PMPI_Bcast", "", .library = ""}));
    assert_true(rank_spread_is_mpi(&(struct frame){"progress", "", .library = "/lib/libmpich.so.12"}));
    assert_true(rank_spread_is_mpi(&(struct frame){"libmpi.so.40+0x1a20", "", .library = ""}));
    assert_true(rank_spread_is_mpi(&(struct frame){"send", "", .library = "/lib/mpi4py/MPI.cpython-311.so"}));
    assert_true(rank_spread_is_mpi(&(struct frame){"Comm.send", "src/mpi4py/MPI.src/Comm.pyx", .library = ""}));
    assert_false(rank_spread_is_mpi(&(struct frame){"main", "/lib/mpi4py/run.py", .library = ""}));
    assert_false(rank_spread_is_mpi(&(struct frame){"solve", "", .library = "/libmpi/libsolver.so"}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_tables_match_the_definition_and_edges_divide_them),
        cmocka_unit_test(lines_share_a_function_and_namesakes_do_not),
        cmocka_unit_test(deep_recursion_counts_once),
        cmocka_unit_test(random_spreads_match_the_definition),
        cmocka_unit_test(mpi_is_known_by_name_library_or_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
