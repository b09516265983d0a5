#include "export/formats.h"

#include <inttypes.h>

#include "profile/amount.h"
#include "util/alloc.h"
#include "util/text.h"

void export_call_tree(struct call_tree *tree, const struct profile *profile, const struct export_options *options)
{
    struct call_tree_options tree_options = {
        .labels = options->labels,
        .weight = options->weight,
        .threads = options->threads,
        .processes = options->processes,
        .callers = options->callers,
    };
    call_tree_init(tree, profile, &tree_options);
}

enum weight export_cost(const struct profile *profile, const struct export_options *options)
{
    return options->weight_chosen ? options->weight : profile->cost;
}

bool export_has_timeline(const struct profile *profile, enum weight weight)
{
    if (weight >= TIMED_WEIGHT_COUNT) return false;
    uint64_t total = 0;
    VEC_EACH (span, &profile->timeline) total += span->weights[weight];
    return total == profile_total(profile, weight);
}

uint64_t export_calls(const struct profile *profile, const struct function_cost *cost)
{
    if (profile_has(profile, WEIGHT_CALLS)) return cost->self[WEIGHT_CALLS];
    return cost->total[profile_has(profile, WEIGHT_ALLOCATIONS) ? WEIGHT_ALLOCATIONS : WEIGHT_SAMPLES];
}

const char *export_source(const struct profile *profile, const struct frame *frame)
{
    const char *text = profile_source(profile, frame->file, frame->line);
    return text ? text + strspn(text, " ") : "";
}

char *export_period(const struct profile *profile)
{
    struct amount duration = amount_in(UNIT_NANOSECONDS, profile->duration);
    if (!profile->duration)
        return profile->rate ? alloc_printf("recorded at %" PRIu32 " Hz", profile->rate) : alloc_string("");
    if (!profile->rate) return alloc_printf("recorded for %s", duration.text);
    return alloc_printf("recorded for %s at %" PRIu32 " Hz", duration.text, profile->rate);
}

char *export_title(const struct export_options *options)
{
    const char *title = options->title ? options->title : "pyprof";
    return text_from_bytes(title, strlen(title));
}
