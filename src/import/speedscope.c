/* Speedscope's own format: sampled and evented profiles, each of which becomes a thread. */
#include <cJSON.h>
#include <string.h>

#include "import/importers.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

enum {
    NO_FRAME = UINT32_MAX
};

struct listed_frame {
    uint32_t id; /* NO_FRAME for an item that is not really a frame, such as a thread's label */
    const char *name;
};

/* A frame that an event has opened. */
struct open_frame {
    uint32_t frame, stack;
};

struct reader {
    struct import *import;
    struct profile *profile;
    struct error *error;
    VEC(struct listed_frame) frames;
    VEC(struct open_frame) open;
    double count_scale;

    /* Of the current track: */
    double scale;
    uint32_t thread;
    uint64_t time;
};

static const cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

static const char *text_of(const cJSON *object, const char *name)
{
    const char *text = cJSON_GetStringValue(member(object, name));
    return text ? text : "";
}

static bool refuse(struct reader *reader, const char *fault)
{
    return error_set(reader->error, "is a damaged speedscope file: %s; export it again", fault);
}

static bool take_frame(struct reader *reader, const cJSON *index, struct listed_frame *frame)
{
    double number = cJSON_GetNumberValue(index);
    if (!(number >= 0 && number < (double)reader->frames.count))
        return refuse(reader, "a frame's number is not in its list");
    *frame = reader->frames.items[(size_t)number];
    return true;
}

static uint32_t call(struct reader *reader, uint32_t stack, struct listed_frame frame)
{
    return frame.id == NO_FRAME ? stack : import_stack(reader->import, stack, frame.id);
}

static bool add(struct reader *reader, uint32_t stack, double amount)
{
    struct profile *profile = reader->profile;
    struct profile_entry entry = {.thread = reader->thread, .stack = stack};
    uint64_t *weight = &entry.weights[profile->cost];
    if (!import_amount(amount, reader->scale, weight) ||
        (*weight && !import_sample(reader->import, profile->keeps_timeline ? reader->time : TIME_NONE, &entry)))
        return refuse(reader, "a weight is missing, negative or too large");
    if (profile->keeps_timeline) reader->time += *weight;
    return true;
}

static bool read_samples(struct reader *reader, const cJSON *track)
{
    const cJSON *weights = member(track, "weights"), *weight = weights ? weights->child : NULL, *sample, *index;
    cJSON_ArrayForEach(sample, member(track, "samples"))
    {
        uint32_t stack = STACK_EMPTY;
        struct listed_frame frame = {0};
        cJSON_ArrayForEach(index, sample)
        {
            if (!take_frame(reader, index, &frame)) return false;
            stack = call(reader, stack, frame);
        }
        if (!weight) return refuse(reader, "it has more samples than weights");
        if (!add(reader, stack, cJSON_GetNumberValue(weight))) return false;
        weight = weight->next;
    }
    return !weight || refuse(reader, "it has more weights than samples");
}

static bool read_events(struct reader *reader, const cJSON *track)
{
    struct listed_frame frame = {0};
    reader->open.count = 0;
    const cJSON *events = member(track, "events"), *event;
    double before = events ? cJSON_GetNumberValue(member(events->child, "at")) : 0;
    cJSON_ArrayForEach(event, events)
    {
        double now = cJSON_GetNumberValue(member(event, "at")), passed = now - EXCHANGE(before, now);
        uint64_t gap;
        if (!import_amount(passed, reader->scale, &gap)) return refuse(reader, "its events are not in order of time");
        if (!take_frame(reader, member(event, "frame"), &frame)) return false;
        uint32_t stack = reader->open.count ? VEC_LAST(&reader->open).stack : STACK_EMPTY;
        if (reader->open.count && !add(reader, stack, passed)) return false;
        if (!reader->open.count && reader->profile->keeps_timeline)
            reader->time = MIN(reader->time + gap, PROFILE_LARGEST_AMOUNT);
        if (strcmp(text_of(event, "type"), "O") == 0)
            VEC_PUSH(&reader->open, (struct open_frame){frame.id, call(reader, stack, frame)});
        else if (reader->open.count && VEC_LAST(&reader->open).frame == frame.id)
            reader->open.count--;
        else
            return refuse(reader, "an event closes a frame that is not the innermost");
    }
    return true;
}

static bool take_unit(struct reader *reader, const char *unit)
{
    enum weight weight = WEIGHT_WALL;
    reader->scale = import_time_unit(unit);
    if (strcmp(unit, "none") == 0) {
        weight = WEIGHT_SAMPLES;
        reader->scale = reader->count_scale;
    } else if (strcmp(unit, "bytes") == 0) {
        weight = WEIGHT_ALLOCATED;
        reader->scale = 1;
    }
    if (!reader->scale) return refuse(reader, "a profile has no known unit");
    struct profile *profile = reader->profile;
    if (profile->threads.count && profile->cost != weight)
        return error_set(reader->error, "holds profiles in units that do not add up; export one at a time");
    profile->cost = weight;
    profile->weights = WEIGHT_BIT(weight);
    profile->keeps_timeline = weight == WEIGHT_WALL;
    return true;
}

/* Takes `WORD NUMBER ` off the front, or returns 0. */
static int32_t take_id(const char **name, const char *word)
{
    uint64_t id = 0;
    const char *end = import_id(*name, word, &id);
    if (end) *name = end + (*end == ' ');
    return (int32_t)(id & INT32_MAX);
}

/* With --subprocesses, py-spy begins each sample with a frame for the process and for each of its ancestors. */
static uint32_t add_processes(struct reader *reader, const cJSON *track, int32_t pid)
{
    struct profile_process process = {pid, PROCESS_NONE, "", "", RANK_NONE};
    struct listed_frame frame = {0};
    const cJSON *index;
    cJSON_ArrayForEach(index, cJSON_GetArrayItem(member(track, "samples"), 0))
    {
        uint64_t id = 0;
        const char *quoted = take_frame(reader, index, &frame) ? import_process_label(frame.name, &id) : NULL;
        if (!quoted || frame.id != NO_FRAME || !reader->import->room) break;
        import_use_room(reader->import, strlen(quoted));
        AUTO_FREE char *command = alloc_check(strndup(quoted, strlen(quoted) - text_ends_with(quoted, "\"")));
        process.parent =
            import_process(reader->import,
                           (struct profile_process){(int32_t)(id & INT32_MAX), process.parent, command, "", RANK_NONE});
    }
    return process.parent != PROCESS_NONE ? process.parent : import_process(reader->import, process);
}

/* py-spy and pyprof write `Process PID Thread TID "NAME"`. */
static uint32_t add_thread(struct reader *reader, const cJSON *track)
{
    struct profile *profile = reader->profile;
    const char *name = text_of(track, "name");
    int32_t pid = take_id(&name, "Process "), tid = take_id(&name, "Thread ");
    bool quoted = tid && *name == '"' && text_ends_with(name + 1, "\"");
    AUTO_FREE char *plain = alloc_check(quoted ? strndup(name + 1, strlen(name) - 2) : strdup(name));
    uint32_t process = add_processes(reader, track, pid);
    return profile_add_thread(profile, process, tid ? tid : (int32_t)profile->threads.count + 1, plain);
}

static bool read_track(struct reader *reader, const cJSON *track)
{
    if (!take_unit(reader, text_of(track, "unit"))) return false;
    reader->thread = add_thread(reader, track);
    reader->time = 0;
    bool read =
        strcmp(text_of(track, "type"), "evented") == 0 ? read_events(reader, track) : read_samples(reader, track);
    reader->profile->duration = MIN(MAX(reader->profile->duration, reader->time), PROFILE_LARGEST_AMOUNT - 1);
    return read;
}

static void scan_counts(struct fractions *fractions, const cJSON *track)
{
    const cJSON *item;
    if (strcmp(text_of(track, "unit"), "none") != 0) return;
    cJSON_ArrayForEach(item, member(track, "weights")) fractions_add(fractions, cJSON_GetNumberValue(item));
    cJSON_ArrayForEach(item, member(track, "events")) fractions_add(
        fractions, cJSON_GetNumberValue(member(item->next, "at")) - cJSON_GetNumberValue(member(item, "at")));
}

/* pyinstrument gives a function's own time to a callee named `[self]`, and its line is the function's first. */
static void list_frame(struct reader *reader, const cJSON *item, bool is_pyinstruments)
{
    struct import *import = reader->import;
    const char *name = text_of(item, "name"), *file = text_of(item, "file");
    const cJSON *number = member(item, "line");
    int32_t line = cJSON_IsNumber(number) ? MAX(number->valueint, 0) : 0;
    uint64_t id;
    bool is_process = !*file && import_process_label(name, &id), is_thread = !*file && import_thread_label(name, &id);
    import->shows_processes |= is_process;
    import->shows_threads |= is_thread;
    struct listed_frame frame = {NO_FRAME, name};
    if (!is_process && !is_thread && strcmp(name, "[self]") != 0)
        frame.id = import_frame(import, name, file, line, is_pyinstruments ? line : 0);
    VEC_PUSH(&reader->frames, frame);
}

static bool read_file(struct reader *reader, const cJSON *root)
{
    const cJSON *frames = member(member(root, "shared"), "frames"), *tracks = member(root, "profiles"), *item;
    if (member(root, "root_frame") || member(root, "frame_records"))
        return error_set(reader->error, "is in a format of pyinstrument's own; write it with `-r speedscope`");
    if (!cJSON_IsArray(frames) || !cJSON_IsArray(tracks))
        return error_set(reader->error, "is JSON, but not a speedscope file; " IMPORT_READABLE);
    if (*text_of(root, "name")) reader->profile->title = profile_string(reader->profile, text_of(root, "name"));
    bool is_pyinstruments = text_starts_with(text_of(root, "exporter"), "pyinstrument");
    cJSON_ArrayForEach(item, frames) list_frame(reader, item, is_pyinstruments);
    struct fractions fractions = {0};
    cJSON_ArrayForEach(item, tracks) scan_counts(&fractions, item);
    reader->count_scale = fractions_choose_factor(&fractions, reader->import);
    cJSON_ArrayForEach(item, tracks) if (!read_track(reader, item)) return false;
    return true;
}

bool speedscope_read(struct import *import, const char *text, const char *json, struct error *error)
{
    const char *end;
    cJSON *root = cJSON_ParseWithOpts(json, &end, false);
    if (!root)
        return error_set(error, "is JSON that is damaged, cut short or nested too deeply, at byte %td; export it again",
                         end - text);
    if (json != text) import_warn(import, "has other text before its JSON, which is left out");
    if (end[strspn(end, " \t\r\n")]) import_warn(import, "has more text after its JSON, which is left out");
    struct reader reader = {.import = import, .profile = &import->profile, .error = error};
    bool read = read_file(&reader, root);
    cJSON_Delete(root);
    VEC_FREE(&reader.frames);
    VEC_FREE(&reader.open);
    return read;
}
