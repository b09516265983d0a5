/* The data that the HTML report carries. tests/test_html.py tests the page. */
#include <cJSON.h>
#include <resolv.h>
#include <string.h>
#include <zlib.h>

#include "fixture.h"

#define AUTO_JSON CLEANUP(delete_json) cJSON *

enum {
    PERIOD = 10 * MILLISECOND,
    MOST_JSON = 32 << 20,
};

static void delete_json(cJSON **json)
{
    cJSON_Delete(*json);
}

static cJSON *data_of(const struct profile *profile, struct export_options options)
{
    AUTO_FREE char *page = fixture_write("html", profile, options);
    char *base64 = strchr(strstr(page, "<script id=\"data\""), '>') + 1;
    *strchr(base64, '<') = '\0';
    AUTO_FREE unsigned char *packed = alloc_zeroed(strlen(base64), 1);
    int packed_size = b64_pton(base64, packed, strlen(base64));
    assert_true(packed_size > 0);
    AUTO_FREE char *text = alloc_zeroed(MOST_JSON, 1);
    uLongf size = MOST_JSON;
    assert_int_equal(uncompress((Bytef *)text, &size, packed, (uLong)packed_size), Z_OK);
    cJSON *data = cJSON_ParseWithLength(text, size);
    assert_non_null(data);
    return data;
}

/* `path` is keys and indices, separated by dots. */
static const cJSON *at(const cJSON *json, const char *path)
{
    AUTO_FREE char *copy = alloc_string(path);
    for (char *rest = copy, *key; (key = strsep(&rest, "."));) {
        json =
            cJSON_IsArray(json) ? cJSON_GetArrayItem(json, (int)strtol(key, NULL, 10)) : cJSON_GetObjectItem(json, key);
        assert_non_null(json);
    }
    return json;
}

static uint64_t sum(const cJSON *array)
{
    uint64_t total = 0;
    for (const cJSON *item = array->child; item; item = item->next) total += (uint64_t)item->valuedouble;
    return total;
}

static void assert_printed(const cJSON *data, const char *path, const char *expected)
{
    AUTO_FREE char *text = cJSON_PrintUnformatted(at(data, path));
    assert_string_equal(text, expected);
}

static void assert_totals_are_exact(const cJSON *data, const struct profile *profile)
{
    for (enum weight weight = 0; weight < TIMED_WEIGHT_COUNT; weight++) {
        uint64_t total = profile_total(profile, weight);
        assert_int_equal(sum(at(at(data, "entries.weights"), weight_name(weight))), total);
        if (profile->timeline.count)
            assert_int_equal(sum(at(at(data, "timeline.stacks.weights"), weight_name(weight))), total);
    }
}

static void sample_at(struct profile *profile, uint64_t tick, uint32_t thread, uint32_t stack)
{
    profile_add_sample(profile, tick * PERIOD, &(struct profile_entry){thread, stack, {1, PERIOD - 1, PERIOD}});
}

static struct profile sampled_for(uint64_t ticks)
{
    struct profile profile = fixture_empty();
    profile.rate = 100;
    profile.duration = ticks * PERIOD;
    return profile;
}

static void totals_are_exact_in_any_profile(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < FIXTURE_SEEDS; seed++) {
        AUTO_PROFILE profile = fixture_random(seed);
        profile.duration = (uint64_t)seed * seed * seed * seed;
        AUTO_JSON data = data_of(&profile, fixture_random_options(seed));
        assert_totals_are_exact(data, &profile);
    }
}

static void stacks_come_depth_first_without_the_unused(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t a = fixture_call(&profile, STACK_EMPTY, "a", 1), b = fixture_call(&profile, STACK_EMPTY, "b", 2);
    fixture_call(&profile, a, "unused", 3);
    fixture_sample(&profile, 0, fixture_call(&profile, a, "c", 4), 5);
    fixture_sample(&profile, 0, b, 7);
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_printed(data, "stacks", "{\"frame\":[0,0,3,1],\"size\":[4,2,1,1]}");
    assert_printed(data, "entries.item", "[2,1]");
    assert_printed(data, "entries.weights.samples", "[5,7]");
    assert_int_equal(cJSON_GetArraySize(at(data, "functions")), 3);
}

static void samples_stay_in_their_slices_and_pauses_stay_empty(void **state)
{
    (void)state;
    AUTO_PROFILE profile = sampled_for(100);
    uint32_t stack = fixture_call(&profile, STACK_EMPTY, "f", 1);
    const uint64_t ticks[] = {2, 3, 4, 50, 51};
    for (size_t i = 0; i < ARRAY_LENGTH(ticks); i++) sample_at(&profile, ticks[i], 0, stack);
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_printed(data, "timeline.stacks.slice", "[2,1,1,46,1]");
    assert_printed(data, "timeline.stacks.weights.samples", "[1,1,1,1,1]");
    assert_printed(data, "timeline.activity.weights.wall", "[1000,1000,1000,1000,1000]");
}

static void a_long_timeline_gets_longer_slices(void **state)
{
    (void)state;
    const uint64_t ticks = 600000;
    AUTO_PROFILE profile = sampled_for(ticks);
    for (int32_t line = 1; line <= 600; line++) fixture_call(&profile, STACK_EMPTY, "f", line);
    for (uint64_t tick = 0; tick < ticks; tick++) sample_at(&profile, tick, 0, 1 + tick % 600);
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_printed(data, "timeline.activity.step", "5000000000");
    assert_printed(data, "timeline.stacks.step", "10000000000");
    assert_int_equal(cJSON_GetArraySize(at(data, "timeline.stacks.item")), 600 * 600);
    assert_totals_are_exact(data, &profile);
}

static void too_many_stacks_in_too_few_slices_are_left_out(void **state)
{
    (void)state;
    AUTO_PROFILE profile = sampled_for(4);
    for (int32_t line = 1; line <= 130000; line++) {
        uint32_t stack = fixture_call(&profile, STACK_EMPTY, "f", line);
        profile_add_sample(&profile, 0, &(struct profile_entry){0, stack, {4, 0, profile.duration}});
    }
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_printed(data, "timeline.overflowed", "true");
    assert_printed(data, "timeline.stacks.item", "[]");
    assert_int_equal(sum(at(data, "entries.weights.samples")), profile_total(&profile, WEIGHT_SAMPLES));
}

static void the_lightest_of_many_threads_share_a_lane(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t stack = fixture_call(&profile, STACK_EMPTY, "f", 1);
    for (int32_t tid = 1; tid <= 500; tid++)
        fixture_sample(&profile, profile_add_thread(&profile, 0, tid, ""), stack, (uint64_t)tid);
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_int_equal(cJSON_GetArraySize(at(data, "lanes")), 129);
    assert_printed(data, "lanes.0.name", "\"thread 373\"");
    assert_printed(data, "lanes.128.name", "\"372 threads\"");
    assert_totals_are_exact(data, &profile);
}

static void neighbours_among_many_ranks_share_a_lane(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t stack = fixture_call(&profile, STACK_EMPTY, "f", 1);
    for (int32_t rank = 999; rank >= 0; rank--) {
        uint32_t process = profile_add_process(&profile, 1, PROCESS_NONE, "job");
        profile.processes.items[process].rank = rank;
        fixture_sample(&profile, profile_add_thread(&profile, process, 1, ""), stack, (uint64_t)rank + 1);
    }
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_int_equal(cJSON_GetArraySize(at(data, "lanes")), 63);
    assert_printed(data, "lanes.0.name", "\"ranks 0–15\"");
    assert_printed(data, "lanes.62.name", "\"ranks 992–999\"");
    assert_totals_are_exact(data, &profile);
}

static void thinned_memory_keeps_its_peak_and_its_end(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    const uint64_t peak = UINT64_C(1) << 40;
    for (uint64_t time = 0; time < 100000; time++)
        VEC_PUSH(&profile.memory, (struct memory_reading){time, 0, time == 4321 ? peak : time % 7});
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    const cJSON *bytes = at(data, "memory.series.0.bytes");
    assert_in_range(cJSON_GetArraySize(bytes), 1000, 3000);
    assert_int_equal(sum(bytes) / peak, 1);
    assert_int_equal(cJSON_GetArrayItem(bytes, cJSON_GetArraySize(bytes) - 1)->valueint, 99999 % 7);
}

static void source_far_from_any_frame_stays_out(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    fixture_sample(&profile, 0, fixture_call(&profile, STACK_EMPTY, "f", 2), 1);
    profile_add_source(&profile, &(struct source_line){"/src/app.py", 2, "near"});
    profile_add_source(&profile, &(struct source_line){"/src/app.py", 200, "far"});
    AUTO_JSON data = data_of(&profile, (struct export_options){0});
    assert_printed(data, "files.0.source", "[[2,\"near\"]]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_are_exact_in_any_profile),
        cmocka_unit_test(stacks_come_depth_first_without_the_unused),
        cmocka_unit_test(samples_stay_in_their_slices_and_pauses_stay_empty),
        cmocka_unit_test(a_long_timeline_gets_longer_slices),
        cmocka_unit_test(too_many_stacks_in_too_few_slices_are_left_out),
        cmocka_unit_test(the_lightest_of_many_threads_share_a_lane),
        cmocka_unit_test(neighbours_among_many_ranks_share_a_lane),
        cmocka_unit_test(thinned_memory_keeps_its_peak_and_its_end),
        cmocka_unit_test(source_far_from_any_frame_stays_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
