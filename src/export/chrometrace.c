/*
 * The Trace Event format as py-spy writes it: a JSON array of events that begin and end each frame.
 *
 * A sample has a moment and a weight, and with jitter the two do not tile the clock. Spans keep their weight as their
 * length and are butted together, for as long as that leaves them near their moments.
 */
#include <inttypes.h>
#include <string.h>

#include "export/formats.h"
#include "profile/amount.h"
#include "profile/place.h"
#include "profile/stack_walk.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    SPARE_IDS = 1 << 22, /* Linux gives out none from here on */
    SLACK_PERIODS = 2,   /* how far from its moment a span may be drawn */
};

/* An event is written in two parts, whose sizes are known: there are many events for each span. */
struct part {
    char *text;
    size_t size;
};

struct track {
    char *middle;        /* an event's text between its phase and its time */
    VEC(uint32_t) open;  /* labels, outermost first */
    uint64_t begin, end; /* of the latest span */
};

struct writer {
    FILE *out;
    const struct profile *profile;
    const char *separator;
    struct label_table labels;
    struct part *openings; /* by label: an event's text up to its phase */
    struct track *tracks;  /* by thread */
    VEC(uint32_t) stack;   /* labels, innermost first */
};

static char *render_opening(const struct frame *frame, struct label_style style)
{
    struct place place = place_of(frame, style);
    AUTO_FREE char *name = export_json(cJSON_CreateString(frame->name));
    AUTO_FREE char *file = export_json(cJSON_CreateString(place.path));
    AUTO_FREE char *line = place.line ? alloc_printf("%" PRId32, place.line) : alloc_string("null");
    return alloc_printf(",\n{\"args\":{\"filename\":%s,\"line\":%s},\"cat\":\"pyprof\",\"name\":%s,\"ph\":\"", file,
                        line, name);
}

static uint32_t label_of(struct writer *writer, uint32_t stack)
{
    uint32_t label = label_table_frame(&writer->labels, writer->profile->stacks.items[stack].frame);
    if (!writer->openings[label].text) {
        char *text = render_opening(writer->labels.labels.items[label].frame, writer->labels.style);
        writer->openings[label] = (struct part){text, strlen(text)};
    }
    return label;
}

/* `ending` is the event's text from its phase on. */
static void write_event(struct writer *writer, char phase, uint32_t label, struct part ending)
{
    *ending.text = phase;
    fwrite_unlocked(writer->openings[label].text, 1, writer->openings[label].size, writer->out);
    fwrite_unlocked(ending.text, 1, ending.size, writer->out);
}

static void write_name(struct writer *writer, const char *what, const char *ids, const char *name)
{
    AUTO_FREE char *text = export_json(cJSON_CreateString(name));
    fprintf(writer->out, "%s{\"args\":{\"name\":%s},\"cat\":\"__metadata\",\"name\":\"%s\",\"ph\":\"M\",%s,\"ts\":0}",
            EXCHANGE(writer->separator, ",\n"), text, what, ids);
}

/* Processes on two hosts can have one id, and viewers would lay their stacks over each other. */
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
        AUTO_FREE char *ids = alloc_printf("\"pid\":%" PRIu64 ",\"tid\":%" PRIu64, pids[thread->process],
                                           unique_id(&taken_tids, thread->tid));
        writer->tracks[id].middle = alloc_printf("\",%s,\"ts\":", ids);
        AUTO_FREE char *process_label = label_process(process);
        AUTO_FREE char *thread_label = label_thread(thread);
        AUTO_FREE char *name = alloc_printf("%s%s", caveat, thread_label);
        if (is_new) write_name(writer, "process_name", ids, process_label);
        write_name(writer, "thread_name", ids, name);
    }
    map_deinit(&taken_pids);
    map_deinit(&taken_tids);
}

static void change_stack(struct writer *writer, struct track *track, uint32_t stack, uint64_t time)
{
    for (; stack != STACK_EMPTY; stack = writer->profile->stacks.items[stack].parent)
        VEC_PUSH(&writer->stack, label_of(writer, stack));
    size_t kept = 0;
    for (; kept < track->open.count && writer->stack.count && track->open.items[kept] == VEC_LAST(&writer->stack);
         kept++)
        writer->stack.count--;
    AUTO_FREE char *text = alloc_printf("?%s%" PRIu64 "}", track->middle, time / 1000);
    struct part ending = {text, strlen(text)};
    while (track->open.count > kept) write_event(writer, 'E', track->open.items[--track->open.count], ending);
    while (writer->stack.count) {
        VEC_PUSH(&track->open, writer->stack.items[--writer->stack.count]);
        write_event(writer, 'B', VEC_LAST(&track->open), ending);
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

/* A flame graph on the time axis, where a unit that is no time takes a microsecond. */
static void write_totals(struct writer *writer, enum weight weight)
{
    AUTO_FREE char *caveat = alloc_printf("[no timeline: total %s] ", amount_subject(weight));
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
    for (size_t thread = 0; thread < writer->profile->threads.count; thread++) {
        free(writer->tracks[thread].middle);
        VEC_FREE(&writer->tracks[thread].open);
    }
    free(writer->tracks);
    for (size_t label = 0; label < writer->labels.labels.count; label++) free(writer->openings[label].text);
    free(writer->openings);
    VEC_FREE(&writer->stack);
    label_table_deinit(&writer->labels);
}

void chrometrace_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit)
    struct writer writer = {
        .out = out,
        .profile = profile,
        .separator = "",
        .labels = {.profile = profile, .style = {.line = options->labels.line, .full_filenames = true}},
        .openings = alloc_zeroed(profile->frames.count, sizeof *writer.openings),
        .tracks = alloc_zeroed(profile->threads.count, sizeof *writer.tracks),
    };
    enum weight clock = profile_has(profile, WEIGHT_WALL) ? WEIGHT_WALL : profile->cost;
    fputc('[', out);
    if (weight_unit(clock) == UNIT_NANOSECONDS && profile->timeline.count && export_has_timeline(profile, clock))
        write_timeline(&writer, clock);
    else
        write_totals(&writer, export_cost(profile, options));
    fputs("]\n", out);
}
