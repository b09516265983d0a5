/* Each test feeds the resolver a stream of records, and expects exactly these named stacks. */
#include <inttypes.h>
#include <string.h>

#include "check.h"
#include "cpython/code.h"
#include "resolve/resolver.h"
#include "util/alloc.h"

/* No process has such ids, so nothing but the stream can be read. */
enum {
    PARENT = INT32_MAX - 1,
    CHILD = INT32_MAX
};

/* The keys of code objects. */
enum {
    MAIN = 1,
    WORK,
    OTHER,
    NEVER_SENT
};

enum {
    RUNNING = SNAPSHOT_PYTHON_THREAD | SNAPSHOT_HOLDS_GIL,
    PAGE = 0x1000,
};

struct fixture {
    struct profile profile;
    struct resolver resolver;
    struct record_task task; /* the records that follow are about this thread */
    int64_t time;
};

/* A Python frame that is so many lines into its function, and a list of entries, innermost first. */
#define AT(code, lines)                                                  \
    {                                                                    \
        .value = (code), .instruction = 2 * (lines), .kind = ENTRY_FRAME \
    }
#define MARKER(address)                          \
    {                                            \
        .value = (address), .kind = ENTRY_MARKER \
    }
#define ENTRIES(...) ((const struct snapshot_entry[]){__VA_ARGS__, {0}})
#define NO_ENTRIES ((const struct snapshot_entry[]){{0}})

static uint32_t count_entries(const struct snapshot_entry *entries)
{
    uint32_t count = 0;
    while (entries[count].value) count++;
    return count;
}

struct part {
    const void *bytes;
    size_t size;
};
#define PART(variable)                \
    {                                 \
        &(variable), sizeof(variable) \
    }
#define TEXT(text)         \
    {                      \
        text, strlen(text) \
    }
#define SEND(fixture, type, ...) send_parts(fixture, type, (const struct part[]){__VA_ARGS__, {0}})

static void send_parts(struct fixture *fixture, enum record_type type, const struct part *parts)
{
    AUTO_FREE struct record *record = alloc_zeroed(1, PAGE);
    record->type = type;
    for (; parts->bytes; record->size += (uint32_t)parts++->size)
        memcpy((char *)record->body + record->size, parts->bytes, parts->size);
    resolver_take(&fixture->resolver, record);
}

static void send_process(struct fixture *fixture, int32_t pid, int32_t parent, const char *command)
{
    struct record_process process = {.pid = pid, .parent = parent};
    fixture->task = (struct record_task){.pid = pid, .tid = 1};
    SEND(fixture, RECORD_PROCESS, PART(process), TEXT(command));
}

/* Every two bytes of its bytecode are a line. */
static void send_code(struct fixture *fixture, uint64_t key, const char *name, const char *file, int32_t first_line)
{
    static const char lines[] = "\2\1\2\1\2\1";
    struct code_header header = {first_line, LINES_LNOTAB, (uint32_t)strlen(name), (uint32_t)strlen(file),
                                 sizeof lines - 1};
    SEND(fixture, RECORD_CODE, PART(key), PART(header), TEXT(name), TEXT(file), TEXT(lines));
}

static void send_name(struct fixture *fixture, const char *name)
{
    SEND(fixture, RECORD_NAME, PART(fixture->task), TEXT(name));
}

static void send_exit(struct fixture *fixture, int32_t tid)
{
    struct record_task task = {.pid = fixture->task.pid, .tid = tid};
    SEND(fixture, RECORD_EXIT, PART(task));
}

/* The process's only code is one page of this library, which cannot be read. */
static void send_library(struct fixture *fixture, const char *path)
{
    struct record_mapping mapping = {.start = PAGE, .end = PAGE + PAGE, .inode = map_hash(path, strlen(path), 0)};
    SEND(fixture, RECORD_MAPPING, PART(mapping), {path, strlen(path) + 1});
    SEND(fixture, RECORD_MAPS_END, PART(fixture->task));
}

static void send_weight(struct fixture *fixture, enum record_type type, enum wait_kind wait)
{
    struct record_sample sample = {.task = fixture->task,
                                   .time = ++fixture->time,
                                   .weights = {.samples = 1, .wall = 1},
                                   .wait = {wait, SYSCALL_UNKNOWN}};
    SEND(fixture, type, PART(sample));
}

static struct snapshot snapshot_of(const struct fixture *fixture, uint32_t flags, const struct snapshot_entry *entries)
{
    return (struct snapshot){.pid = fixture->task.pid,
                             .tid = fixture->task.tid,
                             .flags = flags,
                             .eval_style = EVAL_SHIM_SERIES,
                             .entry_count = count_entries(entries)};
}

static void send_snapshot(struct fixture *fixture, struct snapshot snapshot, const struct snapshot_entry *entries)
{
    SEND(fixture, RECORD_SNAPSHOT, PART(snapshot), {entries, snapshot.entry_count * sizeof *entries});
    send_weight(fixture, RECORD_SAMPLE, WAIT_NONE);
}

static void send_sample(struct fixture *fixture, uint32_t flags, const struct snapshot_entry *entries)
{
    send_snapshot(fixture, snapshot_of(fixture, flags, entries), entries);
}

static void send_sample_in_library(struct fixture *fixture, const struct snapshot_entry *entries)
{
    struct snapshot snapshot = snapshot_of(fixture, RUNNING, entries);
    snapshot.registers.known = REGISTER_BIT(REGISTER_PC) | REGISTER_BIT(REGISTER_SP);
    snapshot.registers.values[REGISTER_PC] = PAGE + 16;
    send_snapshot(fixture, snapshot, entries);
}

static void send_task(struct fixture *fixture, const char *name, const struct snapshot_entry *entries)
{
    struct record_async_task task = {
        .task = fixture->task, .weights.samples = 1, .entry_count = count_entries(entries)};
    SEND(fixture, RECORD_TASK, PART(task), {entries, task.entry_count * sizeof *entries}, TEXT(name));
}

static int set_up_with(void **state, bool separate_threads)
{
    struct fixture *fixture = *state = alloc_zeroed(1, sizeof *fixture);
    profile_init(&fixture->profile);
    resolver_init(&fixture->resolver, &fixture->profile, NATIVE_DEFAULT, separate_threads);
    send_process(fixture, PARENT, 0, "app");
    send_code(fixture, MAIN, "main", "/nowhere/app.py", 10);
    send_code(fixture, WORK, "work", "/nowhere/lib.py", 20);
    return 0;
}

static int set_up(void **state)
{
    return set_up_with(state, true);
}

static int set_up_without_threads(void **state)
{
    return set_up_with(state, false);
}

static int tear_down(void **state)
{
    AUTO_FREE struct fixture *fixture = *state;
    resolver_deinit(&fixture->resolver);
    profile_deinit(&fixture->profile);
    return 0;
}

static char *stack_text(const struct profile *profile, uint32_t stack)
{
    char *text = alloc_string("");
    for (; stack != STACK_EMPTY; stack = profile->stacks.items[stack].parent) {
        const struct frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        AUTO_FREE char *place =
            frame->line ? alloc_printf(" (%s:%d)", frame->short_file, frame->line) : alloc_string("");
        free(EXCHANGE(text, alloc_printf("%s%s%s%s", frame->name, place, *text ? ";" : "", text)));
    }
    return text;
}

/* A line for each entry, in order of appearance: `[PARENT>]COMMAND/TID[ NAME]: STACK SAMPLES`. */
static void expect(const struct fixture *fixture, const char *expected)
{
    const struct profile *profile = &fixture->profile;
    AUTO_FREE char *text = alloc_string("");
    VEC_EACH (entry, &profile->entries) {
        const struct profile_thread *thread = &profile->threads.items[entry->thread];
        const struct profile_process *process = &profile->processes.items[thread->process];
        bool is_child = process->parent != PROCESS_NONE;
        AUTO_FREE char *stack = stack_text(profile, entry->stack);
        free(EXCHANGE(text, alloc_printf("%s%s%s%s/%d%s%s: %s %" PRIu64 "\n", text,
                                         is_child ? profile->processes.items[process->parent].command : "",
                                         is_child ? ">" : "", process->command, thread->tid, *thread->name ? " " : "",
                                         thread->name, stack, entry->weights[WEIGHT_SAMPLES])));
    }
    assert_string_equal(text, expected);
}

static void python_frames_get_their_names_and_lines_and_equal_stacks_add_up(void **state)
{
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 1), AT(MAIN, 2)));
    send_weight(*state, RECORD_SAMPLE, WAIT_NONE);
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 3), AT(WORK, 0), AT(MAIN, 2)));
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 1), AT(MAIN, 2)));
    expect(*state, "app/1: main (app.py:12);work (lib.py:21) 3\n"
                   "app/1: main (app.py:12);work (lib.py:20);work (lib.py:23) 1\n");
}

static void what_is_missing_from_a_stack_is_marked_where_it_is_missing(void **state)
{
    send_sample(*state, RUNNING | SNAPSHOT_FRAMES_CUT, ENTRIES(AT(WORK, 0)));
    send_sample(*state, RUNNING | SNAPSHOT_FRAMES_BROKEN, ENTRIES(AT(WORK, 0)));
    send_sample(*state, RUNNING | SNAPSHOT_UNSTABLE, ENTRIES(AT(MAIN, 0)));
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 0), AT(NEVER_SENT, 0), AT(MAIN, 0)));
    send_weight(*state, RECORD_UNSAMPLED, WAIT_NONE);
    expect(*state, "app/1: [truncated];work (lib.py:20) 1\n"
                   "app/1: [unreadable];work (lib.py:20) 1\n"
                   "app/1: main (app.py:10);[unstable] 1\n"
                   "app/1: main (app.py:10);[unreadable];work (lib.py:20) 1\n"
                   "app/0 unsampled: [unsampled] 1\n");
}

static void work_outside_python_code_is_marked(void **state)
{
    send_sample(*state, RUNNING, NO_ENTRIES);
    send_sample(*state, 0, NO_ENTRIES);
    send_sample(*state, RUNNING | SNAPSHOT_GC_RUNNING, ENTRIES(AT(MAIN, 0)));
    send_sample(*state, SNAPSHOT_PYTHON_THREAD | SNAPSHOT_GC_RUNNING, ENTRIES(AT(MAIN, 0)));
    expect(*state, "app/1: [interpreter] 1\n"
                   "app/1: [native thread] 1\n"
                   "app/1: main (app.py:10);[gc] 1\n"
                   "app/1: main (app.py:10) 1\n");
}

static void a_wait_is_the_leaf_of_the_latest_stack_and_counts_as_its_kind_of_time(void **state)
{
    struct fixture *fixture = *state;
    send_sample(fixture, RUNNING, ENTRIES(AT(MAIN, 0)));
    static const enum wait_kind waits[] = {WAIT_GIL, WAIT_IO, WAIT_IO, WAIT_SLEEP, WAIT_LOCK, WAIT_RUNNABLE};
    for (size_t i = 0; i < ARRAY_LENGTH(waits); i++) send_weight(fixture, RECORD_SAMPLE, waits[i]);
    expect(fixture, "app/1: main (app.py:10) 1\n"
                    "app/1: main (app.py:10);[gil] 1\n"
                    "app/1: main (app.py:10);[io] 2\n"
                    "app/1: main (app.py:10);[sleep] 1\n"
                    "app/1: main (app.py:10);[lock] 1\n"
                    "app/1: main (app.py:10);[runnable] 1\n");
    const uint64_t split[TIME_KIND_COUNT] = {[TIME_PYTHON] = 1, [TIME_GIL] = 1, [TIME_IO] = 2, [TIME_OTHER_WAIT] = 3};
    assert_memory_equal(fixture->profile.split, split, sizeof split);
}

static void tasks_with_default_names_add_up(void **state)
{
    send_task(*state, "Task-1", ENTRIES(AT(WORK, 0), AT(MAIN, 0)));
    send_task(*state, "Task-22", ENTRIES(AT(WORK, 0), AT(MAIN, 0)));
    send_task(*state, "poll-3", ENTRIES(AT(WORK, 0)));
    expect(*state, "app/1: task Task-N;main (app.py:10);work (lib.py:20);[await] 2\n"
                   "app/1: task poll-3;work (lib.py:20);[await] 1\n");
}

/* The sampler keys a code object by its contents, so one at a reused address arrives with a new key. */
static void code_that_replaces_other_code_renames_no_earlier_sample(void **state)
{
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 1)));
    send_code(*state, OTHER, "other", "/nowhere/lib.py", 20);
    send_sample(*state, RUNNING, ENTRIES(AT(OTHER, 1)));
    send_code(*state, WORK, "work", "/nowhere/lib.py", 20);
    send_sample(*state, RUNNING, ENTRIES(AT(WORK, 1)));
    expect(*state, "app/1: work (lib.py:21) 2\napp/1: other (lib.py:21) 1\n");
}

static void send_two_threads_and_a_reused_id(struct fixture *fixture)
{
    send_name(fixture, "first name");
    send_sample(fixture, RUNNING, ENTRIES(AT(MAIN, 0)));
    send_name(fixture, "MainThread");
    fixture->task.tid = 2;
    send_name(fixture, "worker");
    send_sample(fixture, RUNNING, ENTRIES(AT(WORK, 0)));
    send_exit(fixture, 2);
    send_sample(fixture, RUNNING, ENTRIES(AT(WORK, 0)));
    fixture->task.tid = 1;
    send_weight(fixture, RECORD_SAMPLE, WAIT_NONE);
}

static void a_thread_has_its_last_name_and_a_reused_id_is_a_new_thread(void **state)
{
    send_two_threads_and_a_reused_id(*state);
    expect(*state, "app/1 MainThread: main (app.py:10) 2\n"
                   "app/2 worker: work (lib.py:20) 1\n"
                   "app/2: work (lib.py:20) 1\n");
}

static void threads_that_are_not_told_apart_keep_their_own_stacks(void **state)
{
    send_two_threads_and_a_reused_id(*state);
    expect(*state, "app/0: main (app.py:10) 2\napp/0: work (lib.py:20) 2\n");
}

static void a_child_has_its_parents_command_and_libraries_until_it_calls_exec(void **state)
{
    struct fixture *fixture = *state;
    send_library(fixture, "/nowhere/libold.so");
    send_process(fixture, CHILD, PARENT, "");
    send_sample_in_library(*state, ENTRIES(AT(MAIN, 0)));
    expect(*state, "app>app/1: main (app.py:10);[unwind failed];libold.so 1\n");
    send_process(*state, CHILD, PARENT, "tool");
    send_library(*state, "/nowhere/libnew.so");
    send_sample_in_library(*state, ENTRIES(AT(MAIN, 0)));
    send_process(*state, PARENT, 0, "");
    send_sample_in_library(*state, ENTRIES(AT(MAIN, 0)));
    expect(*state, "app>tool/1: main (app.py:10);[unwind failed];libold.so 1\n"
                   "app>tool/1: main (app.py:10);[unwind failed];libnew.so 1\n"
                   "app/1: main (app.py:10);[unwind failed];libold.so 1\n");
}

static void a_reused_process_id_is_a_new_process(void **state)
{
    send_process(*state, CHILD, PARENT, "first");
    send_sample(*state, RUNNING, ENTRIES(AT(MAIN, 0)));
    send_exit(*state, 0);
    send_process(*state, CHILD, PARENT, "second");
    send_sample(*state, RUNNING, ENTRIES(AT(MAIN, 0)));
    expect(*state, "app>first/1: main (app.py:10) 1\napp>second/1: main (app.py:10) 1\n");
}

/* A full stream drops any record. */
static void a_process_whose_announcement_was_lost_can_have_a_child(void **state)
{
    struct fixture *fixture = *state;
    fixture->task.pid = PARENT - 1;
    SEND(fixture, RECORD_MAPS_END, PART(fixture->task));
    send_process(fixture, CHILD, PARENT - 1, "");
    send_name(fixture, "");
    const struct profile_process *child = &VEC_LAST(&fixture->profile.processes);
    assert_int_equal(child->pid, CHILD);
    assert_string_equal(child->command, "");
    assert_int_equal(fixture->profile.processes.items[child->parent].pid, PARENT - 1);
}

static void a_sample_is_dropped_if_it_was_taken_during_a_pause(void **state)
{
    struct fixture *fixture = *state;
    assert_true(pauses_set(&fixture->resolver.pauses, PARENT, 2, true));
    assert_true(pauses_set(&fixture->resolver.pauses, PARENT, 4, false));
    for (int32_t line = 0; line < 4; line++) send_sample(fixture, RUNNING, ENTRIES(AT(MAIN, line)));
    expect(fixture, "app/1: main (app.py:10) 1\napp/1: main (app.py:13) 1\n");
}

static void a_thread_keeps_its_stack_when_a_rotation_drops_the_others(void **state)
{
    struct fixture *fixture = *state;
    send_sample(fixture, RUNNING, ENTRIES(AT(MAIN, 0)));
    send_sample(fixture, RUNNING, ENTRIES(AT(WORK, 0), AT(MAIN, 1)));
    resolver_drop_stacks(&fixture->resolver);
    send_weight(fixture, RECORD_SAMPLE, WAIT_SLEEP);
    expect(fixture, "app/1: main (app.py:11);work (lib.py:20);[sleep] 1\n");
}

/* Unwinding needs real files, so this gives the builder a whole C stack: frame N, from 1, spans N00 to N99. */
static void expect_merged(struct fixture *fixture, const struct snapshot_entry *entries, const char *expected)
{
    static const char *const libraries[] = {"libinner.so", "python3", "libouter.so", "python3"};
    struct stack_builder *builder = &fixture->resolver.builder;
    CLEANUP(maps_deinit) struct maps maps = {0};
    for (uint64_t i = 1; i <= ARRAY_LENGTH(libraries); i++)
        maps_append(&maps, &(struct mapping){
                               .start = i * PAGE, .end = (i + 1) * PAGE, .executable = true, .path = libraries[i - 1]});
    struct address_space *space = address_space_create(fixture->resolver.modules, PARENT);
    address_space_update(space, &maps);
    builder->natives.count = 0;
    for (uint64_t i = 1; i <= ARRAY_LENGTH(libraries); i++)
        VEC_PUSH(
            &builder->natives,
            (struct native_frame){.site = address_space_site(space, i * PAGE), .sp = i * 100, .cfa = (i + 1) * 100});

    AUTO_FREE struct snapshot *snapshot = alloc_zeroed(1, PAGE);
    *snapshot = snapshot_of(fixture, RUNNING, entries);
    snapshot->registers.known = REGISTER_BIT(REGISTER_PC);
    memcpy(snapshot + 1, entries, snapshot->entry_count * sizeof *entries);
    AUTO_FREE char *text =
        stack_text(&fixture->profile, stack_builder_build_unwound(builder, snapshot, UNWIND_COMPLETE).stack);
    address_space_destroy(space);
    assert_string_equal(text, expected);
}

static void python_frames_stand_where_their_markers_are_on_the_c_stack(void **state)
{
    expect_merged(*state, ENTRIES(AT(WORK, 0), MARKER(250), AT(MAIN, 0), MARKER(450)),
                  "main (app.py:10);libouter.so;work (lib.py:20);libinner.so");
}

static void stacks_that_contradict_each_other_are_not_interleaved(void **state)
{
    const char *apart = "main (app.py:10);work (lib.py:20);[unwind failed];libouter.so;libinner.so";
    expect_merged(*state, ENTRIES(AT(WORK, 0), MARKER(450), AT(MAIN, 0), MARKER(250)), apart);
    expect_merged(*state, ENTRIES(AT(WORK, 0), MARKER(250), AT(MAIN, 0), MARKER(950)), apart);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(python_frames_get_their_names_and_lines_and_equal_stacks_add_up),
        TEST(what_is_missing_from_a_stack_is_marked_where_it_is_missing),
        TEST(work_outside_python_code_is_marked),
        TEST(a_wait_is_the_leaf_of_the_latest_stack_and_counts_as_its_kind_of_time),
        TEST(tasks_with_default_names_add_up),
        TEST(code_that_replaces_other_code_renames_no_earlier_sample),
        TEST(a_thread_has_its_last_name_and_a_reused_id_is_a_new_thread),
        cmocka_unit_test_setup_teardown(threads_that_are_not_told_apart_keep_their_own_stacks, set_up_without_threads,
                                        tear_down),
        TEST(a_child_has_its_parents_command_and_libraries_until_it_calls_exec),
        TEST(a_reused_process_id_is_a_new_process),
        TEST(a_process_whose_announcement_was_lost_can_have_a_child),
        TEST(a_sample_is_dropped_if_it_was_taken_during_a_pause),
        TEST(a_thread_keeps_its_stack_when_a_rotation_drops_the_others),
        TEST(python_frames_stand_where_their_markers_are_on_the_c_stack),
        TEST(stacks_that_contradict_each_other_are_not_interleaved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
