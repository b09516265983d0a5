#include "check.h"

static void behaves_as_an_array_under_random_changes(void **state)
{
    (void)state;
    enum {
        KEYS = 300,
        PAGE = 4096
    };
    uintptr_t model[KEYS] = {0};
    struct map map = {0};
    uint64_t seed = 1;
    for (uintptr_t turn = 1; turn < 20000; turn++) {
        uint64_t key = random_below(&seed, KEYS);
        model[key] = random_below(&seed, 2) ? turn : 0;
        if (model[key])
            map_put(&map, key * PAGE, turn);
        else
            map_remove(&map, key * PAGE);

        size_t present = 0;
        for (uint64_t each = 0; each < KEYS; each++) {
            assert_int_equal(map_get(&map, each * PAGE), model[each]);
            present += model[each] != 0;
        }
        assert_int_equal(map.count, present);
        MAP_EACH (slot, &map) present--;
        assert_int_equal(present, 0);
    }
    map_deinit(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(behaves_as_an_array_under_random_changes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
