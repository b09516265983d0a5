#include "capture/ledger.h"
#include "check.h"

enum {
    PERIOD = 1000000,
    TICKS = 100000
};

/* A thread that looks running on `seen` ticks of 100, and uses `used` percent of a CPU. */
static void assert_gets_its_time(uint64_t seen, int64_t used)
{
    struct ledger ledger = {0};
    uint64_t seed = seen;
    for (int turn = 0; turn < TICKS; turn++) {
        struct tick tick = {.period = PERIOD, .interval = PERIOD / 2 + (int64_t)random_below(&seed, PERIOD)};
        ledger_earn(&ledger, tick.interval * used / 100);
        if (random_below(&seed, 100) < seen) ledger_book_on_cpu(&ledger, &tick);
    }
    uint64_t samples = (uint64_t)(TICKS * used / 100);
    assert_in_range(ledger.on_cpu.samples, samples * 96 / 100, samples * 104 / 100);
    assert_in_range(ledger.on_cpu.cpu / PERIOD, samples * 99 / 100, samples * 101 / 100);
}

static void samples_and_weights_follow_the_cpu_clock(void **state)
{
    (void)state;
    assert_gets_its_time(100, 100);
    assert_gets_its_time(100, 25); /* one of four on one CPU */
    assert_gets_its_time(5, 5);
    assert_gets_its_time(20, 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(samples_and_weights_follow_the_cpu_clock)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
