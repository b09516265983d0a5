#include "tools/count/run.h"

#include <string.h>

#include "platform/clock.h"
#include "profile/amount.h"
#include "profile/functions.h"
#include "session/exit_status.h"
#include "tools/valgrind_host/valgrind_run.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

enum {
    COSTLIEST_SHOWN = 10
};

struct count {
    struct output_set *outputs;
    struct output_facts facts;
    struct profile profile;
    struct valgrind_run run;
    struct counts counts;
};

static void add_part(char **list, uint64_t instructions, const char *where)
{
    if (!instructions) return;
    struct amount amount =
        *list ? amount_of(WEIGHT_INSTRUCTIONS, instructions) : amount_named(WEIGHT_INSTRUCTIONS, instructions);
    free(EXCHANGE(*list,
                  alloc_printf("%s%s%s %s", *list ? *list : "Left out: ", *list ? ", " : "", amount.text, where)));
}

static void note_variation(struct profile *profile, uint64_t instructions, const char *why)
{
    AUTO_FREE char *note =
        alloc_printf("The count can vary: %s %s.", amount_named(WEIGHT_INSTRUCTIONS, instructions).text, why);
    if (instructions) profile_add_note(profile, note);
}

static void add_notes(struct count *count)
{
    const struct counts *counts = &count->counts;
    AUTO_FREE char *list = NULL;
    add_part(&list, counts->left_out[PHASE_START_UP], "of start-up");
    add_part(&list, counts->left_out[PHASE_SHUTDOWN], "of shutdown");
    add_part(&list, counts->left_out[PHASE_OUTSIDE], "outside the chosen function");
    add_part(&list, counts->left_out[PHASE_BESIDE], "on other Python threads while it ran");
    add_part(&list, counts->elsewhere, "in programs that ran no script");
    AUTO_FREE char *note = list ? alloc_printf("%s.", list) : NULL;
    if (note) profile_add_note(&count->profile, note);
    note_variation(&count->profile, counts->on_other_threads,
                   "ran on threads other than the main one, which take turns by the clock");
    note_variation(&count->profile, counts->compiling, "compiled modules that a later run may find in __pycache__");
    if (counts->is_truncated)
        profile_add_note(&count->profile, "There were too many different stacks, so later ones are [truncated]: their "
                                          "own costs and calls are exact, but their callers' totals lack them.");
    valgrind_run_add_notes(&count->run.emulation, &count->profile);
}

static void print_costliest(const struct profile *profile)
{
    const enum weight weight = WEIGHT_INSTRUCTIONS;
    CLEANUP(function_table_deinit) struct function_table table;
    function_table_init(&table, profile, (struct function_options){0});
    AUTO_FREE uint32_t *ranking = function_table_ranking(&table, weight);
    int width = (int)MAX(strlen(amount_of(weight, table.totals[weight]).text), strlen("calls"));
    message_note("%*s %6s  %*s  %*s  function, by instructions", width, "own", "", width, "total", width, "calls");
    for (size_t i = 0; i < MIN(table.rows.count, COSTLIEST_SHOWN); i++) {
        const struct function *row = &table.rows.items[ranking[i]];
        AUTO_FREE char *label = label_frame(row->frame, (struct label_style){.line = LABEL_FIRST_LINE});
        message_note("%*s %6s  %*s  %*s  %.120s", width, amount_of(weight, row->cost.self[weight]).text,
                     amount_share(row->cost.self[weight], table.totals[weight]).text, width,
                     amount_of(weight, row->cost.total[weight]).text, width,
                     amount_of(WEIGHT_CALLS, row->cost.self[WEIGHT_CALLS]).text, label);
    }
}

static bool prints_text(const struct output_set *outputs)
{
    VEC_EACH (file, &outputs->files)
        if (file->format == export_format_named("text") && strcmp(file->pattern, "-") == 0) return true;
    return false;
}

static void summarise(const struct profile *profile)
{
    print_costliest(profile);
    message_note("in all %s, %s, %s, without the kernel's",
                 amount_named(WEIGHT_INSTRUCTIONS, profile_total(profile, WEIGHT_INSTRUCTIONS)).text,
                 amount_named(WEIGHT_READS, profile_total(profile, WEIGHT_READS)).text,
                 amount_named(WEIGHT_WRITES, profile_total(profile, WEIGHT_WRITES)).text);
    VEC_EACH (note, &profile->notes) message_note("%s", *note);
}

static bool report(struct count *count)
{
    struct error error;
    if (!valgrind_run_check(&count->run.emulation, &error)) {
        message_error("%s", error.message);
        return false;
    }
    add_notes(count);
    if (!count->outputs->without_source) sources_copy_all(&count->run.emulation.names.sources, &count->profile);
    if (!prints_text(count->outputs)) summarise(&count->profile);
    return output_set_write(count->outputs, count->facts, &count->profile);
}

static int measure(struct count *count)
{
    profile_init(&count->profile);
    count->profile.keeps_arguments = count->outputs->keeps_arguments;
    counts_init(&count->counts, &count->run.emulation.names, &count->profile);
    count->counts.separate_threads = count->outputs->export.threads;
    count->facts.pid = count->run.loop.launch.pid;
    int64_t began = clock_now();
    count->profile.start = clock_date(began);
    valgrind_run_serve(&count->run, &count->counts.receiver);
    count->profile.duration = (uint64_t)(clock_now() - began);

    int status = valgrind_run_finish(&count->run, report(count));
    counts_deinit(&count->counts);
    profile_deinit(&count->profile);
    return status;
}

int count_run(const struct emulation_options *options, struct output_set *outputs)
{
    struct count count = {.outputs = outputs, .facts.start = time(NULL)};
    struct error error;
    if (!output_set_check(outputs, count.facts, &error)) {
        message_error("%s", error.message);
        return STATUS_FAILED;
    }
    int failure = valgrind_run_start(&count.run, options);
    return failure ? failure : measure(&count);
}
