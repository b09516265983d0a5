/* Finding whole functions: from their split-off parts, and from the strings that they use. */
#include "fixture.h"

static struct module *open_stripped(const char *name)
{
    AUTO_FREE char *stripped = alloc_printf("%s-stripped", name);
    return fixture_open(stripped);
}

static void cold_parts_join_their_function(void **name)
{
    struct module *full = fixture_open(*name), *stripped = open_stripped(*name);
    const char *functions[] = {"comes_back", "never_comes_back", "reports_rarely"};
    for (size_t i = 0; i < ARRAY_LENGTH(functions); i++) {
        AUTO_FREE char *part_name = alloc_printf("%s.cold", functions[i]);
        struct address_range function = fixture_symbol(full, functions[i]), part = fixture_symbol(full, part_name);
        assert_string_equal(module_symbol(full, part.start), functions[i]);
        assert_int_equal(module_function_start(full, part.end - 1), function.start);
        assert_int_equal(module_function_start(stripped, part.end - 1), function.start);
        assert_int_equal(module_function_start(stripped, function.end - 1), function.start);
    }
    module_destroy(full);
    module_destroy(stripped);
}

static void users_of_a_string(void **name)
{
    struct module *full = fixture_open(*name), *stripped = open_stripped(*name);
    uintmax_t expected[] = {fixture_symbol(full, "reports").start, fixture_symbol(full, "reports_rarely").start};
    uint64_t starts[4];
    assert_int_equal(module_functions_using(stripped, "the marker text", starts, ARRAY_LENGTH(starts)), 2);
    assert_in_set(starts[0], expected, 2);
    assert_in_set(starts[1], expected, 2);
    assert_int_not_equal(starts[0], starts[1]);
    assert_int_equal(module_functions_using(stripped, "the marker text", starts, 1), 1);
    assert_int_equal(module_functions_using(stripped, "marker text", starts, ARRAY_LENGTH(starts)), 0);
    module_destroy(full);
    module_destroy(stripped);
}

/* A new table is searched as a list, and a much used one by its index. */
static void list_and_index_agree(void **name)
{
    struct module *module = fixture_open(*name);
    struct symbols *used = module_symbols(module);
    struct address_range text;
    assert_true(binary_section(module_file(module), ".text", &text));
    for (int search = 0; search < 1000; search++) symbols_find(used, 0);
    for (uint64_t address = text.start; address <= text.end; address++) {
        struct symbols *fresh = symbols_create(module_file(module));
        const struct symbol *listed = symbols_find(fresh, address), *indexed = symbols_find(used, address);
        assert_string_equal(listed ? listed->name : "", indexed ? indexed->name : "");
        symbols_destroy(fresh);
    }
    module_destroy(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(cold_parts_join_their_function, "parts-pie"),
        TEST_WITH(cold_parts_join_their_function, "parts-fixed"),
        TEST_WITH(users_of_a_string, "parts-pie"),
        TEST_WITH(users_of_a_string, "parts-fixed"),
        TEST_WITH(list_and_index_agree, "parts-pie"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
