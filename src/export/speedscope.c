/*
 * speedscope's file format: a `sampled` profile for each thread, over one shared list of frames.
 *
 * The arrays of numbers grow with the length of the recording, so they are streamed. cJSON writes all that holds text.
 */
#include <cJSON.h>
#include <inttypes.h>
#include <string.h>

#include "export/formats.h"
#include "profile/place.h"
#include "util/alloc.h"

/* One thread, which speedscope calls a profile. */
struct track {
    char *name;
    uint64_t total, cpu;
    VEC(const struct profile_span *) samples;
};

struct writer {
    FILE *out;
    const struct profile *profile;
    enum weight weight;
    struct label_table table;
    VEC(struct track) tracks;
    VEC(uint32_t) stack;
};

/* Takes ownership of `json`. */
static void write_json(FILE *out, cJSON *json)
{
    AUTO_FREE char *text = alloc_check(cJSON_PrintUnformatted(json));
    fputs(text, out);
    cJSON_Delete(json);
}

static char *track_name(const struct profile *profile, const struct profile_thread *thread, bool with_process)
{
    if (!with_process) return alloc_printf("Thread %" PRId32 " \"%s\"", thread->tid, thread->name);
    int32_t pid = profile->processes.items[thread->process].pid;
    return alloc_printf("Process %" PRId32 " Thread %" PRId32 " \"%s\"", pid, thread->tid, thread->name);
}

static int compare_tracks(const void *left, const void *right)
{
    const struct track *a = left, *b = right;
    int order = strverscmp(a->name, b->name);
    if (order) return order;
    /* A thread id can be used again: the earlier thread comes first. */
    return (a->samples.items[0] > b->samples.items[0]) - (a->samples.items[0] < b->samples.items[0]);
}

/* A track for each thread, by its id. Those without weight stay empty. */
static struct track *split_timeline(const struct profile *profile, enum weight weight)
{
    struct track *tracks = alloc_zeroed(profile->threads.count, sizeof *tracks);
    VEC_EACH (span, &profile->timeline) {
        if (!span->weights[weight]) continue;
        struct track *track = &tracks[span->thread];
        track->total += span->weights[weight];
        track->cpu += span->weights[WEIGHT_CPU];
        VEC_PUSH(&track->samples, span);
    }
    return tracks;
}

static void collect_tracks(struct writer *writer, bool with_process)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE struct track *tracks = split_timeline(profile, writer->weight);
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        if (!tracks[thread].total) continue;
        tracks[thread].name = track_name(profile, &profile->threads.items[thread], with_process);
        VEC_PUSH(&writer->tracks, tracks[thread]);
    }
    if (writer->tracks.count) qsort(writer->tracks.items, writer->tracks.count, sizeof *tracks, compare_tracks);
}

/* By CPU time first: in wall time, a thread that only sleeps weighs as much as any. */
static size_t busiest_track(const struct writer *writer)
{
    size_t busiest = 0;
    for (size_t index = 1; index < writer->tracks.count; index++) {
        const struct track *track = &writer->tracks.items[index], *best = &writer->tracks.items[busiest];
        if (track->cpu != best->cpu ? track->cpu > best->cpu : track->total > best->total) busiest = index;
    }
    return busiest;
}

static void write_weight(const struct writer *writer, uint64_t weight)
{
    const uint64_t second = 1000000000;
    if (writer->weight == WEIGHT_SAMPLES)
        fprintf(writer->out, "%" PRIu64, weight);
    else
        fprintf(writer->out, "%" PRIu64 ".%09" PRIu64, weight / second, weight % second);
}

static void write_stack(struct writer *writer, uint32_t stack)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (; stack != STACK_EMPTY; stack = stacks[stack].parent) VEC_PUSH(&writer->stack, stacks[stack].frame);
    fputc('[', writer->out);
    while (writer->stack.count) {
        uint32_t label = label_table_frame(&writer->table, writer->stack.items[--writer->stack.count]);
        fprintf(writer->out, "%" PRIu32 "%s", label, writer->stack.count ? "," : "");
    }
    fputc(']', writer->out);
}

static void write_track(struct writer *writer, const struct track *track)
{
    FILE *out = writer->out;
    fputs("\n{\"type\":\"sampled\",\"name\":", out);
    write_json(out, cJSON_CreateString(track->name));
    fprintf(out, ",\"unit\":\"%s\"", writer->weight == WEIGHT_SAMPLES ? "none" : "seconds");
    fputs(",\"startValue\":0,\"endValue\":", out);
    write_weight(writer, track->total);
    fputs(",\"samples\":[", out);
    for (size_t index = 0; index < track->samples.count; index++) {
        if (index) fputc(',', out);
        write_stack(writer, track->samples.items[index]->stack);
    }
    fputs("],\"weights\":[", out);
    for (size_t index = 0; index < track->samples.count; index++) {
        if (index) fputc(',', out);
        write_weight(writer, track->samples.items[index]->weights[writer->weight]);
    }
    fputs("]}", out);
}

static cJSON *frame_json(const struct frame *frame, struct label_style style)
{
    struct place place = place_of(frame, style);
    cJSON *json = alloc_check(cJSON_CreateObject());
    alloc_check(cJSON_AddStringToObject(json, "name", frame->name));
    if (*place.path) alloc_check(cJSON_AddStringToObject(json, "file", place.path));
    if (place.line) alloc_check(cJSON_AddNumberToObject(json, "line", place.line));
    return json;
}

/* The frames come last: writing the samples is what numbers them. */
static void write_file(struct writer *writer, const char *title)
{
    FILE *out = writer->out;
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\"", out);
    fputs(",\"exporter\":\"pyprof@" PYPROF_VERSION "\",\"name\":", out);
    write_json(out, cJSON_CreateString(title));
    fprintf(out, ",\"activeProfileIndex\":%zu,\"profiles\":[", busiest_track(writer));
    VEC_EACH (track, &writer->tracks) {
        if (track != writer->tracks.items) fputc(',', out);
        write_track(writer, track);
    }
    fputs("],\n\"shared\":{\"frames\":[", out);
    VEC_EACH (label, &writer->table.labels) {
        if (label != writer->table.labels.items) fputc(',', out);
        write_json(out, frame_json(label->frame, writer->table.style));
    }
    fputs("]}}\n", out);
}

static void writer_deinit(struct writer *writer)
{
    VEC_EACH (track, &writer->tracks) {
        free(track->name);
        VEC_FREE(&track->samples);
    }
    VEC_FREE(&writer->tracks);
    VEC_FREE(&writer->stack);
    label_table_deinit(&writer->table);
}

void speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit)
    struct writer writer = {
        .out = out,
        .profile = profile,
        .weight = options->weight_chosen ? options->weight : profile->cost,
        .table = {.profile = profile, .style = {.line = options->labels.line, .full_filenames = true}},
    };
    AUTO_FREE char *title = export_title(options);
    collect_tracks(&writer, options->processes);
    write_file(&writer, title);
}
