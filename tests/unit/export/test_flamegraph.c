#include <cJSON.h>
#include <string.h>

#include "fixture.h"

static size_t count_of(const char *text, const char *part)
{
    size_t count = 0, size = strlen(part);
    for (; *text; text++) count += strncmp(text, part, size) == 0;
    return count;
}

/* The sum of the self weights that the viewer is given. */
static uint64_t total_in(const char *svg)
{
    const char *tag = "<metadata id=\"nodes\">";
    cJSON *numbers = cJSON_Parse(strstr(svg, tag) + strlen(tag));
    assert_non_null(numbers);
    uint64_t total = 0;
    for (const cJSON *label = numbers->child; label; label = label->next->next->next)
        total += (uint64_t)label->next->next->valuedouble;
    cJSON_Delete(numbers);
    return total;
}

static void random_profiles_conserve_weight_and_add_no_markup(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        struct export_options options = fixture_random_options(seed);
        AUTO_FREE char *svg = fixture_write("flamegraph", &profile, options);
        assert_int_equal(total_in(svg), profile_total(&profile, options.weight));
        assert_int_equal(count_of(svg, "</metadata>"), count_of(svg, "<metadata "));
        assert_null(strstr(svg, "]]>"));
        assert_null(strstr(svg, "&'"));
    }
}

static void the_picture_is_to_scale(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t second = fixture_call(&profile, STACK_EMPTY, "g", 1);
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "f", 1), 1);
    fixture_sample(&profile, 0, fixture_call(&profile, second, "h", 1), 2);
    fixture_sample(&profile, 0, second, 1);
    AUTO_FREE char *svg = fixture_write("flamegraph", &profile, (struct export_options){0});
    assert_non_null(strstr(svg, "x=\"16\" y=\"64\" width=\"1167\" height=\"19\"><title>all: 4 samples, 100.00%"));
    assert_non_null(strstr(svg, "x=\"16\" y=\"84\" width=\"291\" height=\"19\"><title>f (app.py:1): 1 sample, 25"));
    assert_non_null(strstr(svg, "x=\"308\" y=\"84\" width=\"875\" height=\"19\"><title>g (app.py:1): 3 samples"));
    assert_non_null(strstr(svg, "x=\"308\" y=\"104\" width=\"583\" height=\"19\"><title>h (app.py:1): 2 samples"));
}

static void a_long_name_is_cut_by_columns_between_characters(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "计算矩阵的特征值", 1), 1);
    fixture_sample(&profile, 0, STACK_EMPTY, 19);
    AUTO_FREE char *svg = fixture_write("flamegraph", &profile, (struct export_options){0});
    assert_non_null(strstr(svg, "<tspan>计算矩</tspan><tspan class=\"place\">…</tspan>"));
}

static void narrow_frames_share_one_strip_and_stay_in_the_data(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    for (int32_t line = 1; line <= 5000; line++)
        fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "f", line), 1);
    AUTO_FREE char *svg = fixture_write("flamegraph", &profile, (struct export_options){0});
    assert_int_equal(count_of(svg, "<rect class=\"narrow\""), 1);
    assert_non_null(strstr(svg, "<rect class=\"narrow\" x=\"16\" y=\"84\" width=\"1167\""));
    assert_int_equal(total_in(svg), 5000);
}

static void a_deep_picture_is_cut_and_says_so(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    AUTO_FREE char *svg = fixture_write("flamegraph", &profile, (struct export_options){0});
    assert_non_null(strstr(svg, "the first 128 of 100001 rows"));
    assert_int_equal(count_of(svg, "<rect class=\"python shade"), 127);
    assert_int_equal(total_in(svg), 1);
}

static void an_empty_profile_says_so(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    AUTO_FREE char *svg = fixture_write("flamegraph", &profile, (struct export_options){0});
    assert_non_null(strstr(svg, ">No samples were recorded.</text>"));
    assert_null(strstr(svg, "<rect class=\"group"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_profiles_conserve_weight_and_add_no_markup),
        cmocka_unit_test(the_picture_is_to_scale),
        cmocka_unit_test(a_long_name_is_cut_by_columns_between_characters),
        cmocka_unit_test(narrow_frames_share_one_strip_and_stay_in_the_data),
        cmocka_unit_test(a_deep_picture_is_cut_and_says_so),
        cmocka_unit_test(an_empty_profile_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
