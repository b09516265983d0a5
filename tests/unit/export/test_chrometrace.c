#include <cJSON.h>
#include <string.h>

#include "fixture.h"

/* `+NAME@MILLISECONDS` for each beginning and `-` for each end, with the names of threads in braces. */
static void assert_events(const struct profile *profile, const char *expected)
{
    AUTO_FREE char *text = fixture_write("chrometrace", profile, (struct export_options){0});
    cJSON *events = cJSON_ParseWithOpts(text, NULL, true), *event;
    assert_non_null(events);
    AUTO_FREE char *digest = alloc_string("");
    cJSON_ArrayForEach(event, events)
    {
        const char *name = cJSON_GetObjectItem(event, "name")->valuestring;
        char phase = *cJSON_GetObjectItem(event, "ph")->valuestring;
        double time = cJSON_GetObjectItem(event, "ts")->valuedouble / 1000;
        if (phase != 'M')
            free(EXCHANGE(digest, alloc_printf("%s %c%s@%g", digest, phase == 'B' ? '+' : '-', name, time)));
        else if (strcmp(name, "thread_name") == 0)
            free(EXCHANGE(digest, alloc_printf("%s{%d/%d %s}", digest, cJSON_GetObjectItem(event, "pid")->valueint,
                                               cJSON_GetObjectItem(event, "tid")->valueint,
                                               cJSON_GetObjectItem(event, "args")->child->valuestring)));
    }
    cJSON_Delete(events);
    assert_string_equal(digest, expected);
}

static void sample_at(struct profile *profile, uint64_t milliseconds, uint32_t stack)
{
    profile->rate = 100;
    uint64_t period = UINT64_C(10) * MILLISECOND;
    profile_add_sample(profile, milliseconds * MILLISECOND, &(struct profile_entry){0, stack, {1, period, period}});
}

static void jitter_leaves_no_gap_and_a_sleep_does(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    uint32_t f = fixture_call(&profile, STACK_EMPTY, "f", 2), g = fixture_call(&profile, f, "g", 5);
    sample_at(&profile, 110, f);
    sample_at(&profile, 125, g);
    sample_at(&profile, 131, g);
    sample_at(&profile, 500, g);
    sample_at(&profile, 506, f);
    assert_events(&profile, "{10/10 thread (10): main} +f@100 +g@110 -g@130 -f@130 +f@490 +g@490 -g@500 -f@510");
}

static void samples_that_overlap_stay_near_their_moment(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    for (const char *name = "abcd"; *name; name++)
        sample_at(&profile, 110, fixture_call(&profile, STACK_EMPTY, (char[]){*name, 0}, 1));
    assert_events(&profile, "{10/10 thread (10): main} +a@100 -a@110 +b@110 -b@120 +c@120 -c@120 +d@120 -d@130");
}

static void without_a_timeline_the_track_says_so(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    profile.keeps_timeline = false;
    uint32_t f = fixture_call(&profile, STACK_EMPTY, "f", 2);
    fixture_sample(&profile, 0, fixture_call(&profile, f, "g", 5), 3);
    fixture_sample(&profile, 0, f, 2);
    assert_events(&profile, "{10/10 [no timeline: total CPU time] thread (10): main} +f@0 +g@2 -g@5 -f@5");
}

static void equal_ids_get_tracks_of_their_own(void **state)
{
    (void)state;
    AUTO_PROFILE profile = fixture_empty();
    profile_add_thread(&profile, profile_add_process(&profile, 10, PROCESS_NONE, ""), 10, "");
    sample_at(&profile, 10, STACK_EMPTY);
    assert_events(&profile, "{10/10 thread (10): main}{4194305/4194305 thread (10)}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jitter_leaves_no_gap_and_a_sleep_does),
        cmocka_unit_test(samples_that_overlap_stay_near_their_moment),
        cmocka_unit_test(without_a_timeline_the_track_says_so),
        cmocka_unit_test(equal_ids_get_tracks_of_their_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
