#include "check.h"
#include "util/alloc.h"
#include "util/command_line.h"

#define ASSERT_SHOWN(expected, ...) assert_shown(expected, (char *[]){__VA_ARGS__, NULL})

static void assert_shown(const char *expected, char *const *words)
{
    AUTO_FREE char *packed = command_line_pack(words);
    AUTO_FREE char *shown = command_line_text(packed, false);
    assert_string_equal(shown, expected);
}

static void an_interpreter_ends_with_what_it_runs(void **state)
{
    (void)state;
    ASSERT_SHOWN("python", "python");
    ASSERT_SHOWN("/my env/python3.13t my app.py", "/my env/python3.13t", "my app.py", "secret");
    ASSERT_SHOWN("python2.7 -uO -W ignore -Xdev app", "python2.7", "-uO", "-W", "ignore", "-Xdev", "app", "-m",
                 "secret");
    ASSERT_SHOWN("python --check-hash-based-pycs never a", "python", "--check-hash-based-pycs", "never", "a", "secret");
    ASSERT_SHOWN("python -um celery", "python", "-um", "celery", "secret");
    ASSERT_SHOWN("python -mcelery", "python", "-mcelery", "secret");
    ASSERT_SHOWN("python -S -c", "python", "-S", "-c", "secret");
    ASSERT_SHOWN("python -Sc", "python", "-Sc'secret'");
    ASSERT_SHOWN("python -", "python", "-", "secret");
    ASSERT_SHOWN("python -- -odd.py", "python", "--", "-odd.py", "secret");
    ASSERT_SHOWN("python --", "python", "--");
    ASSERT_SHOWN("python -W", "python", "-W");
}

static void other_programs_show_no_argument(void **state)
{
    (void)state;
    ASSERT_SHOWN("", "");
    ASSERT_SHOWN("./frozen", "./frozen", "secret", "python", "secret.py");
    ASSERT_SHOWN("python-tool", "python-tool", "secret");
    ASSERT_SHOWN("sh -c", "sh", "-c", "KEY=secret python app.py");
    ASSERT_SHOWN("bash start.sh", "bash", "start.sh", "secret");
    ASSERT_SHOWN("env ... python app.py", "env", "KEY=/secret/python", "python", "app.py", "secret");
    ASSERT_SHOWN("nohup python -m app", "nohup", "python", "-m", "app", "secret");
    ASSERT_SHOWN("uv", "uv", "run", "tool", "--language", "python", "secret");
}

static void a_title_stays_but_for_arguments_in_it(void **state)
{
    (void)state;
    ASSERT_SHOWN("uWSGI worker 1", "uWSGI worker 1", "", "");
    ASSERT_SHOWN("[celeryd: a@b] -active- (worker", "[celeryd: a@b] -active- (worker --broker secret)");
    ASSERT_SHOWN("app: reading", "app: reading redis://:secret@host");
    ASSERT_SHOWN("python -u app", "python -u app secret [worker]");
    ASSERT_SHOWN("worker app.py", "worker app.py secret");
}

static void assert_stripped(char *(*strip)(const char *), const char *text, const char *expected)
{
    AUTO_FREE char *stripped = strip(text);
    assert_string_equal(stripped, expected);
}

static void stored_text_is_stripped_too(void **state)
{
    (void)state;
    assert_stripped(command_line_strip, "python -W ignore app.py secret", "python -W ignore app.py");
    assert_stripped(command_line_strip, "./frozen secret", "./frozen");
    assert_stripped(command_line_strip, "gunicorn: worker [app]", "gunicorn: worker [app]");
    assert_stripped(command_line_strip, "env ... python app.py", "env ... python app.py");
    static const char *const titles[][2] = {
        {"", ""},
        {"my profile.txt", "my profile.txt"},
        {"pyprof record -p 7 -o a.svg", "pyprof record -p 7 -o a.svg"},
        {"/my bin/pyprof r -r 9 -- python app.py secret", "/my bin/pyprof r -r 9 -- python app.py"},
        {"renamed heap --sample 1K -s ./frozen --key secret -- secret", "renamed heap --sample 1K -s ./frozen"},
        {"CPU profile for app.py secret", "CPU profile for app.py"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(titles); i++)
        assert_stripped(command_line_strip_title, titles[i][0], titles[i][1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_interpreter_ends_with_what_it_runs),
        cmocka_unit_test(other_programs_show_no_argument),
        cmocka_unit_test(a_title_stays_but_for_arguments_in_it),
        cmocka_unit_test(stored_text_is_stripped_too),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
