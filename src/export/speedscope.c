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

struct sample {
    uint32_t stack;
    uint64_t weight;
};

/* One thread, which speedscope calls a profile. */
struct track {
    char *name;
    uint32_t thread;
    uint64_t total, cpu;
    VEC(struct sample) samples;
};

struct writer {
    FILE *out;
    const struct profile *profile;
    enum weight weight;
    bool callers;
    struct label_table table;
    VEC(struct track) tracks;
    VEC(uint32_t) stack;
    const char **stack_texts; /* by stack: a long timeline repeats each many times */
    struct arena arena;
};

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
    return COMPARE(a->thread, b->thread);
}

static void add_sample(struct track *track, uint32_t stack, const uint64_t *weights, enum weight weight)
{
    if (!weights[weight]) return;
    track->total += weights[weight];
    track->cpu += weights[WEIGHT_CPU];
    VEC_PUSH(&track->samples, (struct sample){stack, weights[weight]});
}

/* A track for each thread, by its id. Those without weight stay empty. */
static struct track *split_by_thread(const struct profile *profile, enum weight weight)
{
    struct track *tracks = alloc_zeroed(profile->threads.count, sizeof *tracks);
    if (export_has_timeline(profile, weight)) {
        VEC_EACH (span, &profile->timeline) add_sample(&tracks[span->thread], span->stack, span->weights, weight);
    } else {
        VEC_EACH (entry, &profile->entries) add_sample(&tracks[entry->thread], entry->stack, entry->weights, weight);
    }
    return tracks;
}

static void collect_tracks(struct writer *writer, bool with_process)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE struct track *tracks = split_by_thread(profile, writer->weight);
    for (uint32_t thread = 0; thread < profile->threads.count; thread++) {
        if (!tracks[thread].total) continue;
        tracks[thread].thread = thread;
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

/* This is several times as fast as printf. */
static void write_weight(const struct writer *writer, uint64_t weight)
{
    int decimals = weight_unit(writer->weight) == UNIT_NANOSECONDS ? 9 : 0;
    char text[sizeof "18446744073709551615."], *end = text + sizeof text, *start = end;
    for (int digits = 0; weight || digits <= decimals; digits++, weight /= 10) {
        if (digits && digits == decimals) *--start = '.';
        *--start = (char)('0' + weight % 10);
    }
    fwrite_unlocked(start, 1, (size_t)(end - start), writer->out);
}

static const char *render_stack(struct writer *writer, uint32_t stack)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (; stack != STACK_EMPTY; stack = stacks[stack].parent) VEC_PUSH(&writer->stack, stacks[stack].frame);
    size_t depth = EXCHANGE(writer->stack.count, 0);
    AUTO_FREE char *text = alloc_zeroed(depth + 1, sizeof ",4294967295");
    char *end = stpcpy(text, "[");
    for (size_t index = 0; index < depth; index++) {
        uint32_t frame = writer->stack.items[writer->callers ? index : depth - 1 - index];
        end += sprintf(end, "%s%" PRIu32, index ? "," : "", label_table_frame(&writer->table, frame));
    }
    return arena_copy(&writer->arena, text, (size_t)(stpcpy(end, "]") - text));
}

/* A long timeline jumps about in a large table, so a later sample's slot, and then its text, are fetched early. */
static void write_stacks(struct writer *writer, const struct track *track)
{
    const size_t ahead = 8;
    const char **texts = writer->stack_texts;
    for (size_t index = 0; index < track->samples.count; index++) {
        const struct sample *sample = &track->samples.items[index];
        if (index + 2 * ahead < track->samples.count) {
            __builtin_prefetch(&texts[sample[2 * ahead].stack]);
            __builtin_prefetch(texts[sample[ahead].stack]);
        }
        if (!texts[sample->stack]) texts[sample->stack] = render_stack(writer, sample->stack);
        if (index) fputc_unlocked(',', writer->out);
        fputs_unlocked(texts[sample->stack], writer->out);
    }
}

static void write_track(struct writer *writer, const struct track *track)
{
    static const char *const units[] = {[UNIT_COUNT] = "none", [UNIT_NANOSECONDS] = "seconds", [UNIT_BYTES] = "bytes"};
    FILE *out = writer->out;
    fputs("\n{\"type\":\"sampled\",\"name\":", out);
    export_json_string(out, track->name);
    fprintf(out, ",\"unit\":\"%s\"", units[weight_unit(writer->weight)]);
    fputs(",\"startValue\":0,\"endValue\":", out);
    write_weight(writer, track->total);
    fputs(",\"samples\":[", out);
    write_stacks(writer, track);
    fputs("],\"weights\":[", out);
    for (size_t index = 0; index < track->samples.count; index++) {
        if (index) fputc(',', out);
        write_weight(writer, track->samples.items[index].weight);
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
    export_json_string(out, title);
    fprintf(out, ",\"activeProfileIndex\":%zu,\"profiles\":[", busiest_track(writer));
    VEC_EACH (track, &writer->tracks) {
        if (track != writer->tracks.items) fputc(',', out);
        write_track(writer, track);
    }
    fputs("],\n\"shared\":{\"frames\":[", out);
    VEC_EACH (label, &writer->table.labels) {
        if (label != writer->table.labels.items) fputc(',', out);
        AUTO_FREE char *frame = export_json(frame_json(label->frame, writer->table.style));
        fputs(frame, out);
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
    free(writer->stack_texts);
    arena_deinit(&writer->arena);
    label_table_deinit(&writer->table);
}

void speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit)
    struct writer writer = {
        .out = out,
        .profile = profile,
        .weight = export_cost(profile, options),
        .callers = options->callers,
        .stack_texts = alloc_zeroed(profile->stacks.count, sizeof *writer.stack_texts),
        .table = {.profile = profile, .style = {.line = options->labels.line, .full_filenames = true}},
    };
    AUTO_FREE char *title = export_title(options);
    collect_tracks(&writer, options->processes);
    write_file(&writer, title);
}
