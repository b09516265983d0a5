#include "profile/diff.h"

#include <math.h>
#include <string.h>

#include "profile/functions.h"
#include "profile/match.h"
#include "util/alloc.h"
#include "util/macros.h"

/* In standard deviations. With two, one unchanged function in twenty would be reported as changed. */
enum {
    NOISE_LIMIT = 3
};

weight_set diff_weights(const struct profile *before, const struct profile *after)
{
    return before->weights & after->weights;
}

enum weight diff_default_weight(const struct profile *before, const struct profile *after)
{
    weight_set shared = diff_weights(before, after);
    /* A profile that includes waiting must not be compared by wall time with one that does not. */
    if (before->cost != after->cost && (shared & WEIGHT_BIT(WEIGHT_CPU))) return WEIGHT_CPU;
    if (shared & WEIGHT_BIT(after->cost)) return after->cost;
    return shared & WEIGHT_BIT(before->cost) ? before->cost : weight_default(shared);
}

/* A count of samples has a Poisson distribution. */
static double variance(double amount, uint64_t samples)
{
    return amount * amount / (double)MAX(samples, 1);
}

struct change diff_change(const struct diff *diff, struct estimate before, struct estimate after)
{
    struct change change = {before.amount, after.amount, false};
    if (diff->scale != 1) change.before = (uint64_t)((double)before.amount * diff->scale + 0.5);
    double gap = (double)change.after - (double)change.before;
    double spread = variance((double)change.before, before.samples) + variance((double)change.after, after.samples);
    change.noise = diff->sampled && change.before != change.after && gap * gap < NOISE_LIMIT * NOISE_LIMIT * spread;
    return change;
}

double diff_growth(const struct diff *diff, struct change change)
{
    double gap = (double)change.after - (double)change.before;
    return change.after == change.before ? 0 : diff->whole.before ? 100 * gap / (double)diff->whole.before : INFINITY;
}

static struct change change_of(const struct diff *diff, const uint64_t *before, const uint64_t *after)
{
    return diff_change(diff, (struct estimate){before[diff->weight], before[diff->evidence]},
                       (struct estimate){after[diff->weight], after[diff->evidence]});
}

static void add_row(struct diff *diff, const struct function *before, const struct function *after)
{
    const struct frame *frame = after->frame ? after->frame : before->frame;
    struct diff_row row = {frame, change_of(diff, before->cost.self, after->cost.self),
                           change_of(diff, before->cost.total, after->cost.total)};
    if (row.total.before || row.total.after) VEC_PUSH(&diff->rows, row);
}

static uint64_t key_of(const struct function *function)
{
    const char *strings[] = {function->frame->name, function->frame->file, function->frame->library};
    return map_hash(strings, sizeof strings, 0);
}

static void pair_rows(struct diff *diff, const struct function_table *before, const struct function_table *after)
{
    static const struct function absent;
    CLEANUP(map_deinit) struct map unpaired = {0};
    VEC_EACH (function, &before->rows) map_put_pointer(&unpaired, key_of(function), function);
    VEC_EACH (function, &after->rows) {
        const struct function *earlier = map_get_pointer(&unpaired, key_of(function));
        map_remove(&unpaired, key_of(function));
        add_row(diff, earlier ? earlier : &absent, function);
    }
    VEC_EACH (function, &before->rows)
        if (map_get(&unpaired, key_of(function))) add_row(diff, function, &absent);
}

static uint64_t gap_of(struct change change)
{
    return MAX(change.before, change.after) - MIN(change.before, change.after);
}

static int compare_rows(const void *left, const void *right)
{
    const struct diff_row *a = left, *b = right;
    uint64_t keys[][2] = {
        {a->self.noise ? 0 : gap_of(a->self), b->self.noise ? 0 : gap_of(b->self)},
        {a->total.noise ? 0 : gap_of(a->total), b->total.noise ? 0 : gap_of(b->total)},
        {gap_of(a->self), gap_of(b->self)},
        {a->total.after, b->total.after},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++)
        if (keys[i][0] != keys[i][1]) return COMPARE(keys[i][1], keys[i][0]);
    int order = strcmp(a->frame->name, b->frame->name);
    return order ? order : strcmp(a->frame->file, b->frame->file);
}

void diff_init(struct diff *diff, struct profile *before, struct profile *after, enum weight weight, bool normalises)
{
    match_functions(before, after);
    *diff = (struct diff){.before = before,
                          .after = after,
                          .weight = weight,
                          .evidence = weight_unit(weight) == UNIT_COUNT ? weight : WEIGHT_SAMPLES,
                          .sampled = diff_weights(before, after) & WEIGHT_BIT(WEIGHT_SAMPLES),
                          .scale = 1};
    CLEANUP(function_table_deinit) struct function_table earlier;
    CLEANUP(function_table_deinit) struct function_table later;
    function_table_init(&earlier, before, (struct function_options){0});
    function_table_init(&later, after, (struct function_options){0});
    if (normalises && earlier.totals[weight])
        diff->scale = (double)later.totals[weight] / (double)earlier.totals[weight];
    diff->whole = change_of(diff, earlier.totals, later.totals);
    pair_rows(diff, &earlier, &later);
    if (diff->rows.count) qsort(diff->rows.items, diff->rows.count, sizeof *diff->rows.items, compare_rows);
}

void diff_deinit(struct diff *diff)
{
    VEC_FREE(&diff->rows);
}
