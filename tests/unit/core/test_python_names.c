#include <string.h>

#include "check.h"
#include "cpython/code.h"
#include "cpython/lines.h"
#include "resolve/python_names.h"
#include "util/alloc.h"

enum {
    FIRST_LINE = 7
};

/* Adds a nameless code object whose table, of zeros, leaves it at its first line. Returns the line that it gets. */
static int32_t line_with_table(struct python_names *names, uint32_t size)
{
    struct code_header header = {.first_line = FIRST_LINE, .line_format = LINES_LNOTAB, .lines_size = size};
    AUTO_FREE struct record *record = alloc_zeroed(1, sizeof *record + sizeof(uint64_t) + sizeof header + size);
    record->body[0] = names->codes.count + 1;
    memcpy(record->body + 1, &header, sizeof header);
    python_names_add(names, record);
    uint32_t frame;
    assert_true(python_names_frame(names, 0, &(struct snapshot_entry){.value = record->body[0]}, &frame));
    return names->profile->frames.items[frame].line;
}

static void test_endless_large_line_tables_cost_their_own_lines_and_no_others(void **state)
{
    (void)state;
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    CLEANUP(python_names_deinit) struct python_names names = {.profile = &profile};
    for (int i = 0; i < 8; i++)
        assert_int_equal(line_with_table(&names, CODE_LONGEST_LINE_TABLE), i < 4 ? FIRST_LINE : 0);
    assert_int_equal(line_with_table(&names, 1000), FIRST_LINE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_endless_large_line_tables_cost_their_own_lines_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
