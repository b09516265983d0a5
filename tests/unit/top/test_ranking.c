#include "fixture.h"
#include "tools/top/ranking.h"

static const struct frame *frame_of(const struct profile *profile, uint32_t stack)
{
    return stack == STACK_EMPTY ? NULL : &profile->frames.items[profile->stacks.items[stack].frame];
}

static bool is_in_row(const struct profile *profile, uint32_t stack, enum grouping grouping, const struct frame *row)
{
    const struct frame *frame = frame_of(profile, stack),
                       *caller = frame_of(profile, profile->stacks.items[stack].parent);
    const char *subject = profile->frames.items[0].name;
    switch (grouping) {
    case GROUP_FUNCTIONS:
    case GROUP_ITSELF: return frame->name == row->name;
    case GROUP_ITS_CALLERS: return frame->name == subject && caller && caller->name == row->name;
    case GROUP_ITS_CALLEES: return frame->name == row->name && caller && caller->name == subject;
    default: return frame == row;
    }
}

/* The slow way: each entry's whole stack for each row. */
static void check_row(const struct profile *profile, enum grouping grouping, const struct row *row)
{
    const struct frame *frame = &profile->frames.items[row->frame];
    uint64_t own = 0, total = 0;
    VEC_EACH (entry, &profile->entries) {
        uint32_t stack = entry->stack;
        while (stack != STACK_EMPTY && !is_in_row(profile, stack, grouping, frame))
            stack = profile->stacks.items[stack].parent;
        if (stack == entry->stack) own += entry->weights[WEIGHT_WALL];
        if (stack != STACK_EMPTY) total += entry->weights[WEIGHT_WALL];
    }
    assert_int_equal(row->own.sum, own);
    assert_int_equal(row->total.sum, total);
}

static row_list rank(const struct profile *profile, enum grouping grouping)
{
    CLEANUP(tally_deinit) struct tally tally;
    CLEANUP(ranking_deinit) struct ranking ranking;
    row_list rows = {0};
    tally_init(&tally, profile);
    tally_advance(&tally, TICK);
    ranking_init(&ranking, &tally, (struct scope){SCOPE_ALL, 0}, COUNT_ALL);
    ranking_group(&ranking, grouping, 0, &rows);
    return rows;
}

static void test_every_grouping_agrees_with_counting_each_stack(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 100; round++) {
        AUTO_PROFILE profile = fixture_profile();
        fixture_sample_randomly(&profile, &(uint64_t){round << 32});
        for (enum grouping grouping = GROUP_FUNCTIONS; grouping <= GROUP_ITS_LINES; grouping++) {
            row_list rows = rank(&profile, grouping);
            uint64_t own = 0;
            assert_true(rows.count > 0);
            VEC_EACH (row, &rows) {
                check_row(&profile, grouping, row);
                own += row->own.sum;
            }
            if (grouping <= GROUP_LINES) assert_int_equal(own, profile_total(&profile, WEIGHT_WALL));
            VEC_FREE(&rows);
        }
    }
}

/* Walking each stack to its root would take billions of steps. */
static void test_a_sample_at_every_level_of_a_deep_recursion(void **state)
{
    (void)state;
    const uint64_t depth = 100000;
    AUTO_PROFILE profile = fixture_profile();
    uint32_t stack = STACK_EMPTY;
    for (uint64_t i = 0; i < depth; i++) {
        stack = fixture_push(&profile, stack, (struct frame){.name = "f"});
        fixture_sample(&profile, 0, stack, 1, 0);
    }
    row_list rows = rank(&profile, GROUP_FUNCTIONS);
    assert_int_equal(rows.count, 1);
    VEC_EACH (row, &rows) assert_int_equal(row->total.sum, depth * TICK);
    VEC_FREE(&rows);
}

static void sum_up(const struct tally *tally, struct tallied *by_stack, uint32_t absent_thread)
{
    for (size_t i = 0; i < tally_count(tally); i++) {
        struct usage usage = tally_usage(tally, i);
        assert_int_not_equal(usage.thread, absent_thread);
        tallied_add(&by_stack[usage.stack], usage.wall);
    }
}

static void test_pooling_threads_changes_no_stacks_time(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 100; round++) {
        struct tallied *sums[2];
        for (int pools = 0; pools < 2; pools++) {
            uint64_t seed = round << 32;
            AUTO_PROFILE profile = fixture_profile();
            CLEANUP(tally_deinit) struct tally tally;
            tally_init(&tally, &profile);
            for (uint64_t period = 1; period <= 4; period++) {
                fixture_sample_randomly(&profile, &seed);
                if (pools && period > 2) tally_pool(&tally, &profile, (uint32_t[]){0, 2}, 2);
                tally_advance(&tally, period * TICK);
                if (period == 1) tally_reset(&tally);
            }
            sums[pools] = alloc_zeroed(profile.stacks.count, sizeof **sums);
            sum_up(&tally, sums[pools], pools ? 2 : THREADS);
            assert_int_equal(profile.threads.count, THREADS + pools);
            if (pools) assert_memory_equal(sums[0], sums[1], profile.stacks.count * sizeof **sums);
        }
        free(sums[0]);
        free(sums[1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_grouping_agrees_with_counting_each_stack),
        cmocka_unit_test(test_a_sample_at_every_level_of_a_deep_recursion),
        cmocka_unit_test(test_pooling_threads_changes_no_stacks_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
