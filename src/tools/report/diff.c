#include "export/diff/diff.h"

#include "session/exit_status.h"
#include "tools/report/report.h"
#include "util/alloc.h"
#include "util/message.h"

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
    for (size_t i = 0; i < inputs.count; i++) input_guard_add_input(&outputs->guard, inputs.paths[i]);
    if (!output_set_check(outputs, facts, error)) return STATUS_FAILED;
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
