/* `report` and `merge`, which differ only in what they write by default. */
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output_options.h"
#include "profile/recording/writer.h"
#include "util/alloc.h"
#include "util/message.h"

struct report {
    VEC(const char *) paths;
    struct filter filter;
    struct output_set outputs;
    bool merges;
};

static const struct flag flags[] = {
    {'s', "subprocesses", NULL, "show each process, with its ancestors, at the root of its stacks"},
    {0},
};

static bool apply(void *settings, int key, const char *value, struct error *error)
{
    struct report *report = settings;
    if (flags_have(output_flags, key)) return output_options_apply(&report->outputs, key, value, error);
    if (flags_have(filter_flags, key)) return filter_flags_apply(&report->filter, key, value, error);
    if (key == FLAG_FILE) VEC_PUSH(&report->paths, value);
    if (key == 's') report->outputs.export.processes = true;
    return true;
}

static bool settle(struct report *report, struct error *error)
{
    bool merges = report->merges;
    if (!report->paths.count) return error_set(error, "say which file to read");
    if (merges && !report->outputs.files.count) return error_set(error, "say where the result goes: -o all.pyprof");
    return output_set_apply_defaults(&report->outputs, NULL, merges ? "pyprof" : "text", WEIGHT_BIT(WEIGHT_COUNT) - 1,
                                     error);
}

/* A recording keeps each sample, and the profile does not: so it is made as they pass. */
static bool read_and_record(struct report *report, struct profile *profile, struct inputs_outcome *outcome,
                            char **recording, struct error *error)
{
    struct output_set *outputs = &report->outputs;
    FILE *memory = NULL;
    size_t size;
    if (output_set_has_recording(outputs)) {
        memory = alloc_check(open_memstream(recording, &size));
        profile->listener = recording_writer_add;
        profile->listener_context = recording_writer_create(memory, profile, !outputs->without_source);
    }
    struct inputs inputs = {report->paths.items, report->paths.count, &report->filter, outputs->lacks_notes};
    bool read = inputs_read(inputs, profile, outcome, error);
    if (!memory) return read;
    recording_writer_finish(profile->listener_context);
    if (ferror(memory) | fclose(memory)) alloc_check(NULL);
    outputs->recording = cursor_over(*recording, size);
    return read;
}

/* Only then may the output be one of the inputs. */
static bool keeps_everything(const struct report *report)
{
    VEC_EACH (file, &report->outputs.files)
        if (!file->format->grows) return false;
    const struct filter *filter = &report->filter;
    return report->merges && !filter_drops_samples(filter) && !filter->hides_native && !report->outputs.without_source;
}

static bool check_outputs(struct report *report, bool guards_inputs, struct output_facts facts, struct error *error)
{
    for (size_t i = 0; guards_inputs && i < report->paths.count; i++)
        input_guard_add_input(&report->outputs.guard, report->paths.items[i]);
    return output_set_check(&report->outputs, facts, error);
}

static int run(struct report *report, struct error *error)
{
    struct output_set *outputs = &report->outputs;
    struct output_facts facts = {.start = time(NULL)};
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    profile.keeps_timeline = outputs->needs_timeline;
    profile.keeps_arguments = outputs->keeps_arguments;
    struct inputs_outcome outcome = {0};
    AUTO_FREE char *recording = NULL;
    if (!check_outputs(report, !keeps_everything(report), facts, error)) return STATUS_FAILED;
    bool read = read_and_record(report, &profile, &outcome, &recording, error);
    if (keeps_everything(report) && outcome.leaves_out && !check_outputs(report, true, facts, error))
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

static int command(const struct flag_table *table, bool merges, int argc, char **argv)
{
    struct report report = {.merges = merges};
    struct error error = {0};
    enum flags_result parsed = flags_parse_files(table, argc, argv, &report, &error);
    if (parsed == FLAGS_PARSED && !settle(&report, &error)) parsed = FLAGS_WRONG;
    int status = parsed == FLAGS_PARSED ? run(&report, &error) : flags_status(table->command, parsed, &error);
    if (parsed == FLAGS_PARSED && *error.message) message_error("%s", error.message);
    VEC_FREE(&report.paths);
    filter_deinit(&report.filter);
    output_set_deinit(&report.outputs);
    return status;
}

int command_report(int argc, char **argv)
{
    static const struct flag_table table = {
        "report",
        "Usage: pyprof report [OPTION]... FILE...\n\n"
        "Reads recordings (.pyprof), collapsed stacks, speedscope, pprof or cProfile files, also in gzip,\n"
        "and prints a table or writes any format.\n",
        {output_flags, flags, filter_flags},
        apply,
    };
    return command(&table, false, argc, argv);
}

int command_merge(int argc, char **argv)
{
    static const struct flag_table table = {
        "merge",
        "Usage: pyprof merge [OPTION]... FILE... -o OUT\n\n"
        "Joins profiles into one recording: the ranks of an MPI job, rotated files, or several runs.\n",
        {output_flags, flags, filter_flags},
        apply,
    };
    return command(&table, true, argc, argv);
}
