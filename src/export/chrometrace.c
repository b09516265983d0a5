/*
 * The Trace Event format as py-spy writes it: a JSON array of events that begin and end each frame.
 *
 * Samples are jittered, so spans drawn at their exact times would overlap or leave gaps. Each span is as long as its
 * weight, and starts where the previous one ended, as long as that is near its real time.
 */
#include "export/formats.h"
#include "profile/stack_walk.h"
#include "util/alloc.h"
#include "util/json.h"
#include "util/macros.h"

enum {
    SPARE_IDS = 1 << 22, /* above every real process or thread id on Linux */
    SLACK_PERIODS = 2,   /* how far from its real time a span may be drawn */
};

struct track {
    uint64_t pid, tid;
    VEC(uint32_t) open;  /* labels, outermost first */
    uint64_t begin, end; /* of the latest span */
};

/* A span takes many events. So each event is pasted from two parts: one for its frame, and one for its moment. */
struct writer {
    struct json json, frame_part, moment_part;
    const struct profile *profile;
    struct label_table labels;
    char **frame_parts;   /* by label */
    struct track *tracks; /* by thread */
    VEC(uint32_t) stack;  /* labels, innermost first */
};

static char *render_frame(struct json *json, const struct frame *frame, struct label_style style)
{
    struct place place = place_of(frame, style);
    json_open(json, "args", '{');
    json_string(json, "filename", place.path);
    if (place.line)
        json_integer(json, "line", place.line);
    else
        json_null(json, "line");
    json_close(json, '}');
    json_string(json, "cat", "pyprof");
    json_string(json, "name", frame->name);
    return alloc_string(json_take(json));
}

static void write_moment(struct json *json, const char *phase, const struct track *track, uint64_t time)
{
    json_string(json, "ph", phase);
    json_unsigned(json, "pid", track->pid);
    json_unsigned(json, "tid", track->tid);
    json_unsigned(json, "ts", time / 1000);
}

static const char *render_moment(struct writer *writer, const char *phase, const struct track *track, uint64_t time)
{
    write_moment(&writer->moment_part, phase, track, time);
    return json_take(&writer->moment_part);
}

static void write_event(struct writer *writer, uint32_t label, const char *moment)
{
    char **frame = &writer->frame_parts[label];
    if (!*frame)
        *frame = render_frame(&writer->frame_part, writer->labels.labels.items[label].frame, writer->labels.style);
    json_open(&writer->json, NULL, '{');
    json_paste(&writer->json, *frame);
    json_paste(&writer->json, moment);
    json_close(&writer->json, '}');
}

static void write_name(struct json *json, const char *what, const struct track *track, const char *name)
{
    json_open(json, NULL, '{');
    json_open(json, "args", '{');
    json_string(json, "name", name);
    json_close(json, '}');
    json_string(json, "cat", "__metadata");
    json_string(json, "name", what);
    write_moment(json, "M", track, 0);
    json_close(json, '}');
}

/* Processes on two hosts can have the same id, and viewers would draw their stacks on top of each other. */
static uint64_t unique_id(struct map *taken, int32_t wanted)
{
    uint64_t id = wanted > 0 && !map_get(taken, (uint64_t)wanted) ? (uint64_t)wanted : SPARE_IDS + taken->count;
    map_put(taken, id, true);
    return id;
}

static void name_tracks(struct writer *writer, const char *caveat)
{
    const struct profile *profile = writer->profile;
    struct map taken_pids = {0}, taken_tids = {0};
    AUTO_FREE uint64_t *pids = alloc_zeroed(profile->processes.count, sizeof *pids);
    for (size_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        const struct profile_process *process = &profile->processes.items[thread->process];
        bool is_new = !pids[thread->process];
        if (is_new) pids[thread->process] = unique_id(&taken_pids, process->pid);
        writer->tracks[id] = (struct track){pids[thread->process], .tid = unique_id(&taken_tids, thread->tid)};
        AUTO_FREE char *process_label = label_process(process);
        AUTO_FREE char *thread_label = label_thread(thread);
        AUTO_FREE char *name = alloc_printf("%s%s", caveat, thread_label);
        if (is_new) write_name(&writer->json, "process_name", &writer->tracks[id], process_label);
        write_name(&writer->json, "thread_name", &writer->tracks[id], name);
    }
    map_deinit(&taken_pids);
    map_deinit(&taken_tids);
}

static void change_stack(struct writer *writer, struct track *track, uint32_t stack, uint64_t time)
{
    for (; stack != STACK_EMPTY; stack = writer->profile->stacks.items[stack].parent)
        VEC_PUSH(&writer->stack, label_table_frame(&writer->labels, writer->profile->stacks.items[stack].frame));
    size_t kept = 0;
    for (; kept < track->open.count && writer->stack.count && track->open.items[kept] == VEC_LAST(&writer->stack);
         kept++)
        writer->stack.count--;
    const char *moment = track->open.count > kept ? render_moment(writer, "E", track, time) : NULL;
    while (track->open.count > kept) write_event(writer, track->open.items[--track->open.count], moment);
    if (writer->stack.count) moment = render_moment(writer, "B", track, time);
    while (writer->stack.count) {
        VEC_PUSH(&track->open, writer->stack.items[--writer->stack.count]);
        write_event(writer, VEC_LAST(&track->open), moment);
    }
}

/* A sample stands for the time that led up to it. */
static void write_span(struct writer *writer, const struct profile_span *span, uint64_t length)
{
    struct track *track = &writer->tracks[span->thread];
    uint64_t slack = writer->profile->rate ? SLACK_PERIODS * UINT64_C(1000000000) / writer->profile->rate : 0;
    uint64_t lead = span->weights[WEIGHT_SAMPLES] && slack ? length / span->weights[WEIGHT_SAMPLES] : 0;
    uint64_t moment = span->start - MIN(span->start, lead);
    bool follows_gap = moment > track->end + slack;
    if (follows_gap) change_stack(writer, track, STACK_EMPTY, track->end);
    track->begin = follows_gap ? moment : MAX(track->begin, MIN(track->end, moment + slack));
    track->end = track->begin + length;
    change_stack(writer, track, span->stack, track->begin);
}

/* One thread after another: DevTools pairs each end with the latest beginning, whatever its thread. */
static void write_timeline(struct writer *writer, enum weight clock)
{
    const struct profile *profile = writer->profile;
    name_tracks(writer, "");
    AUTO_FREE size_t *first = alloc_zeroed(profile->threads.count, sizeof *first); /* spans are numbered from 1 */
    AUTO_FREE size_t *next = alloc_zeroed(profile->timeline.count + 1, sizeof *next);
    for (size_t number = profile->timeline.count; number; number--)
        next[number] = EXCHANGE(first[profile->timeline.items[number - 1].thread], number);
    for (size_t thread = 0; thread < profile->threads.count; thread++) {
        for (size_t number = first[thread]; number; number = next[number]) {
            const struct profile_span *span = &profile->timeline.items[number - 1];
            if (span->weights[clock]) write_span(writer, span, span->weights[clock]);
        }
        change_stack(writer, &writer->tracks[thread], STACK_EMPTY, writer->tracks[thread].end);
    }
}

/* Draws a flame graph along the time axis. If the weight is not a time, each unit of it takes a microsecond. */
static void write_totals(struct writer *writer, enum weight weight)
{
    AUTO_FREE char *caveat = alloc_printf("[no timeline: total %s] ", weight_subject(weight));
    name_tracks(writer, caveat);
    uint64_t scale = weight_unit(weight) == UNIT_NANOSECONDS ? 1 : 1000;
    CLEANUP(stack_walk_deinit) struct stack_walk walk;
    stack_walk_init(&walk, writer->profile);
    for (uint32_t thread = 0; thread < writer->profile->threads.count; thread++) {
        uint64_t origin = walk.sums[weight];
        stack_walk_add_thread(&walk, thread);
        while (stack_walk_next(&walk)) {
            uint64_t time = (walk.sums[weight] - origin) * scale;
            if (walk.entering && walk.self[weight]) change_stack(writer, &writer->tracks[thread], walk.stack, time);
        }
        change_stack(writer, &writer->tracks[thread], STACK_EMPTY, (walk.sums[weight] - origin) * scale);
    }
}

static void writer_deinit(struct writer *writer)
{
    for (size_t thread = 0; thread < writer->profile->threads.count; thread++) VEC_FREE(&writer->tracks[thread].open);
    free(writer->tracks);
    for (size_t label = 0; label < writer->labels.labels.count; label++) free(writer->frame_parts[label]);
    free(writer->frame_parts);
    json_deinit(&writer->frame_part);
    json_deinit(&writer->moment_part);
    VEC_FREE(&writer->stack);
    label_table_deinit(&writer->labels);
}

void chrometrace_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit)
    struct writer writer = {
        .json = {out, .layout = JSON_LINES},
        .profile = profile,
        .labels = {.profile = profile, .style = {.line = options->labels.line, .full_filenames = true}},
        .frame_parts = alloc_zeroed(profile->frames.count, sizeof *writer.frame_parts),
        .tracks = alloc_zeroed(profile->threads.count, sizeof *writer.tracks),
    };
    enum weight clock = profile_has(profile, WEIGHT_WALL) ? WEIGHT_WALL : profile->cost;
    json_open(&writer.json, NULL, '[');
    if (weight_unit(clock) == UNIT_NANOSECONDS && profile->timeline.count && export_has_timeline(profile, clock))
        write_timeline(&writer, clock);
    else
        write_totals(&writer, export_cost(profile, options));
    json_close(&writer.json, ']');
}
