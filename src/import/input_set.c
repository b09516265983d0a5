#include "import/input_set.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "import/input.h"
#include "profile/amount.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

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

/* The warning is a note of the profile too, so that it stays with what is written. */
static void warn(struct profile *profile, const char *name, const char *warning)
{
    AUTO_FREE char *text = alloc_printf("'%s' %s.", name, warning);
    message_note("warning: %s", text);
    profile_add_note(profile, text);
}

static void skip(struct profile *profile, struct error *cause)
{
    AUTO_FREE char *text = alloc_printf("A file is skipped: %s.", cause->message);
    message_note("warning: %s", text);
    profile_add_note(profile, text);
    *cause = (struct error){0};
}

static void print_notes(const struct input_set *set, const struct profile *profile, size_t first)
{
    for (size_t i = first; set->prints_notes && i < profile->notes.count; i++)
        message_note("%s", profile->notes.items[i]);
}

static enum input_result join_input(const struct input_set *set, struct input *input, struct input_choices choices,
                                    struct join *join, struct error *error)
{
    struct profile *profile = join->into;
    size_t first_note = profile->notes.count;
    enum input_result result = input_join(input, choices, join, error);
    if (result != INPUT_JOINED) return result;
    AUTO_FREE char *scaled = alloc_printf("Some counts are fractions, so all are multiplied by %s.",
                                          amount_in(UNIT_COUNT, (uint64_t)llround(pow(10, choices.decimals))).text);
    if (choices.decimals) profile_add_note(profile, scaled);
    print_notes(set, profile, first_note);
    for (size_t i = 0; !choices.first_column && i < input->import.warnings.count; i++)
        warn(profile, input->name, input->import.warnings.items[i]);
    return INPUT_JOINED;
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

struct loaded_inputs {
    struct input *items;
    size_t count;
    int decimals; /* the most that any has */
};

static void loaded_inputs_deinit(struct loaded_inputs *loaded)
{
    for (size_t i = 0; i < loaded->count; i++) input_deinit(&loaded->items[i]);
    free(loaded->items);
}

/* With `notes_to`, a bad file is skipped and noted there. A missing file always fails, as its name was mistyped. */
static bool load_all(const struct input_set *set, struct loaded_inputs *loaded, struct profile *notes_to,
                     struct error *error)
{
    loaded->items = alloc_zeroed(set->count, sizeof *loaded->items);
    for (size_t i = 0; i < set->count; i++) {
        const char *path = set->paths[i];
        struct input *input = &loaded->items[loaded->count];
        if (load(input, path, error)) {
            loaded->decimals = MAX(loaded->decimals, input->import.decimals);
            loaded->count++;
            continue;
        }
        input_deinit(input);
        if (!notes_to || (strcmp(path, "-") != 0 && access(path, F_OK) != 0 && errno == ENOENT)) return false;
        skip(notes_to, error);
    }
    return true;
}

static void add_to_outcome(struct input_set_outcome *outcome, const struct input *input, bool is_alone)
{
    outcome->damaged |= input->is_damaged && is_alone;
    outcome->leaves_out |= !input->recording.count || input->import.warnings.count;
    outcome->shows_threads |= input->import.shows_threads;
    outcome->shows_processes |= input->import.shows_processes;
    outcome->prefers_cost |= input->import.prefers_cost;
}

bool input_set_read(struct input_set set, struct profile *profile, struct input_set_outcome *outcome,
                    struct error *error)
{
    bool is_alone = set.count == 1;
    CLEANUP(loaded_inputs_deinit) struct loaded_inputs loaded = {0};
    if (!load_all(&set, &loaded, is_alone ? NULL : profile, error)) return false;
    qsort(loaded.items, loaded.count, sizeof *loaded.items, compare_starts);
    CLEANUP(join_deinit) struct join join = {.into = profile, .filter = set.filter};
    for (struct input *input = loaded.items; input < loaded.items + loaded.count; input++) {
        enum input_result result =
            join_input(&set, input, (struct input_choices){.decimals = loaded.decimals}, &join, error);
        if (result == INPUT_CLASHES || (result == INPUT_UNREADABLE && is_alone)) return false;
        if (result == INPUT_UNREADABLE) skip(profile, error);
        if (input->import.has_two_columns)
            warn(profile, input->name,
                 "has two counts for each stack. The second is shown; `pyprof diff` compares them");
        add_to_outcome(outcome, input, is_alone);
        input_deinit(input);
    }
    outcome->leaves_out |= join.part_count < set.count;
    if (!join.part_count) return error_set(error, "none of the %zu files can be read", set.count);
    return check_filtered(&join, error);
}

static bool read_side(const struct input_set *set, struct input *input, struct input_choices choices,
                      struct profile *profile, struct error *error)
{
    CLEANUP(join_deinit) struct join join = {.into = profile, .filter = set->filter};
    if (join_input(set, input, choices, &join, error) != INPUT_JOINED || !check_filtered(&join, error)) return false;
    if (input->import.has_two_columns && set->count > 1)
        warn(profile, input->name, "has two counts for each stack. The second is taken; name it alone to compare them");
    const char *column = choices.first_column ? ", column 1" : ", column 2";
    AUTO_FREE char *title = alloc_printf("%s%s", input->name, set->count == 1 ? column : "");
    profile->title = profile_string(profile, title);
    /* A damaged or empty profile would look like a great improvement. */
    if (input->is_damaged)
        return error_set(error, "'%s' cannot be compared; `pyprof merge` saves the part that is readable", input->name);
    return profile->entries.count || error_set(error, "'%s' has no samples to compare; record for longer", title);
}

enum input_set_pair input_set_read_pair(struct input_set set, struct profile *before, struct profile *after,
                                        struct error *error)
{
    CLEANUP(loaded_inputs_deinit) struct loaded_inputs loaded = {0};
    if (!load_all(&set, &loaded, NULL, error)) return PAIR_FAILED;
    struct input *first = &loaded.items[0], *last = &loaded.items[loaded.count - 1];
    if (first == last && !first->import.has_two_columns) return PAIR_LACKS_SECOND;
    bool read = read_side(&set, first, (struct input_choices){loaded.decimals, first == last}, before, error) &&
                read_side(&set, last, (struct input_choices){loaded.decimals, false}, after, error);
    return read ? PAIR_READ : PAIR_FAILED;
}
