#include "tools/report/report.h"

#include "profile/recording/writer.h"
#include "session/exit_status.h"
#include "util/alloc.h"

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
