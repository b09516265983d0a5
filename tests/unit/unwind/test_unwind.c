/* Unwinding by call frame information, against libunwind. */
#include <string.h>

#include "binary/module_names.h"
#include "child.h"

enum {
    STEPS = 450, /* more than one round of any mode */
    RANDOM_STOPS = 60,
};

static void check_stop(struct child *child, native_stack *frames)
{
    assert_int_equal(child_unwind(child, frames), UNWIND_COMPLETE);
    if (!child_is_in_vdso(child)) child_check(child, frames, true);

    /* A copy need not have the red zone, although epilogues then name slots that it lacks. */
    struct stack_copy bare = {child->stack.bytes + cpu_red_zone, child->stack.size - cpu_red_zone,
                              child->stack.address + cpu_red_zone};
    size_t count = frames->count;
    assert_int_equal(unwind_stack(child->space, &child->registers, &bare, frames), UNWIND_COMPLETE);
    assert_int_equal(frames->count, count);
}

static void check_everywhere(const char *build, const char *mode)
{
    struct child child = child_start(build, mode);
    native_stack frames = {0};
    uint64_t seed = 1;
    for (int stop = 0; stop < STEPS + RANDOM_STOPS; stop++) {
        check_stop(&child, &frames);
        if (stop < STEPS)
            child_step(&child);
        else
            child_run(&child, fixture_random(&seed) % 200);
    }
    VEC_FREE(&frames);
    child_end(&child);
}

/* At each instruction in the vdso, the frames further out must be those that libunwind found on the way in. */
static void vdso(void **build)
{
    struct child child = child_start(*build, "fixed");
    native_stack outer = {0}, frames = {0};
    do {
        assert_int_equal(child_unwind(&child, &outer), UNWIND_COMPLETE);
        child_check(&child, &outer, true);
        child_step(&child);
    } while (!child_is_in_vdso(&child));
    /* Reading the clock starts over at each timer tick, so slow steps may never get out. */
    for (int step = 0; step < STEPS && child_is_in_vdso(&child); step++, child_step(&child)) {
        assert_int_equal(child_unwind(&child, &frames), UNWIND_COMPLETE);
        assert_true(frames.count > outer.count);
        const struct native_frame *caller = &frames.items[frames.count - outer.count];
        assert_int_equal(caller->sp, outer.items[0].sp);
        assert_memory_equal(caller + 1, outer.items + 1, (outer.count - 1) * sizeof *caller);
    }
    VEC_FREE(&outer);
    VEC_FREE(&frames);
    child_end(&child);
}

static void ordinary_calls(void **build)
{
    check_everywhere(*build, "fixed");
}

static void alloca_and_expressions(void **build)
{
    check_everywhere(*build, "dynamic");
}

static void signal_handler(void **build)
{
    check_everywhere(*build, "signal");
}

static void second_thread(void **build)
{
    check_everywhere(*build, "thread");
}

static void signal_stack_ends_the_copy(void **build)
{
    struct child child = child_start(*build, "signal-stack");
    native_stack frames = {0};
    assert_int_equal(child_unwind(&child, &frames), UNWIND_COPY_ENDED);
    child_check(&child, &frames, false);
    assert_int_equal(VEC_LAST(&frames).cfa, VEC_LAST(&frames).sp);
    struct site *site = frames.items[frames.count - 2].site;
    assert_string_equal(module_symbol(site->module, site->address), "handler");
    VEC_FREE(&frames);
    child_end(&child);
}

static void hundred_thousand_frames(void **build)
{
    struct child child = child_start(*build, "deep");
    native_stack frames = {0};
    assert_int_equal(child_unwind(&child, &frames), UNWIND_COMPLETE);
    assert_in_range(frames.count, 100001, 100010);
    VEC_FREE(&frames);
    child_end(&child);
}

static void short_copy_gives_inner_frames(void **build)
{
    struct child child = child_start(*build, "deep");
    child_run_until_asleep(&child);
    native_stack frames = {0};
    size_t count = 0;
    for (child.stack.size = cpu_red_zone; child.stack.size < 600; child.stack.size += 7) {
        assert_int_equal(child_unwind(&child, &frames), UNWIND_COPY_ENDED);
        child_check(&child, &frames, false);
        assert_true(frames.count >= EXCHANGE(count, frames.count));
    }
    assert_true(count > 10);
    VEC_FREE(&frames);
    child_end(&child);
}

static void works_after_exit(void **build)
{
    struct child child = child_start(*build, "fixed");
    struct child ended = {.pid = child.pid, .tid = child.tid};
    child_end(&ended);
    native_stack frames = {0};
    assert_int_equal(child_unwind(&child, &frames), UNWIND_COMPLETE);
    AUTO_FREE char *names = child_names(&frames);
    assert_memory_equal(names, "repeat ", strlen("repeat "));
    VEC_FREE(&frames);
    address_space_destroy(child.space);
    module_set_destroy(child.modules);
    free(child.buffer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(ordinary_calls, "plain"),
        TEST_WITH(ordinary_calls, "stripped"),
        TEST_WITH(ordinary_calls, "clang"),
        TEST_WITH(alloca_and_expressions, "plain"),
        TEST_WITH(alloca_and_expressions, "framed"),
        TEST_WITH(alloca_and_expressions, "clang"),
        TEST_WITH(vdso, "plain"),
        TEST_WITH(signal_handler, "plain"),
        TEST_WITH(second_thread, "plain"),
        TEST_WITH(signal_stack_ends_the_copy, "plain"),
        TEST_WITH(hundred_thousand_frames, "plain"),
        TEST_WITH(short_copy_gives_inner_frames, "plain"),
        TEST_WITH(works_after_exit, "plain"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
