/* Which names of a thread are sent, and when. */
#include "../scripted/recording.h"
#include "util/alloc.h"

#define WORK RUN("work", 100 * MS)

static const char *names_of(const struct step *script)
{
    return RECORD(script, .options = {.thread_names = true, .idle = true})->thread_names;
}

static void the_threading_module_comes_before_the_system(void **state)
{
    (void)state;
    assert_string_equal(names_of(SCRIPT(THREAD(101, SYSTEM_NAME("system"), PYTHON_NAME("python"), WORK),
                                        THREAD(102, SYSTEM_NAME("system"), WORK), WORK)),
                        "101 python, 102 system");
}

static void a_name_is_sent_again_only_when_it_changes(void **state)
{
    (void)state;
    assert_string_equal(
        names_of(SCRIPT(SYSTEM_NAME("system"), WORK, PYTHON_NAME("a"), WORK, PYTHON_NAME("b"), WORK, WORK)),
        "100 system, 100 a, 100 b");
}

static void a_thread_that_leaves_the_threading_module_keeps_its_name(void **state)
{
    (void)state;
    assert_string_equal(names_of(SCRIPT(SYSTEM_NAME("system"), PYTHON_NAME("python"), WORK, PYTHON_NAME(NULL), WORK)),
                        "100 python");
}

static void a_late_change_shows_within_a_second_even_if_the_thread_then_sleeps(void **state)
{
    (void)state;
    assert_string_equal(
        names_of(SCRIPT(PYTHON_NAME("a"), RUN("work", 2100 * MS), PYTHON_NAME("b"), SLEEP("sleep", 1010 * MS))),
        "100 a, 100 b");
}

static void a_reused_id_does_not_keep_the_old_name(void **state)
{
    (void)state;
    assert_string_equal(names_of(SCRIPT(THREAD(101, PYTHON_NAME("old"), WORK), SLEEP("join", 100 * MS + 1),
                                        THREAD(101, SYSTEM_NAME("new"), WORK), WORK)),
                        "101 old, 101 new");
}

static void no_name_is_sent_unless_asked_for(void **state)
{
    (void)state;
    assert_string_equal(RECORD(SCRIPT(PYTHON_NAME("name"), WORK))->thread_names, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_threading_module_comes_before_the_system),
        cmocka_unit_test(a_name_is_sent_again_only_when_it_changes),
        cmocka_unit_test(a_thread_that_leaves_the_threading_module_keeps_its_name),
        cmocka_unit_test(a_late_change_shows_within_a_second_even_if_the_thread_then_sleeps),
        cmocka_unit_test(a_reused_id_does_not_keep_the_old_name),
        cmocka_unit_test(no_name_is_sent_unless_asked_for),
    };
    return run_with_each_engine(tests, ARRAY_LENGTH(tests));
}
