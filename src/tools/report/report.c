#include "tools/report/report.h"

#include "export/diff/diff.h"
#include "profile/recording/writer.h"
#include "session/exit_status.h"
#include "util/alloc.h"
#include "util/message.h"

/* A recording keeps each sample and the profile does not, so the recording is made while the samples are read. */
static bool read_and_record(struct input_set inputs, struct output_set *outputs, struct profile *profile,
                            struct input_set_outcome *outcome, char **recording, struct error *error)
{
    FILE *memory = NULL;
    size_t size;
    if (output_set_has_recording(outputs)) {
        memory = alloc_check(open_memstream(recording, &size));
        profile->listener = recording_writer_add;
        profile->listener_context = recording_writer_create(memory, profile, !outputs->without_source);
    }
    inputs.prints_notes = outputs->lacks_notes;
    bool read = input_set_read(inputs, profile, outcome, error);
    if (!memory) return read;
    recording_writer_finish(profile->listener_context);
    if (ferror(memory) | fclose(memory)) alloc_check(NULL);
    outputs->recording = cursor_over(*recording, size);
    return read;
}

static bool keeps_everything(const struct filter *filter, const struct output_set *outputs)
{
    VEC_EACH (file, &outputs->files)
        if (!file->format->grows) return false;
    return !filter_drops_samples(filter) && !filter->hides_native && !outputs->without_source;
}

static bool check_outputs(struct output_set *outputs, struct input_set inputs, bool guards_inputs,
                          struct output_facts facts, struct error *error)
{
    for (size_t i = 0; guards_inputs && i < inputs.count; i++) input_guard_add_input(&outputs->guard, inputs.paths[i]);
    return output_set_check(outputs, facts, error);
}

int report_run(struct input_set inputs, struct output_set *outputs, bool merges, struct error *error)
{
    struct output_facts facts = {.start = time(NULL)};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.keeps_timeline = outputs->needs_timeline;
    profile.keeps_arguments = outputs->keeps_arguments;
    struct input_set_outcome outcome = {0};
    AUTO_FREE char *recording = NULL;
    bool may_replace_input = merges && keeps_everything(inputs.filter, outputs);
    if (!check_outputs(outputs, inputs, !may_replace_input, facts, error)) return STATUS_FAILED;
    bool read = read_and_record(inputs, outputs, &profile, &outcome, &recording, error);
    if (may_replace_input && outcome.leaves_out && !check_outputs(outputs, inputs, true, facts, error))
        return STATUS_FAILED;
    if (!read) return STATUS_FAILED;
    if (!output_set_choose_weight(outputs, profile.weights, error)) return STATUS_USAGE;

    if (outcome.prefers_cost && !outputs->export.weight_chosen) outputs->export.weight = profile.cost;
    if (outputs->without_source) profile_drop_source(&profile);
    outputs->export.threads |= outcome.shows_threads;
    outputs->export.processes |= outcome.shows_processes;
    if (profile.processes.count) facts.pid = profile.processes.items[0].pid;
    return output_set_write(outputs, facts, &profile) && !outcome.damaged ? STATUS_OK : STATUS_FAILED;
}

/* Whether the change is above the limit and beyond sampling noise. It prints any change above the limit. */
static bool exceeds_limit(const struct diff *diff, double limit, const char *what, struct change change)
{
    double growth = diff_growth(diff, change);
    if (growth <= limit) return false;
    if (change.noise)
        message_note("%s grew by %.1f%% of the whole, but that is within sampling noise; record more samples", what,
                     growth);
    else
        message_error("%s grew by %.1f%% of the whole, which is above %g%%", what, growth, limit);
    return !change.noise;
}

/* A function that seems new may just have been renamed, so it counts only as part of the whole. */
static bool passes(const struct diff *diff, double limit)
{
    bool failed = exceeds_limit(diff, limit, weight_subject(diff->weight), diff->whole);
    VEC_EACH (row, &diff->rows) {
        bool grew = row->total.after > row->total.before && !row->total.noise; /* and did not merely inline a callee */
        if (!row->total.before || row->self.noise || !grew) continue;
        AUTO_FREE char *label = label_frame(row->frame, (struct label_style){0});
        failed |= exceeds_limit(diff, limit, label, row->self);
    }
    return !failed;
}

int report_diff(struct input_set inputs, struct output_set *outputs, struct report_diff_options options,
                struct error *error)
{
    struct output_facts facts = {.start = time(NULL)};
    CLEANUP(profile_deinit) struct profile before;
    CLEANUP(profile_deinit) struct profile after;
    profile_init(&before);
    profile_init(&after);
    if (!check_outputs(outputs, inputs, true, facts, error)) return STATUS_FAILED;
    enum input_set_pair pair = input_set_read_pair(inputs, &before, &after, error);
    if (pair == PAIR_LACKS_SECOND) error_set(error, REPORT_DIFF_NEEDS_FILES);
    if (pair != PAIR_READ) return pair == PAIR_FAILED ? STATUS_FAILED : STATUS_USAGE;
    if (!diff_weights(&before, &after)) {
        error_set(error, "'%s' measures %s and '%s' %s; measure both in the same way", before.title,
                  weight_name(before.cost), after.title, weight_name(after.cost));
        return STATUS_FAILED;
    }
    if (!output_set_choose_weight(outputs, diff_weights(&before, &after), error)) return STATUS_USAGE;
    if (!outputs->export.weight_chosen) outputs->export.weight = diff_default_weight(&before, &after);

    CLEANUP(diff_deinit) struct diff diff;
    diff_init(&diff, &before, &after, outputs->export.weight, options.normalises);
    AUTO_FREE char *title = alloc_printf("From %s to %s", before.title, after.title);
    outputs->export.diff = &diff;
    outputs->export.title = title;
    bool written = output_set_write(outputs, facts, &after);
    outputs->export.diff = NULL;
    return passes(&diff, options.limit) && written ? STATUS_OK : STATUS_FAILED;
}
