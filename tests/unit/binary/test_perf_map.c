#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../core/check.h"

#include "binary/perf_map.h"
#include "platform/clock.h"
#include "util/alloc.h"

struct published {
    char *path;
    FILE *file;
    struct perf_map *map;
};

static int publish(void **state)
{
    struct published *published = *state = alloc_zeroed(1, sizeof *published);
    published->path = alloc_printf("/tmp/perf-%d.map", getpid());
    unlink(published->path);
    published->file = fopen(published->path, "ax");
    published->map = perf_map_create(getpid());
    return published->file ? 0 : -1;
}

static int withdraw(void **state)
{
    struct published *published = *state;
    perf_map_destroy(published->map);
    fclose(published->file);
    unlink(published->path);
    free(published->path);
    free(published);
    return 0;
}

/* Also outwaits the pause between two looks at the file. */
static void append(struct published *published, const char *text)
{
    fputs(text, published->file);
    fflush(published->file);
    usleep(6000);
}

static void a_line_counts_once_it_is_whole(void **state)
{
    struct published *published = *state;
    assert_null(perf_map_find(published->map, 0x1000, 0));
    append(published, "1000 10 first one\r\n0x2000 0x10 sec");
    assert_string_equal(perf_map_find(published->map, 0x100f, 0), "first one");
    assert_null(perf_map_find(published->map, 0x1010, 0));
    assert_null(perf_map_find(published->map, 0x2000, 0));
    append(published, "ond\n");
    assert_string_equal(perf_map_find(published->map, 0x2000, 0), "second");
}

static void the_latest_entry_wins(void **state)
{
    struct published *published = *state;
    char *expected[1 << 12] = {0}, names[300][8];
    unsigned seed = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        unsigned start = (unsigned)rand_r(&seed) % 3000, size = 1 + (unsigned)rand_r(&seed) % (i % 10 ? 20 : 500);
        snprintf(names[i], sizeof names[i], "f%zu", i);
        fprintf(published->file, "%x %x %s\n", start, size, names[i]);
        while (size--) expected[start + size] = names[i];
    }
    append(published, "");
    for (size_t address = 0; address < ARRAY_LENGTH(expected); address++) {
        const char *found = perf_map_find(published->map, address, 0);
        assert_string_equal(found ? found : "", expected[address] ? expected[address] : "");
    }
}

static void code_has_no_name_while_it_may_have_been_replaced(void **state)
{
    struct published *published = *state;
    int64_t before = clock_now();
    append(published, "1000 10 old\n2000 10 same\n1000 80 new\n2000 10 same\n");
    assert_null(perf_map_find(published->map, 0x1000, before));
    assert_string_equal(perf_map_find(published->map, 0x1010, before), "new");
    assert_string_equal(perf_map_find(published->map, 0x2000, before), "same");
    assert_string_equal(perf_map_find(published->map, 0x1000, clock_now()), "new");
}

static void bad_lines_are_skipped(void **state)
{
    struct published *published = *state;
    fprintf(published->file, "1000 10 %*s 1000 10 tail\n", 50000, "long");
    append(published,
           "\nwords only\n1000\n1000 10\n1000 0 empty\n0 ffffffffffffffff all\n1000 -1 negative\n2000 1 good\n");
    assert_null(perf_map_find(published->map, 0x1000, 0));
    assert_string_equal(perf_map_find(published->map, 0x2000, 0), "good");
}

static void a_file_begun_afresh_replaces_the_names(void **state)
{
    struct published *published = *state;
    append(published, "1000 10 a long old name\n");
    assert_non_null(perf_map_find(published->map, 0x1000, 0));
    assert_int_equal(truncate(published->path, 0), 0);
    append(published, "2000 10 new\n");
    assert_null(perf_map_find(published->map, 0x1000, 0));
    assert_string_equal(perf_map_find(published->map, 0x2000, 0), "new");
}

static void an_earlier_process_with_the_same_id_gives_no_names(void **state)
{
    struct published *published = *state;
    append(published, "1000 10 stale\n");
    assert_int_equal(futimens(fileno(published->file), (struct timespec[]){{1000, 0}, {1000, 0}}), 0);
    assert_null(perf_map_find(published->map, 0x1000, 0));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_line_counts_once_it_is_whole, publish, withdraw),
        cmocka_unit_test_setup_teardown(the_latest_entry_wins, publish, withdraw),
        cmocka_unit_test_setup_teardown(code_has_no_name_while_it_may_have_been_replaced, publish, withdraw),
        cmocka_unit_test_setup_teardown(bad_lines_are_skipped, publish, withdraw),
        cmocka_unit_test_setup_teardown(a_file_begun_afresh_replaces_the_names, publish, withdraw),
        cmocka_unit_test_setup_teardown(an_earlier_process_with_the_same_id_gives_no_names, publish, withdraw),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
