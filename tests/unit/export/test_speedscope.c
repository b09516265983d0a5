#include <cJSON.h>

#include "fixture.h"

#define AUTO_JSON CLEANUP(delete_json) cJSON

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

static cJSON *written(const struct profile *profile, struct export_options options)
{
    AUTO_FREE char *text = fixture_write("speedscope", profile, options);
    cJSON *file = cJSON_ParseWithOpts(text, NULL, true);
    assert_non_null(file);
    return file;
}

static cJSON *field(const cJSON *object, const char *name)
{
    cJSON *value = cJSON_GetObjectItemCaseSensitive(object, name);
    assert_non_null(value);
    return value;
}

static cJSON *track_of(const cJSON *file, int index)
{
    return cJSON_GetArrayItem(field(file, "profiles"), index);
}

static void assert_field(const cJSON *object, const char *name, const char *expected)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(field(object, name));
    assert_string_equal(text, expected);
}

static void samples_keep_their_order_and_their_time(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t outer = fixture_call(&profile, STACK_EMPTY, "f", 2), inner = fixture_call(&profile, outer, "g", 0);
    fixture_sample(&profile, 0, inner, 1500);
    fixture_sample(&profile, 0, outer, 2);
    fixture_sample(&profile, 0, inner, 3);
    AUTO_JSON *file = written(&profile, (struct export_options){0});
    assert_field(track_of(file, 0), "samples", "[[0,1],[0],[0,1]]");
    assert_field(track_of(file, 0), "weights", "[1.5,0.002,0.003]");
    assert_field(track_of(file, 0), "unit", "\"seconds\"");
    assert_field(field(file, "shared"), "frames",
                 "[{\"name\":\"f\",\"file\":\"/src/app.py\",\"line\":2},{\"name\":\"g\",\"file\":\"/src/app.py\"}]");
}

static void frames_merge_under_the_style(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    fixture_sample(&profile, 0, fixture_call(&profile, fixture_call(&profile, STACK_EMPTY, "f", 2), "f", 3), 1);
    AUTO_JSON *file = written(&profile, (struct export_options){.labels.line = LABEL_FIRST_LINE});
    assert_field(track_of(file, 0), "samples", "[[0,0]]");
    assert_field(field(file, "shared"), "frames", "[{\"name\":\"f\",\"file\":\"/src/app.py\",\"line\":1}]");
}

static void the_thread_with_most_cpu_time_is_active(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    profile.cost = WEIGHT_WALL;
    uint32_t sleeper = profile_add_thread(&profile, 0, 9, "sleeper"), stack = fixture_call(&profile, 0, "f", 1);
    fixture_sample(&profile, 0, stack, 5);
    profile_add_sample(&profile, 0, &(struct profile_entry){sleeper, stack, {[WEIGHT_WALL] = 99ULL * MILLISECOND}});
    AUTO_JSON *file = written(&profile, (struct export_options){.processes = true});
    assert_field(file, "activeProfileIndex", "1");
    assert_string_equal(field(track_of(file, 0), "name")->valuestring, "Process 10 Thread 9 \"sleeper\"");
    assert_string_equal(field(track_of(file, 1), "name")->valuestring, "Process 10 Thread 10 \"main\"");
}

static uint64_t in_profile_units(const cJSON *track, const cJSON *number)
{
    bool in_seconds = *field(track, "unit")->valuestring == 's';
    return (uint64_t)(number->valuedouble * (in_seconds ? 1e9 : 1) + 0.5);
}

static uint64_t checked_total(const cJSON *track, int frame_count)
{
    assert_int_equal(cJSON_GetArraySize(field(track, "samples")), cJSON_GetArraySize(field(track, "weights")));
    for (const cJSON *sample = field(track, "samples")->child; sample; sample = sample->next) {
        for (const cJSON *frame = sample->child; frame; frame = frame->next)
            assert_in_range(frame->valueint, 0, frame_count - 1);
    }
    uint64_t total = 0;
    for (const cJSON *weight = field(track, "weights")->child; weight; weight = weight->next)
        total += in_profile_units(track, weight);
    assert_int_equal(total, in_profile_units(track, field(track, "endValue")));
    return total;
}

static void random_profiles_conserve_weight(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        struct export_options options = fixture_random_options(seed);
        AUTO_JSON *file = written(&profile, options);
        int frame_count = cJSON_GetArraySize(field(field(file, "shared"), "frames"));
        uint64_t total = 0;
        for (const cJSON *track = field(file, "profiles")->child; track; track = track->next)
            total += checked_total(track, frame_count);
        assert_int_equal(total, profile_total(&profile, options.weight_chosen ? options.weight : profile.cost));
    }
}

static void an_empty_profile_has_no_threads(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    AUTO_JSON *file = written(&profile, (struct export_options){0});
    assert_field(file, "profiles", "[]");
    assert_field(field(file, "shared"), "frames", "[]");
}

static void a_deep_stack_is_whole(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_deep();
    AUTO_JSON *file = written(&profile, (struct export_options){0});
    assert_int_equal(cJSON_GetArraySize(field(track_of(file, 0), "samples")->child), FIXTURE_DEPTH);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(samples_keep_their_order_and_their_time), cmocka_unit_test(frames_merge_under_the_style),
        cmocka_unit_test(the_thread_with_most_cpu_time_is_active), cmocka_unit_test(random_profiles_conserve_weight),
        cmocka_unit_test(an_empty_profile_has_no_threads),         cmocka_unit_test(a_deep_stack_is_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
