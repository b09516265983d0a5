/* Speedscope's own format: sampled and evented profiles, each of which becomes a thread. */
#include <cJSON.h>
#include <ctype.h>
#include <string.h>
#include <sys/param.h>

#include "import/importers.h"
#include "util/alloc.h"
#include "util/text.h"

struct reader {
    struct profile *profile;
    struct error *error;
    VEC(uint32_t) frames;
    struct map processes;
    uint64_t total;

    /* Of the track at hand: */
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

static bool take_frame(struct reader *reader, const cJSON *index, uint32_t *frame)
{
    double number = cJSON_GetNumberValue(index);
    if (!(number >= 0 && number < (double)reader->frames.count))
        return refuse(reader, "a frame's number is not in its list");
    *frame = reader->frames.items[(size_t)number];
    return true;
}

static bool add(struct reader *reader, uint32_t stack, double amount)
{
    struct profile *profile = reader->profile;
    struct profile_entry entry = {.thread = reader->thread, .stack = stack};
    uint64_t *weight = &entry.weights[profile->cost];
    if (!import_amount(amount, reader->scale, weight) || (reader->total += *weight) >= PROFILE_LARGEST_AMOUNT)
        return refuse(reader, "a weight is missing, negative or too large");
    if (*weight) profile_add_sample(profile, profile->keeps_timeline ? reader->time : TIME_NONE, &entry);
    if (profile->keeps_timeline) reader->time += *weight;
    return true;
}

static bool read_samples(struct reader *reader, const cJSON *track)
{
    const cJSON *weights = member(track, "weights"), *weight = weights ? weights->child : NULL, *sample, *index;
    cJSON_ArrayForEach(sample, member(track, "samples"))
    {
        uint32_t stack = STACK_EMPTY, frame = 0;
        cJSON_ArrayForEach(index, sample)
        {
            if (!take_frame(reader, index, &frame)) return false;
            stack = profile_stack(reader->profile, stack, frame);
        }
        if (!weight) return refuse(reader, "it has more samples than weights");
        if (!add(reader, stack, cJSON_GetNumberValue(weight))) return false;
        weight = weight->next;
    }
    return true;
}

static bool read_events(struct reader *reader, const cJSON *track)
{
    uint32_t stack = STACK_EMPTY, frame = 0;
    const cJSON *events = member(track, "events"), *event;
    double before = events ? cJSON_GetNumberValue(member(events->child, "at")) : 0;
    cJSON_ArrayForEach(event, events)
    {
        double now = cJSON_GetNumberValue(member(event, "at")), passed = now - EXCHANGE(before, now);
        uint64_t gap;
        if (!import_amount(passed, reader->scale, &gap)) return refuse(reader, "its events are not in order of time");
        if (!take_frame(reader, member(event, "frame"), &frame)) return false;
        if (stack != STACK_EMPTY && !add(reader, stack, passed)) return false;
        if (stack == STACK_EMPTY && reader->profile->keeps_timeline)
            reader->time = MIN(reader->time + gap, PROFILE_LARGEST_AMOUNT);
        const struct stack *top = &reader->profile->stacks.items[stack];
        bool opens = strcmp(text_of(event, "type"), "O") == 0;
        if (!opens && (stack == STACK_EMPTY || top->frame != frame))
            return refuse(reader, "a frame closes that is not the newest");
        stack = opens ? profile_stack(reader->profile, stack, frame) : top->parent;
    }
    return true;
}

static bool take_unit(struct reader *reader, const char *unit)
{
    static const struct {
        const char *name;
        enum weight weight;
        double scale;
    } units[] = {
        {"none", WEIGHT_SAMPLES, 1},        {"bytes", WEIGHT_ALLOCATED, 1},     {"nanoseconds", WEIGHT_WALL, 1},
        {"microseconds", WEIGHT_WALL, 1e3}, {"milliseconds", WEIGHT_WALL, 1e6}, {"seconds", WEIGHT_WALL, 1e9},
    };
    struct profile *profile = reader->profile;
    for (size_t i = 0; i < ARRAY_LENGTH(units); i++) {
        if (strcmp(unit, units[i].name) != 0) continue;
        if (profile->threads.count && profile->cost != units[i].weight)
            return error_set(reader->error, "holds profiles in units that do not add up; export one at a time");
        profile->cost = units[i].weight;
        profile->weights = WEIGHT_BIT(profile->cost);
        profile->keeps_timeline = profile->cost == WEIGHT_WALL;
        reader->scale = units[i].scale;
        return true;
    }
    return refuse(reader, "a profile has no known unit");
}

/* Takes `WORD NUMBER ` off the front, or returns 0. */
static int32_t take_id(const char **name, const char *word)
{
    if (!text_starts_with(*name, word) || !isdigit((unsigned char)(*name)[strlen(word)])) return 0;
    char *end;
    int32_t id = (int32_t)(strtoull(*name + strlen(word), &end, 0) & INT32_MAX);
    *name = end + (*end == ' ');
    return id;
}

/* py-spy and pyprof write `Process PID Thread TID "NAME"`. */
static uint32_t add_thread(struct reader *reader, const char *name)
{
    struct profile *profile = reader->profile;
    int32_t pid = take_id(&name, "Process "), tid = take_id(&name, "Thread ");
    bool quoted = tid && *name == '"' && text_ends_with(name + 1, "\"");
    AUTO_FREE char *plain = alloc_check(quoted ? strndup(name + 1, strlen(name) - 2) : strdup(name));
    if (!map_get(&reader->processes, (uint32_t)pid))
        map_put(&reader->processes, (uint32_t)pid, profile_add_process(profile, pid, PROCESS_NONE, "") + 1);
    uint32_t process = (uint32_t)map_get(&reader->processes, (uint32_t)pid) - 1;
    return profile_add_thread(profile, process, tid ? tid : (int32_t)profile->threads.count + 1, plain);
}

static bool read_track(struct reader *reader, const cJSON *track)
{
    if (!take_unit(reader, text_of(track, "unit"))) return false;
    reader->thread = add_thread(reader, text_of(track, "name"));
    reader->time = 0;
    bool read =
        strcmp(text_of(track, "type"), "evented") == 0 ? read_events(reader, track) : read_samples(reader, track);
    reader->profile->duration = MIN(MAX(reader->profile->duration, reader->time), PROFILE_LARGEST_AMOUNT - 1);
    return read;
}

static bool read_file(struct reader *reader, const cJSON *root)
{
    const cJSON *frames = member(member(root, "shared"), "frames"), *tracks = member(root, "profiles"), *item;
    if (!cJSON_IsArray(frames) || !cJSON_IsArray(tracks))
        return error_set(
            reader->error,
            "is JSON, but no speedscope file; pyprof reads that format, collapsed stacks and its own recordings");
    reader->profile->title = profile_string(reader->profile, text_of(root, "name"));
    cJSON_ArrayForEach(item, frames)
    {
        const cJSON *line = member(item, "line");
        VEC_PUSH(&reader->frames, import_frame(reader->profile, text_of(item, "name"), text_of(item, "file"),
                                               cJSON_IsNumber(line) ? MAX(line->valueint, 0) : 0));
    }
    cJSON_ArrayForEach(item, tracks) if (!read_track(reader, item)) return false;
    return true;
}

bool speedscope_read(struct profile *profile, const char *text, struct error *error)
{
    const char *end;
    cJSON *root = cJSON_ParseWithOpts(text, &end, true);
    if (!root)
        return error_set(error, "is JSON that is damaged, cut short or nested too deeply, at byte %td; export it again",
                         end - text);
    struct reader reader = {.profile = profile, .error = error};
    bool read = read_file(&reader, root);
    cJSON_Delete(root);
    VEC_FREE(&reader.frames);
    map_deinit(&reader.processes);
    return read;
}
