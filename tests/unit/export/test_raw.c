#include <string.h>

#include "fixture.h"

static void assert_raw(const struct profile *profile, struct export_options options, const char *expected)
{
    AUTO_FREE char *text = fixture_write("raw", profile, options);
    assert_string_equal(text, expected);
}

static void equal_labels_merge_and_lines_are_sorted(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    fixture_sample(&profile, 0, fixture_call(&profile, fixture_call(&profile, STACK_EMPTY, "f", 10), "g", 3), 1);
    fixture_sample(&profile, 0, fixture_call(&profile, fixture_call(&profile, STACK_EMPTY, "f", 9), "g", 3), 2);
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "weightless", 1), 0);
    assert_raw(&profile, (struct export_options){0}, "f (app.py:9);g (app.py:3) 2\nf (app.py:10);g (app.py:3) 1\n");
    assert_raw(&profile, (struct export_options){.labels.line = LABEL_NO_LINE, .weight = WEIGHT_WALL},
               "f (app.py);g (app.py) 6000000\n");
}

static void processes_and_threads_come_first_and_stay_whole(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t thread = profile_add_thread(&profile, profile_add_process(&profile, 11, 0, "a; b"), 12, "");
    fixture_sample(&profile, thread, fixture_call(&profile, STACK_EMPTY, "f", 2), 1);
    assert_raw(&profile, (struct export_options){.threads = true}, "thread (12);f (app.py:2) 1\n");
    assert_raw(&profile, (struct export_options){.threads = true, .processes = true},
               "process 10:\"python app.py\";process 11:\"a\uff1b b\";thread (12);f (app.py:2) 1\n");
}

static void no_sample_is_no_line_and_no_frame_is_no_label(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    assert_raw(&profile, (struct export_options){.threads = true}, "");
    fixture_sample(&profile, 0, STACK_EMPTY, 3);
    assert_raw(&profile, (struct export_options){0}, " 3\n");
}

/* The sum of each stack's weight times its separators. */
static uint64_t weighted_separators(const struct profile *profile, enum weight weight)
{
    uint64_t sum = 0;
    VEC_EACH (entry, &profile->entries)
        for (uint32_t stack = entry->stack; (stack = profile->stacks.items[stack].parent) != STACK_EMPTY;)
            sum += entry->weights[weight];
    return sum;
}

static void random_profiles_conserve_weight_and_depth(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        struct export_options options = fixture_random_options(seed);
        options.threads = options.processes = false;
        AUTO_FREE char *text = fixture_write("raw", &profile, options);
        uint64_t total = 0, separators = 0;
        for (char *rest, *line = strtok_r(text, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
            uint64_t weight = strtoull(strrchr(line, ' '), NULL, 10);
            assert_int_not_equal(weight, 0);
            total += weight;
            for (; *line; line++) separators += *line == ';' ? weight : 0;
        }
        assert_int_equal(total, profile_total(&profile, options.weight));
        assert_int_equal(separators, weighted_separators(&profile, options.weight));
    }
}

static void a_deep_stack_is_whole(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    AUTO_FREE char *text = fixture_write("raw", &profile, (struct export_options){0});
    assert_int_equal(strlen(text), FIXTURE_DEPTH * strlen("f (app.py:1);") + strlen("1\n"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_labels_merge_and_lines_are_sorted),
        cmocka_unit_test(processes_and_threads_come_first_and_stay_whole),
        cmocka_unit_test(no_sample_is_no_line_and_no_frame_is_no_label),
        cmocka_unit_test(random_profiles_conserve_weight_and_depth),
        cmocka_unit_test(a_deep_stack_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
