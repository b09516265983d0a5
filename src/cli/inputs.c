#include "cli/inputs.h"

#include <string.h>

#include "cli/message.h"
#include "import/input.h"
#include "profile/amount.h"
#include "util/alloc.h"

enum {
    KEY_THREAD = FILTER_KEYS,
    KEY_PROCESS,
    KEY_RANK,
    KEY_FROM,
    KEY_TO,
    KEY_ONLY,
    KEY_EXCLUDE,
    KEY_NO_NATIVE,
};

const struct flag filter_flags[] = {
    {KEY_THREAD, "thread", "PATTERN", "only the threads with this name or id; wildcards and repeats are allowed"},
    {KEY_PROCESS, "process", "PATTERN", "only the processes with this id or command line"},
    {KEY_RANK, "rank", "PATTERN", "only these ranks of an MPI job"},
    {KEY_FROM, "from", "SECONDS", "only from this long after the start"},
    {KEY_TO, "to", "SECONDS", "only until this long after the start"},
    {KEY_ONLY, "only", "PATTERN", "only the stacks that hold this function, or one in this file"},
    {KEY_EXCLUDE, "exclude", "PATTERN", "leave out such stacks"},
    {KEY_NO_NATIVE, "no-native", NULL, "hide native frames: their weight goes to their Python callers"},
    {0},
};

static bool choose_moment(struct filter *filter, int key, const char *value, struct error *error)
{
    int64_t moment = 0;
    if (!(key == KEY_FROM ? flags_moment("--from", value, &moment, error)
                          : flags_seconds("--to", value, &moment, error)))
        return false;
    *(key == KEY_FROM ? &filter->from : &filter->to) = (uint64_t)moment;
    return !filter->to || filter->from < filter->to || error_set(error, "--from must lie before --to");
}

bool filter_flags_apply(struct filter *filter, int key, const char *value, struct error *error)
{
    switch (key) {
    case KEY_THREAD: VEC_PUSH(&filter->threads, value); break;
    case KEY_PROCESS: VEC_PUSH(&filter->processes, value); break;
    case KEY_RANK: VEC_PUSH(&filter->ranks, value); break;
    case KEY_ONLY: VEC_PUSH(&filter->only, value); break;
    case KEY_EXCLUDE: VEC_PUSH(&filter->excluded, value); break;
    case KEY_NO_NATIVE: filter->hides_native = true; break;
    default: return choose_moment(filter, key, value, error);
    }
    return true;
}

static bool load(struct input *input, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0) return input_init(input, stdin, "standard input", error);
    FILE *file = fopen(path, "re");
    if (!file) return error_set(error, "cannot read '%s': %m", path);
    bool loaded = input_init(input, file, path, error);
    fclose(file);
    return loaded;
}

static int compare_starts(const void *left, const void *right)
{
    const struct input *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : strverscmp(a->name, b->name);
}

static bool join_input(struct input *input, struct join *join, bool tells_notes, struct inputs_outcome *outcome,
                       struct error *error)
{
    size_t note = join->into->notes.count;
    if (!input_join(input, join, error)) return false;
    AUTO_FREE char *warning = input_warning(input);
    if (input->state != RECORDING_WHOLE) message_note("warning: %s", warning);
    for (; tells_notes && note < join->into->notes.count; note++)
        if (strcmp(join->into->notes.items[note], warning) != 0) message_note("%s", join->into->notes.items[note]);
    outcome->damaged |= input->state != RECORDING_WHOLE && input->state != RECORDING_CUT;
    outcome->shows_threads |= input->shows_threads;
    outcome->shows_processes |= input->shows_processes;
    input_deinit(input);
    return true;
}

static bool check_filtered(const struct join *join, struct error *error)
{
    const struct filter *filter = join->filter;
    if (join->into->entries.count || !join->samples_seen) return true;
    if ((filter->from || filter->to) && !join->samples_timed)
        return error_set(error, "this profile has no timeline; leave out --from and --to");
    if (filter->from && !join->into->duration)
        return error_set(error, "the recording ends before %s; choose an earlier --from",
                         amount_in(UNIT_NANOSECONDS, filter->from).text);
    return error_set(
        error,
        "no sample passes the filters; `pyprof report -s -t --by tree` shows the processes, threads and functions");
}

bool inputs_read(struct inputs wanted, struct profile *profile, struct inputs_outcome *outcome, struct error *error)
{
    size_t count = wanted.count;
    AUTO_FREE struct input *inputs = alloc_zeroed(count, sizeof *inputs);
    CLEANUP(join_deinit) struct join join = {.into = profile, .filter = wanted.filter};
    bool read = true;
    for (size_t i = 0; read && i < count; i++) read = load(&inputs[i], wanted.paths[i], error);
    if (read) qsort(inputs, count, sizeof *inputs, compare_starts);
    for (size_t i = 0; read && i < count; i++) read = join_input(&inputs[i], &join, wanted.tells_notes, outcome, error);
    for (size_t i = 0; i < count; i++) input_deinit(&inputs[i]);
    return read && check_filtered(&join, error);
}
