/* speedscope's file format: a `sampled` profile for each thread, over one shared list of frames. */
#include <inttypes.h>
#include <string.h>

#include "export/formats.h"
#include "util/alloc.h"
#include "util/json.h"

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
    struct json json, scratch;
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

/* Compares CPU time first, because in wall time a sleeping thread weighs as much as a busy one. */
static size_t busiest_track(const struct writer *writer)
{
    size_t busiest = 0;
    for (size_t index = 1; index < writer->tracks.count; index++) {
        const struct track *track = &writer->tracks.items[index], *best = &writer->tracks.items[busiest];
        if (track->cpu != best->cpu ? track->cpu > best->cpu : track->total > best->total) busiest = index;
    }
    return busiest;
}

static const char *render_stack(struct writer *writer, uint32_t stack)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (; stack != STACK_EMPTY; stack = stacks[stack].parent) VEC_PUSH(&writer->stack, stacks[stack].frame);
    json_open(&writer->scratch, NULL, '[');
    for (size_t index = 0, depth = EXCHANGE(writer->stack.count, 0); index < depth; index++) {
        uint32_t frame = writer->stack.items[writer->callers ? index : depth - 1 - index];
        json_unsigned(&writer->scratch, NULL, label_table_frame(&writer->table, frame));
    }
    json_close(&writer->scratch, ']');
    const char *text = json_take(&writer->scratch);
    return arena_copy(&writer->arena, text, strlen(text));
}

/* A long timeline reads a large table at random, so this prefetches a later sample's slot, and then its text. */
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
        json_paste(&writer->json, texts[sample->stack]);
    }
}

static void write_track(struct writer *writer, const struct track *track)
{
    static const char *const units[] = {[UNIT_COUNT] = "none", [UNIT_NANOSECONDS] = "seconds", [UNIT_BYTES] = "bytes"};
    int decimals = weight_unit(writer->weight) == UNIT_NANOSECONDS ? 9 : 0;
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_string(json, "type", "sampled");
    json_string(json, "name", track->name);
    json_string(json, "unit", units[weight_unit(writer->weight)]);
    json_unsigned(json, "startValue", 0);
    json_decimal(json, "endValue", track->total, decimals);
    json_open(json, "samples", '[');
    write_stacks(writer, track);
    json_close(json, ']');
    json_open(json, "weights", '[');
    VEC_EACH (sample, &track->samples) json_decimal(json, NULL, sample->weight, decimals);
    json_close(json, ']');
    json_close(json, '}');
}

static void write_frame(struct json *json, const struct frame *frame, struct label_style style)
{
    struct place place = place_of(frame, style);
    json_open(json, NULL, '{');
    json_string(json, "name", frame->name);
    if (*place.path) json_string(json, "file", place.path);
    if (place.line) json_integer(json, "line", place.line);
    json_close(json, '}');
}

/* The frames come last: writing the samples is what numbers them. */
static void write_file(struct writer *writer, const char *title)
{
    struct json *json = &writer->json;
    json_open(json, NULL, '{');
    json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    json_string(json, "exporter", "pyprof@" PYPROF_VERSION);
    json_string(json, "name", title);
    json_unsigned(json, "activeProfileIndex", busiest_track(writer));
    json_open(json, "profiles", '[');
    VEC_EACH (track, &writer->tracks) write_track(writer, track);
    json_close(json, ']');
    json_open(json, "shared", '{');
    json_open(json, "frames", '[');
    VEC_EACH (label, &writer->table.labels) write_frame(json, label->frame, writer->table.style);
    json_close(json, ']');
    json_close(json, '}');
    json_close(json, '}');
}

static void writer_deinit(struct writer *writer)
{
    VEC_EACH (track, &writer->tracks) {
        free(track->name);
        VEC_FREE(&track->samples);
    }
    VEC_FREE(&writer->tracks);
    VEC_FREE(&writer->stack);
    json_deinit(&writer->scratch);
    free(writer->stack_texts);
    arena_deinit(&writer->arena);
    label_table_deinit(&writer->table);
}

void speedscope_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit)
    struct writer writer = {
        .json = {out, .layout = JSON_LINES},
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
