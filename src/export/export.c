#include "export/export.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "export/formats.h"
#include "profile/amount.h"
#include "util/alloc.h"
#include "util/text.h"

const struct export_format export_formats[] = {
    {.name = "flamegraph", .extension = ".svg", .write = flamegraph_write},
    {.name = "pyprof", .extension = ".pyprof", .shows_source = true, .grows = true, .write = pyprof_write},
    {.name = "speedscope",
     .extension = ".json",
     .needs_timeline = true,
     .lacks_notes = true,
     .write = speedscope_write},
    {.name = "raw", .extension = ".txt", .lacks_notes = true, .write = raw_write},
    {.name = "text", .extension = "", .shows_source = true, .write = text_write},
    {.name = "csv", .extension = ".csv", .shows_source = true, .lacks_notes = true, .write = csv_write},
    {.name = "callgrind", .extension = ".callgrind", .write = callgrind_write},
    {.name = "pprof", .extension = ".pb.gz", .write = pprof_write},
    {.name = "pstats", .extension = ".pstats", .lacks_notes = true, .write = pstats_write},
    {.name = "chrometrace",
     .extension = ".json",
     .needs_timeline = true,
     .lacks_notes = true,
     .write = chrometrace_write},
    {.name = "html", .extension = ".html", .needs_timeline = true, .shows_source = true, .write = html_write},
    {0},
};

const struct export_format *export_format_named(const char *name)
{
    for (const struct export_format *format = export_formats; format->name; format++)
        if (strcasecmp(format->name, name) == 0) return format;
    return NULL;
}

const struct export_format *export_format_for_path(const char *path)
{
    size_t length = strlen(path);
    for (const struct export_format *format = export_formats; format->name; format++) {
        size_t tail = strlen(format->extension);
        if (tail && length >= tail && strcasecmp(path + length - tail, format->extension) == 0) return format;
    }
    return NULL;
}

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

bool export_holds_source(const struct export_format *format, const struct profile *profile,
                         const struct export_options *options)
{
    if (!format->shows_source || !profile->source.count) return false;
    bool is_table = format->write == text_write || format->write == csv_write;
    if (!is_table || options->rows == ROWS_LINES) return true;
    if (format->write == csv_write) return false;
    /* The text also quotes leaks, and the hottest native lines. */
    VEC_EACH (frame, &profile->frames)
        if (frame->kind == FRAME_NATIVE && profile_source(profile, frame->file, frame->line)) return true;
    return profile_has(profile, WEIGHT_LEAKED);
}
