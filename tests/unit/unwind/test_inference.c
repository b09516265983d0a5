/* Unwinding with an unknown frame pointer, and through code that .eh_frame does not describe. */
#include <string.h>

#include "binary/module_names.h"
#include "binary/module_rules.h"
#include "child.h"
#include "util/text.h"

enum {
    STEPS = 450 /* more than one round of any mode */
};

static bool ends_in(const native_stack *frames, const char *name)
{
    struct site *site = VEC_LAST(frames).site;
    const char *found = module_symbol(site->module, site->address);
    return found && strcmp(found, name) == 0;
}

/* Returns at how many stops the unwind failed. */
static size_t check_as_asleep(const char *build, const char *mode)
{
    struct child child = child_start(build, mode);
    native_stack frames = {0};
    size_t failures = 0;
    for (int step = 0; step < STEPS; step++, child_step(&child)) {
        if (child_is_in_vdso(&child)) continue;
        bool is_complete = child_unwind_as_asleep(&child, &frames) == UNWIND_COMPLETE;
        child_check(&child, &frames, is_complete);
        /* No thread sleeps halfway through probing a large frame, and an aligned one can be ambiguous. */
        bool is_excused = (frames.count == 1 && ends_in(&frames, "large_frame")) || ends_in(&frames, "aligned_frame");
        failures += !is_complete && !is_excused;
    }
    VEC_FREE(&frames);
    child_end(&child);
    return failures;
}

static void fixed_frames_are_recovered(void **build)
{
    assert_int_equal(check_as_asleep(*build, "fixed"), 0);
}

static void dynamic_frames_are_right_or_fail(void **build)
{
    assert_in_range(check_as_asleep(*build, "dynamic"), 0, STEPS / 2);
}

static void check_sleeper(const char *build, const char *mode, enum unwind_result expected)
{
    struct child child = child_start(build, mode);
    child_run_until_asleep(&child);
    native_stack frames = {0};
    assert_int_equal(child_unwind_as_asleep(&child, &frames), expected);
    child_check(&child, &frames, expected == UNWIND_COMPLETE);
    if (expected == UNWIND_FAILED) assert_true(ends_in(&frames, "haunted_frame"));
    VEC_FREE(&frames);
    child_end(&child);
}

static void dynamic_frame_with_one_caller(void **build)
{
    check_sleeper(*build, "asleep-dynamic", UNWIND_COMPLETE);
}

static void aligned_frame_with_one_candidate(void **build)
{
    check_sleeper(*build, "asleep-aligned", UNWIND_COMPLETE);
}

static void stale_chain_is_refused(void **build)
{
    check_sleeper(*build, "haunted", UNWIND_FAILED);
}

/* Every stop must show one of `stacks`, and every one of them must be seen. */
static void check_names(const char *build, const char *mode, const char *const *stacks, size_t count)
{
    struct child child = child_start(build, mode);
    native_stack frames = {0};
    uint32_t seen = 0;
    for (int step = 0; step < STEPS; step++, child_step(&child)) {
        assert_int_equal(child_unwind(&child, &frames), UNWIND_COMPLETE);
        AUTO_FREE char *names = child_names(&frames);
        if (strstr(names, "announce ") || text_ends_with(names, "write ")) continue; /* it has yet to get going */
        size_t i = 0;
        while (i < count && strcmp(names, stacks[i]) != 0) i++;
        if (i == count) fail_msg("impossible stack: %s", names);
        seen |= 1U << i;
    }
    assert_int_equal(seen, (1U << count) - 1);
    VEC_FREE(&frames);
    child_end(&child);
}

static void hand_written_kernels(void **build)
{
    const char *stacks[] = {
        "repeat ",
        "repeat kernel_work ",
        "repeat kernel_work kernel_in_register ",
        "repeat kernel_work kernel_in_register leaf ",
        "repeat kernel_work kernel_in_slot ",
        "repeat kernel_work kernel_in_slot leaf ",
        "repeat kernel_work kernel_misdescribed ",
    };
    check_names(*build, "kernels", stacks, ARRAY_LENGTH(stacks));
}

/* libunwind is no oracle here: it follows GCC's rules past the popping of the frame pointer, and skips a frame. */
static void realigned_frames(void **build)
{
    const char *stacks[] = {
        "repeat ",
        "repeat realigned_work ",
        "repeat realigned_work realigned_frame ",
        "repeat realigned_work realigned_frame leaf ",
    };
    check_names(*build, "realigned", stacks, ARRAY_LENGTH(stacks));
}

static void generated_code(void **build)
{
    const char *stacks[] = {"run_generated ", "run_generated ? ", "run_generated ? leaf "};
    check_names(*build, "generated", stacks, ARRAY_LENGTH(stacks));
}

static void debug_frame_gives_rules(void **name)
{
    struct module *module = fixture_open(*name);
    struct address_range function = fixture_symbol(module, "large_frame");
    assert_int_equal(module_frame_rule(module, function.start).cfa_offset, CPU_CALL_PUSHES);
    assert_true(module_frame_rule(module, (function.start + function.end) / 2).cfa_offset > 70000);
    module_destroy(module);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(fixed_frames_are_recovered, "plain"),
        TEST_WITH(fixed_frames_are_recovered, "framed"),
        TEST_WITH(fixed_frames_are_recovered, "clang"),
        TEST_WITH(dynamic_frames_are_right_or_fail, "framed"),
        TEST_WITH(dynamic_frames_are_right_or_fail, "stripped"),
        TEST_WITH(dynamic_frames_are_right_or_fail, "clang"),
        TEST_WITH(dynamic_frame_with_one_caller, "framed"),
        TEST_WITH(dynamic_frame_with_one_caller, "stripped"),
        TEST_WITH(aligned_frame_with_one_candidate, "framed"),
        TEST_WITH(realigned_frames, "plain"),
        TEST_WITH(realigned_frames, "framed"),
        TEST_WITH(realigned_frames, "clang"),
        TEST_WITH(stale_chain_is_refused, "framed"),
        TEST_WITH(hand_written_kernels, "plain"),
        TEST_WITH(hand_written_kernels, "framed"),
        TEST_WITH(hand_written_kernels, "debug-frame"),
        TEST_WITH(generated_code, "framed"),
        TEST_WITH(debug_frame_gives_rules, "busy-debug-frame"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
