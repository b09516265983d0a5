/* The recorder, driven as `record` drives it, but by a clock that the test moves. The files are real. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../core/check.h"
#include "platform/clock.h"
#include "profile/recording/reader.h"
#include "session/recorder.h"
#include "util/alloc.h"
#include "util/text.h"

#define TICK (250 * MILLISECOND)
#define START INT64_C(1000000000) /* 2001-09-09T01:46:40Z */

struct run {
    char folder[32]; /* the current folder, which holds out/ for the outputs and tmp/ as $TMPDIR */
    struct output_set outputs;
    struct profile profile;
    struct recorder recorder;
    int64_t now, period_start, period, limit;
    FILE *real_stderr;
    char *messages;
    size_t messages_size;
};

static int set_up(void **state)
{
    struct run *run = *state = alloc_zeroed(1, sizeof *run);
    *run = (struct run){.folder = "/tmp/pyprof-test-XXXXXX", .period = SECOND, .real_stderr = stderr};
    stderr = alloc_check(open_memstream(&run->messages, &run->messages_size));
    profile_init(&run->profile);
    run->profile.title = profile_string(&run->profile, "test");
    run->profile.start = START * SECOND;
    profile_add_thread(&run->profile, profile_add_process(&run->profile, 7, PROCESS_NONE, "job"), 7, "");
    return !mkdtemp(run->folder) || chdir(run->folder) || mkdir("out", 0700) || mkdir("tmp", 0700);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int remove_folder(const char *path)
{
    return nftw(path, remove_one, 4, FTW_DEPTH | FTW_PHYS);
}

static int tear_down(void **state)
{
    AUTO_FREE struct run *run = *state;
    recorder_deinit(&run->recorder);
    output_set_deinit(&run->outputs);
    profile_deinit(&run->profile);
    fclose(EXCHANGE(stderr, run->real_stderr));
    free(run->messages);
    return chdir("/") || remove_folder(run->folder);
}

static void begin(struct run *run, const char *pattern)
{
    struct output_facts facts = {.pid = INT32_MAX, .start = START};
    struct error error;
    VEC_PUSH(&run->outputs.files, (struct output){.pattern = pattern});
    run->outputs.records_live = true;
    assert_true(output_set_apply_defaults(&run->outputs, NULL, "raw", run->profile.weights, &error));
    assert_true(output_set_check(&run->outputs, facts, &error));
    run->recorder = (struct recorder){.outputs = &run->outputs, .profile = &run->profile, .facts = facts};
    recorder_begin(&run->recorder);
}

static void add_sample(struct run *run)
{
    struct profile *profile = &run->profile;
    uint32_t stack = profile_stack(profile, STACK_EMPTY, profile_frame(profile, &(struct frame){.name = "work"}));
    struct profile_entry sample = {.stack = stack, .weights[WEIGHT_SAMPLES] = 1};
    profile_add_sample(profile, profile->duration, &sample);
    recorder_add(&run->recorder, profile->duration, &sample);
}

/* Files cannot grow meanwhile. */
static void flush_to_full_disk(struct run *run)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    recorder_flush(&run->recorder);
    setrlimit(RLIMIT_FSIZE, &before);
}

/* Each letter is a tick: `s` has a sample, `.` has none, and `F` has one and finds the disk full. */
static void play(struct run *run, const char *ticks)
{
    for (; *ticks; ticks++) {
        if (*ticks != '.') add_sample(run);
        if (*ticks == 'F') flush_to_full_disk(run);
        run->now += TICK;
        run->profile.duration = (uint64_t)(run->now - run->period_start);
        if (recorder_period_has_ended(&run->recorder, run->now, run->period, run->limit)) {
            recorder_rotate(&run->recorder);
            profile_drop_stacks(&run->profile, NULL, 0);
            run->period_start = run->now;
        } else {
            recorder_flush(&run->recorder);
        }
    }
}

static void count_samples(void *total, struct timed_sample *samples, size_t count)
{
    for (size_t i = 0; i < count; i++) *(uint64_t *)total += samples[i].entry.weights[WEIGHT_SAMPLES];
}

/* A recording as `SAMPLES in START+DURATION`, in milliseconds of the run. Any other file as its first line. */
static char *describe_file(const char *path)
{
    size_t size;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *bytes = file_read_whole(fd, INT32_MAX, &size);
    assert_non_null(bytes);
    if (!text_ends_with(path, ".pyprof")) return alloc_printf("%.*s", (int)strcspn(bytes, "\n"), bytes);
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    CLEANUP(recording_reader_deinit) struct recording_reader reader;
    struct error error;
    assert_true(recording_reader_init(&reader, cursor_over(bytes, size), &profile, &error));
    uint64_t total = 0;
    recording_reader_replay(&reader, count_samples, &total);
    return alloc_printf("%" PRIu64 " in %" PRId64 "+%" PRId64 "%s", total,
                        (profile.start - START * SECOND) / MILLISECOND, (int64_t)profile.duration / MILLISECOND,
                        reader.state == RECORDING_WHOLE ? "" : ", unfinished");
}

/* `expected` has a line for each file, hidden ones too. In it, `*` stands for the name of a file in $TMPDIR. */
static void expect_files(const char *folder, const char *expected)
{
    AUTO_FREE char *temporary = alloc_printf("pyprof-%d", getpid());
    AUTO_FREE char *listing = alloc_string("");
    AUTO_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        AUTO_FREE struct dirent *entry = entries[i];
        const char *name = entry->d_name;
        if (!name[strspn(name, ".")]) continue;
        AUTO_FREE char *path = alloc_printf("%s/%s", folder, name);
        AUTO_FREE char *contents = describe_file(path);
        size_t skipped = text_starts_with(name, temporary) ? strlen(temporary) : 0;
        free(EXCHANGE(listing, alloc_printf("%s%s%s: %s\n", listing, skipped ? "*" : "", name + skipped, contents)));
    }
    assert_string_equal(listing, expected);
}

static int times_said(const struct run *run, const char *text)
{
    int count = 0;
    fflush(stderr);
    for (const char *at = run->messages; (at = strstr(at, text)); at++) count++;
    return count;
}

static void a_period_ends_at_each_multiple_however_late_the_last_was_noticed(void **state)
{
    (void)state;
    static const struct {
        int64_t elapsed;
        bool has_ended;
    } calls[] = {{0, false}, {9, false}, {10, true},  {10, false}, {19, false},  {27, true},  {29, false},
                 {30, true}, {75, true}, {79, false}, {99, true},  {100, false}, {110, false}};
    struct recorder recorder = {0}, without_period = {0};
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        assert_int_equal(recorder_period_has_ended(&recorder, calls[i].elapsed, 10, 100), calls[i].has_ended);
        assert_false(recorder_period_has_ended(&without_period, calls[i].elapsed, 0, 0));
    }
}

static void each_sample_is_in_the_file_of_its_period_and_an_empty_period_has_one_too(void **state)
{
    struct run *run = *state;
    begin(run, "out/run.pyprof");
    play(run, "ssss....s..ss");
    recorder_finish(&run->recorder);
    expect_files("out", "run.2.pyprof: 0 in 1000+1000\n"
                        "run.3.pyprof: 2 in 2000+1000\n"
                        "run.4.pyprof: 1 in 3000+250\n"
                        "run.pyprof: 4 in 0+1000\n");
    assert_false(run->recorder.failed);
}

static void a_run_that_ends_with_a_period_leaves_no_empty_file(void **state)
{
    struct run *run = *state;
    run->limit = 2 * SECOND;
    begin(run, "out/run.txt");
    play(run, "ssss.sss");
    recorder_finish(&run->recorder);
    expect_files("out", "run.2.txt: work 3\nrun.txt: work 4\n");
}

static void a_name_with_the_time_gets_a_number_only_within_the_same_second(void **state)
{
    struct run *run = *state;
    run->period = 2 * TICK;
    begin(run, "out/%t.txt");
    play(run, "sss.s");
    recorder_finish(&run->recorder);
    expect_files("out", "2001-09-09T01:46:40+00:00.2.txt: work 1\n"
                        "2001-09-09T01:46:40+00:00.txt: work 2\n"
                        "2001-09-09T01:46:41+00:00.txt: work 1\n");
}

static void a_recording_that_another_run_has_locked_keeps_its_name(void **state)
{
    struct run *run = *state;
    begin(run, "out/run.pyprof");
    AUTO_CLOSE int other = open("out/run.2.pyprof", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(file_lock(other));
    play(run, "ssssss");
    recorder_finish(&run->recorder);
    assert_int_equal(unlink("out/run.2.pyprof"), 0);
    expect_files("out", "run.2-2.pyprof: 2 in 1000+500\nrun.pyprof: 4 in 0+1000\n");
    assert_int_equal(times_said(run, "another run has taken 'out/run.2.pyprof'"), 1);
}

static void a_long_period_of_another_format_has_a_journal_until_it_is_written(void **state)
{
    struct run *run = *state;
    run->period = 3 * SECOND;
    begin(run, "out/run.txt");
    play(run, "sssssss");
    expect_files("out", "");
    play(run, "s");
    expect_files("out", "run.txt.partial.pyprof: 8 in 0+2000, unfinished\n");
    play(run, "ssss");
    expect_files("out", "run.txt: work 12\n");
    recorder_finish(&run->recorder);
}

static void a_full_disk_sends_that_period_to_tmpdir_and_the_next_is_written_again(void **state)
{
    struct run *run = *state;
    begin(run, "out/run.pyprof");
    play(run, "ssFsss");
    recorder_finish(&run->recorder);
    expect_files("out", "run.2.pyprof: 2 in 1000+500\nrun.pyprof: 2 in 0+500, unfinished\n");
    expect_files("tmp", "*.pyprof: 4 in 0+1000\n");
    assert_true(run->recorder.failed);
    assert_int_equal(times_said(run, "cannot write 'out/run.pyprof'"), 1);
}

static void only_four_periods_with_samples_and_the_last_go_to_tmpdir(void **state)
{
    struct run *run = *state;
    begin(run, "out/run.txt");
    assert_int_equal(remove_folder("out"), 0);
    play(run, "s......."
              "ss..sss.ssss"
              "s...s..."
              "ss");
    recorder_finish(&run->recorder);
    expect_files("tmp", "*-2.txt: work 2\n*-3.txt: work 3\n*-4.txt: work 4\n*-5.txt: work 2\n*.txt: work 1\n");
    assert_int_equal(times_said(run, "is lost"), 2);
    assert_true(run->recorder.failed);
}

static void a_recording_that_is_removed_goes_on_in_tmpdir_with_all_its_samples(void **state)
{
    struct run *run = *state;
    begin(run, "out/run.pyprof");
    play(run, "ss");
    assert_int_equal(unlink("out/run.pyprof"), 0);
    play(run, "sss");
    recorder_finish(&run->recorder);
    expect_files("tmp", "*.pyprof: 4 in 0+1000\n");
    expect_files("out", "run.2.pyprof: 1 in 1000+250\n");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    setenv("TZ", "UTC", true);
    setenv("TMPDIR", "tmp", true);
    signal(SIGXFSZ, SIG_IGN);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_period_ends_at_each_multiple_however_late_the_last_was_noticed),
        TEST(each_sample_is_in_the_file_of_its_period_and_an_empty_period_has_one_too),
        TEST(a_run_that_ends_with_a_period_leaves_no_empty_file),
        TEST(a_name_with_the_time_gets_a_number_only_within_the_same_second),
        TEST(a_recording_that_another_run_has_locked_keeps_its_name),
        TEST(a_long_period_of_another_format_has_a_journal_until_it_is_written),
        TEST(a_full_disk_sends_that_period_to_tmpdir_and_the_next_is_written_again),
        TEST(only_four_periods_with_samples_and_the_last_go_to_tmpdir),
        TEST(a_recording_that_is_removed_goes_on_in_tmpdir_with_all_its_samples),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
