#include <string.h>
#include <unistr.h>

#include "fixture.h"

static void formats_are_found_in_any_case(void **state)
{
    (void)state;
    assert_ptr_equal(export_format_named("FlameGraph"), &export_formats[0]);
    assert_string_equal(export_format_for_path("out.d/PROFILE.JSON")->name, "speedscope");
    assert_string_equal(export_format_for_path("a.svg.txt")->name, "raw");
    assert_null(export_format_named("flame"));
    assert_null(export_format_for_path("a.svg/svg"));
    assert_null(export_format_for_path(""));
}

static bool is_binary(const struct export_format *format)
{
    return strcmp(format->name, "pprof") == 0 || strcmp(format->name, "pstats") == 0 ||
           strcmp(format->name, "pyprof") == 0;
}

static void equal_profiles_give_the_same_valid_utf8(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE one = fixture_random_of_every_kind(seed);
        AUTO_PROFILE other = fixture_random_of_every_kind(seed);
        struct export_options options = fixture_random_options(seed);
        options.weight = seed % WEIGHT_COUNT;
        options.callers = seed % 2;
        options.rows = seed / 2 % (ROWS_TREE + 1);
        options.limit = seed % 7;
        for (const struct export_format *format = export_formats; format->name; format++) {
            size_t size, other_size;
            AUTO_FREE char *text = fixture_write_bytes(format->name, &one, options, &size);
            AUTO_FREE char *again = fixture_write_bytes(format->name, &other, options, &other_size);
            assert_int_equal(size, other_size);
            assert_memory_equal(text, again, size);
            if (!is_binary(format)) assert_null(u8_check((const uint8_t *)text, size));
        }
    }
}

static void a_deep_stack_exhausts_no_format(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    for (const struct export_format *format = export_formats; format->name; format++) {
        size_t size;
        free(fixture_write_bytes(format->name, &profile, (struct export_options){.rows = ROWS_TREE, .callers = true},
                                 &size));
        assert_true(size > 0);
    }
}

static void a_failed_write_shows_in_the_stream(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "f", 1), 1);
    for (const struct export_format *format = export_formats; format->name; format++) {
        char room[4];
        FILE *out = fmemopen(room, sizeof room, "w");
        setvbuf(out, NULL, _IONBF, 0);
        format->write(out, &profile, &(struct export_options){0});
        assert_true(ferror(out));
        fclose(out);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_are_found_in_any_case),
        cmocka_unit_test(equal_profiles_give_the_same_valid_utf8),
        cmocka_unit_test(a_deep_stack_exhausts_no_format),
        cmocka_unit_test(a_failed_write_shows_in_the_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
