#include "fixture.h"

static void assert_label(char *label, const char *expected)
{
    assert_string_equal(label, expected);
    free(label);
}

static void source_frames_follow_the_style(void **state)
{
    (void)state;
    struct frame frame = {"f", "/lib/json/decoder.py", "json/decoder.py", "", .line = 12, .first_line = 9};
    assert_label(label_frame(&frame, (struct label_style){0}), "f (json/decoder.py:12)");
    assert_label(label_frame(&frame, (struct label_style){.line = LABEL_FIRST_LINE}), "f (json/decoder.py:9)");
    assert_label(label_frame(&frame, (struct label_style){.line = LABEL_NO_LINE}), "f (json/decoder.py)");
    assert_label(label_frame(&frame, (struct label_style){.full_filenames = true}), "f (/lib/json/decoder.py:12)");
    frame.line = 0;
    assert_label(label_frame(&frame, (struct label_style){0}), "f (json/decoder.py)");
}

static void the_library_stands_in_for_a_missing_source(void **state)
{
    (void)state;
    struct frame frame = {"sin", "/src/sin.c", "sin.c", "/lib/libm.so.6", .line = 4};
    assert_label(label_frame(&frame, (struct label_style){0}), "sin (sin.c:4)");
    frame.file = frame.short_file = "";
    assert_label(label_frame(&frame, (struct label_style){0}), "sin (libm.so.6)");
    assert_label(label_frame(&frame, (struct label_style){.full_filenames = true}), "sin (/lib/libm.so.6)");
    frame.library = "";
    assert_label(label_frame(&frame, (struct label_style){0}), "sin");
}

static void threads_and_processes_are_named(void **state)
{
    (void)state;
    assert_label(label_thread(&(struct profile_thread){.tid = 7, .name = "worker"}), "thread (7): worker");
    assert_label(label_thread(&(struct profile_thread){.tid = 7, .name = ""}), "thread (7)");
    assert_label(label_process(&(struct profile_process){.pid = 5, .command = "python a"}), "process 5:\"python a\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(source_frames_follow_the_style),
        cmocka_unit_test(the_library_stands_in_for_a_missing_source),
        cmocka_unit_test(threads_and_processes_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
