#include "fixture.h"
#include "profile/amount.h"

static void assert_amount(struct amount amount, const char *expected)
{
    assert_string_equal(amount.text, expected);
}

static void counts_are_grouped_and_named(void **state)
{
    (void)state;
    assert_amount(amount_of(WEIGHT_CALLS, 0), "0");
    assert_amount(amount_of(WEIGHT_CALLS, 999), "999");
    assert_amount(amount_of(WEIGHT_CALLS, 1000), "1,000");
    assert_amount(amount_named(WEIGHT_CALLS, 1), "1 call");
    assert_amount(amount_named(WEIGHT_INSTRUCTIONS, UINT64_MAX), "18,446,744,073,709,551,615 instructions");
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        assert_int_equal(weight_noun(weight) != NULL, weight_unit(weight) == UNIT_COUNT);
}

static void a_number_that_rounds_to_a_thousand_takes_the_next_unit(void **state)
{
    (void)state;
    assert_amount(amount_of(WEIGHT_CPU, 999), "999 ns");
    assert_amount(amount_of(WEIGHT_CPU, 999994000), "999.99 ms");
    assert_amount(amount_of(WEIGHT_CPU, 999996000), "1.00 s");
    assert_amount(amount_of(WEIGHT_WALL, 3600000000000), "3600.00 s");
    assert_amount(amount_of(WEIGHT_LEAKED, 0), "0 B");
    assert_amount(amount_of(WEIGHT_LEAKED, 999960), "1.0 MB");
    assert_amount(amount_named(WEIGHT_PEAK, 4500000), "4.5 MB");
}

static void a_share_of_nothing_is_nought(void **state)
{
    (void)state;
    assert_amount(amount_share(0, 0), "0.0%");
    assert_amount(amount_share(1, 3), "33.3%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counts_are_grouped_and_named),
        cmocka_unit_test(a_number_that_rounds_to_a_thousand_takes_the_next_unit),
        cmocka_unit_test(a_share_of_nothing_is_nought),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
