#include <string.h>

#include "fixture.h"
#include "tools/top/keys.h"
#include "tools/top/pages.h"
#include "tools/top/plain.h"

/* One second: thread 0 works, half of it without the GIL; thread 1 sleeps; a task awaits. */
static void sample_second(struct profile *profile, const char *worker)
{
    uint32_t nap = fixture_push(profile, STACK_EMPTY, (struct frame){.name = "nap"});
    uint32_t task = fixture_push(profile, STACK_EMPTY, (struct frame){.name = "task t", .kind = FRAME_RUNTIME});
    task = fixture_push(profile, task, (struct frame){.name = "fetch"});
    fixture_sample(profile, 0, fixture_push(profile, STACK_EMPTY, (struct frame){.name = worker}), 100, 50);
    fixture_sample(profile, 1, fixture_push(profile, nap, (struct frame){.name = "[sleep]", .kind = FRAME_WAIT}), 100,
                   0);
    fixture_sample(profile, 0, fixture_push(profile, task, (struct frame){.name = "[await]", .kind = FRAME_WAIT}), 100,
                   0);
}

static void advance(struct view *view, uint64_t ticks)
{
    tally_advance(&view->tally, ticks * TICK);
    pages_rebuild(view);
}

static bool shows(const struct view *view, const char *text)
{
    AUTO_FREE char *table = plain_table(view, SIZE_MAX);
    return strstr(table, text) != NULL;
}

static void test_the_header_is_the_same_whatever_the_table_counts(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_profile();
    AUTO_VIEW view;
    view_init(&view, &profile);
    sample_second(&profile, "work");
    advance(&view, 97); /* the clock and the samples never quite agree */
    for (const char *key = "igg"; *key; key++) {
        keys_press(&view, (uint32_t)*key, 10);
        assert_true(shows(&view, "GIL: 50.00%, Active: 100.00%, Threads: 2\nWaiting: [sleep] 100%\n"));
        assert_true(shows(&view, "100.00%   100.00%     1.00s     1.00s  fetch\n"));
        assert_true(shows(&view, "0.00%   100.00%     0.00s     1.00s  task t\n"));
        assert_int_equal(shows(&view, "1.00s     1.00s  nap\n"), view.counting == COUNT_ALL);
        assert_true(shows(&view, view.counting == COUNT_GIL ? "0.50s  work\n" : "1.00s  work\n"));
    }
}

static void test_percentages_are_recent_and_times_add_up_until_a_reset(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_profile();
    AUTO_VIEW view;
    view_init(&view, &profile);
    sample_second(&profile, "early");
    advance(&view, 100);
    sample_second(&profile, "late");
    advance(&view, 200);
    assert_true(shows(&view, "  0.00%     0.00%     1.00s     1.00s  early\n"));
    assert_true(shows(&view, "100.00%   100.00%     2.00s     2.00s  fetch\n"));

    tally_reset(&view.tally);
    sample_second(&profile, "late");
    advance(&view, 300);
    assert_false(shows(&view, "early"));
    assert_true(shows(&view, "100.00%   100.00%     1.00s     1.00s  late\n"));

    struct profile excerpt = tally_excerpt(&view.tally, (struct scope){SCOPE_THREAD, 1}, COUNT_ALL);
    assert_int_equal(profile_total(&excerpt, WEIGHT_SAMPLES), 100);
    VEC_FREE(&excerpt.entries);
}

static void assert_split(const struct view *view, struct scope scope, enum counting counting, uint64_t python,
                         uint64_t io)
{
    struct profile excerpt = tally_excerpt(&view->tally, scope, counting);
    assert_int_equal(excerpt.split[TIME_PYTHON], python);
    assert_int_equal(excerpt.split[TIME_IO], io);
    VEC_FREE(&excerpt.entries);
}

static void test_an_excerpt_splits_only_the_time_that_it_holds(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_profile();
    AUTO_VIEW view;
    view_init(&view, &profile);
    profile.split[TIME_PYTHON] = 3;
    profile.split[TIME_IO] = 4;
    advance(&view, 1);
    struct scope all = {SCOPE_ALL, 0};
    assert_split(&view, all, COUNT_ALL, 3, 4);
    assert_split(&view, all, COUNT_ON_CPU, 3, 0);
    assert_split(&view, all, COUNT_GIL, 0, 0);
    assert_split(&view, (struct scope){SCOPE_THREAD, 1}, COUNT_ALL, 0, 0);
    tally_reset(&view.tally);
    assert_split(&view, all, COUNT_ALL, 0, 0);
}

static void test_losses_and_approximation_are_told(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_profile();
    AUTO_VIEW view;
    view_init(&view, &profile);
    view.facts.loss = (struct loss){0.125, "ticks missed"};
    view.facts.approximate = true;
    advance(&view, 1);
    assert_true(shows(&view, "Total Samples 0, Error Rate 12.50% (ticks missed), approximate;"));
}

static void test_the_cursor_stays_in_sight_under_any_keys(void **state)
{
    (void)state;
    static const char letters[] = "1234ligt?x/ajk\n\n\n\x1b\x7f";
    for (uint64_t round = 0; round < 30; round++) {
        uint64_t seed = round << 32;
        AUTO_PROFILE profile = fixture_profile();
        AUTO_VIEW view;
        view_init(&view, &profile);
        for (uint64_t step = 1; step < 500; step++) {
            size_t height = 1 + random_below(&seed, 8);
            uint64_t key = random_below(&seed, 3) ? (uint64_t)letters[random_below(&seed, sizeof letters - 1)]
                                                  : PRESS_UP + random_below(&seed, PRESS_END - PRESS_UP + 1);
            keys_press(&view, (uint32_t)key, height);
            if (step % 170 == 0) tally_reset(&view.tally);
            if (step % 50 == 0) fixture_sample_randomly(&profile, &seed);
            if (step % 10 == 0) advance(&view, step);
            view_fit(&view, height);
            assert_true(view.here.scroll <= view.rows.count);
            if (view_selected(&view))
                assert_in_range(view.here.cursor, view.here.scroll, view.here.scroll + height - 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_header_is_the_same_whatever_the_table_counts),
        cmocka_unit_test(test_percentages_are_recent_and_times_add_up_until_a_reset),
        cmocka_unit_test(test_an_excerpt_splits_only_the_time_that_it_holds),
        cmocka_unit_test(test_losses_and_approximation_are_told),
        cmocka_unit_test(test_the_cursor_stays_in_sight_under_any_keys),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
