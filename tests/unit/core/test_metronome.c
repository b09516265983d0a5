#include "capture/metronome.h"
#include "check.h"

enum {
    RATE = 1000,
    PERIOD = 1000000,
    TICKS = 100000
};

static void gaps_vary_and_keep_the_rate(void **state)
{
    (void)state;
    struct metronome metronome;
    metronome_init(&metronome, RATE, 0);
    unsigned short_gaps = 0;
    for (int tick = 0; tick < TICKS; tick++) {
        int64_t now = metronome.next;
        assert_int_equal(metronome_advance(&metronome, now), 0);
        assert_in_range(metronome.next - now, PERIOD / 2, PERIOD + PERIOD / 2);
        short_gaps += metronome.next - now < PERIOD * 3 / 4;
    }
    assert_in_range(short_gaps, TICKS * 24 / 100, TICKS * 26 / 100);
    assert_in_range(metronome.next / PERIOD, TICKS * 99 / 100, TICKS * 101 / 100);
}

static void late_ticks_are_counted_and_not_made_up_for(void **state)
{
    (void)state;
    struct metronome metronome;
    metronome_init(&metronome, RATE, 0);
    int64_t late = metronome.next + (int64_t)7 * PERIOD;
    assert_int_equal(metronome_advance(&metronome, late), 7);
    assert_true(metronome.next > late);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gaps_vary_and_keep_the_rate),
                                       cmocka_unit_test(late_ticks_are_counted_and_not_made_up_for)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
