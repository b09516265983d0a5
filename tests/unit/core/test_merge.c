#include <stdio.h>
#include <string.h>

#include "check.h"
#include "resolve/merge.h"

enum {
    NATIVES = 8,
    FRAME_SIZE = 100
};

/*
 * Innermost first. In `entries`, f is a frame, r a resting one, and a digit a marker inside that native frame.
 * `evals` lists the native frames of the eval function, and after a g those of greenlet. `hosts` is the answer: ? is
 * unknown, ! a contradiction, and after a g comes where the greenlet's native frames end.
 */
static void assert_placed(enum eval_style style, const char *entries, const char *evals, bool natives_whole,
                          const char *hosts)
{
    struct snapshot_entry parsed[16];
    native_stack natives = {0};
    struct merge merge = {.style = style,
                          .entries = parsed,
                          .entry_count = strlen(entries),
                          .entries_whole = true,
                          .natives = &natives,
                          .natives_whole = natives_whole};
    for (uint64_t i = 0; i < NATIVES; i++)
        VEC_PUSH(&natives, (struct native_frame){.sp = i * FRAME_SIZE, .cfa = (i + 1) * FRAME_SIZE});
    for (size_t i = 0; entries[i]; i++)
        parsed[i] = (struct snapshot_entry){.value = (uint64_t)(entries[i] - '0') * FRAME_SIZE,
                                            .kind = entries[i] == 'f'   ? ENTRY_FRAME
                                                    : entries[i] == 'r' ? ENTRY_RESTING_FRAME
                                                                        : ENTRY_MARKER};
    for (index_list *list = &merge.evals; *evals; evals++) {
        if (*evals == 'g')
            list = &merge.greenlet_frames;
        else
            VEC_PUSH(list, (size_t)(*evals - '0'));
    }

    char found[16] = "", *cursor = found;
    if (!merge_place(&merge)) *cursor++ = '!';
    VEC_EACH (frame, &merge.frames) *cursor++ = "01234567?"[frame->host == HOST_UNKNOWN ? NATIVES : frame->host];
    if (merge.in_greenlet) snprintf(cursor, 3, "g%c", (char)('0' + merge.native_count));
    assert_string_equal(found, hosts);
    merge_deinit(&merge);
    VEC_FREE(&natives);
}

static void a_marker_hosts_its_series(void **state)
{
    (void)state;
    assert_placed(EVAL_SHIM_SERIES, "ff1fff5", "", true, "11555");
    assert_placed(EVAL_SHIM_SERIES, "0f2f49", "", true, "24"); /* markers without frames do not count */
    assert_placed(EVAL_CFRAME_SERIES, "f1rrf5", "", true, "1115");
    assert_placed(EVAL_SHIM_SERIES, "f1ff9", "", false, "1??");
    assert_placed(EVAL_SHIM_SERIES, "f1ff9", "", true, "!???");
    assert_placed(EVAL_SHIM_SERIES, "f5f1", "", true, "!??");
}

static void frames_pair_with_eval_calls_from_the_root(void **state)
{
    (void)state;
    assert_placed(EVAL_UNMARKED, "fff", "136", true, "136");
    assert_placed(EVAL_UNMARKED, "ff", "036", true, "36");
    assert_placed(EVAL_UNMARKED, "frrf", "16", true, "1116");
    assert_placed(EVAL_UNMARKED, "fff", "1", false, "1??");
    assert_placed(EVAL_UNMARKED, "f", "136", true, "!?");
    assert_placed(EVAL_UNMARKED, "fff", "16", true, "!???");
    assert_placed(EVAL_CFRAME_LIST, "rff36", "", true, "36"); /* the newest frame has outlived its cframe */
    assert_placed(EVAL_CFRAME_LIST, "ff039", "", false, "3?");
}

static void a_greenlet_ends_where_it_was_started(void **state)
{
    (void)state;
    assert_placed(EVAL_UNMARKED, "ff", "1267g34", true, "12g3");
    assert_placed(EVAL_UNMARKED, "ff", "237g014", false, "23g4"); /* it is about to switch */
    assert_placed(EVAL_UNMARKED, "ff", "46g12", true, "46");      /* so is the main greenlet */
    assert_placed(EVAL_CFRAME_LIST, "ff124", "g34", false, "12g3");
    assert_placed(EVAL_CFRAME_SERIES, "f1ff24", "g34", false, "122g3");
    assert_placed(EVAL_SHIM_SERIES, "f3ff6", "g12", true, "366");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_marker_hosts_its_series),
                                       cmocka_unit_test(a_greenlet_ends_where_it_was_started),
                                       cmocka_unit_test(frames_pair_with_eval_calls_from_the_root)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
