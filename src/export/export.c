#include "export/export.h"

#include <string.h>
#include <strings.h>

#include "export/formats.h"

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
