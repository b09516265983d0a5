#include "check.h"
#include "sampler/sample_timer.h"

enum {
    RATE = 1000,
    PERIOD = 1000000,
    TICKS = 100000
};

static void gaps_vary_and_keep_the_rate(void **state)
{
    (void)state;
    struct sample_timer timer;
    sample_timer_init(&timer, RATE, 0);
    unsigned short_gaps = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        int64_t now = timer.next;
        assert_int_equal(sample_timer_advance(&timer, now), 0);
        assert_in_range(timer.next - now, PERIOD / 2, PERIOD + PERIOD / 2);
        short_gaps += timer.next - now < PERIOD * 3 / 4;
    }
    assert_in_range(short_gaps, TICKS * 24 / 100, TICKS * 26 / 100);
    assert_in_range(timer.next / PERIOD, TICKS * 99 / 100, TICKS * 101 / 100);
}

static void late_ticks_are_counted_and_not_made_up_for(void **state)
{
    (void)state;
    struct sample_timer timer;
    sample_timer_init(&timer, RATE, 0);
    int64_t late = timer.next + (int64_t)7 * PERIOD;
    assert_int_equal(sample_timer_advance(&timer, late), 7);
    assert_true(timer.next > late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gaps_vary_and_keep_the_rate),
                                       cmocka_unit_test(late_ticks_are_counted_and_not_made_up_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
