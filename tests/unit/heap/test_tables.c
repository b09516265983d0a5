/* The agent's tables of live blocks and mappings, against plain arrays. */
#include "../core/check.h"

#include "agent/heap/blocks.h"
#include "agent/heap/ranges.h"

enum {
    ADDRESSES = 40000,
    UNITS = 5000
};

static void blocks_survive_growing_and_shrinking(void **state)
{
    (void)state;
    static uint64_t sizes[ADDRESSES];
    static const uint64_t percent_added[] = {90, 1, 50, 0};
    uint64_t seed = 1;
    blocks_open();
    for (size_t step = 0; step < 1200000; step++) {
        uint64_t i = random_below(&seed, ADDRESSES), address = 16 * (i + 1);
        struct block removed = {0};
        assert_int_equal(blocks_remove(address, &removed), sizes[i] != 0);
        assert_int_equal(removed.bytes, sizes[i]);
        sizes[i] = random_below(&seed, 100) < percent_added[step / 300000] ? step + 1 : 0;
        if (sizes[i]) assert_true(blocks_add(&(struct block){address, sizes[i], 1, 1}));
    }
    blocks_close();
}

static uint64_t in_full(const struct range *range)
{
    return range->size;
}

static void ranges_are_cut_to_the_byte(void **state)
{
    (void)state;
    static uint32_t owners[UNITS];
    uint64_t seed = 2;
    int64_t count = 0;
    ranges_open();
    for (uint32_t site = 1; site < 50000; site++) {
        uint64_t start = random_below(&seed, UNITS - 4), end = start + 1 + random_below(&seed, 4), expected = 0;
        bool adds = random_below(&seed, 4);
        for (uint64_t unit = start; unit < end; unit++) {
            expected += owners[unit];
            owners[unit] = adds ? site : 0;
        }
        for (struct piece piece; ranges_cut(start, end, in_full, &piece); count -= piece.count)
            expected -= piece.weight * piece.site;
        assert_int_equal(expected, 0);
        count += adds && ranges_add(&(struct range){start, end - start, end - start, site, false});
    }
    for (size_t unit = 0; unit < UNITS; unit++) count -= owners[unit] && (!unit || owners[unit - 1] != owners[unit]);
    assert_int_equal(count, 0);
    ranges_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(blocks_survive_growing_and_shrinking),
                                       cmocka_unit_test(ranges_are_cut_to_the_byte)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
