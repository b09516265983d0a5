/* Google's pprof, once gzip is undone: one protocol buffer. */
#include <inttypes.h>
#include <string.h>

#include "import/importers.h"
#include "pprof.pb-c.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    LARGEST_MESSAGE = 512 << 20, /* in memory, where it can take fifty times its size */
    MOST_MEASURES = 64,
    MOST_FRAMES = 1 << 28, /* in all samples together */
};

/* What becomes of one of a sample's values. */
struct column {
    enum weight weight;
    double scale; /* 0 if it is left out */
};

struct reader {
    struct import *import;
    struct error *error;
    struct arena arena;
    size_t allocated;
    const Pprof__Profile *file;
    bool is_damaged;

    struct column columns[MOST_MEASURES];
    struct map mappings, functions; /* to their messages, by id */
    struct map locations;           /* to where their frames start, plus one */
    VEC(uint32_t) frames;           /* for each location: how many it has, and these, the outermost first */
    struct map threads;             /* by the hash of a sample's labels */
};

bool pprof_recognise(struct cursor file)
{
    enum {
        VARINT = 0,
        BYTES = 2,
        LAST_FIELD = 16,
        BYTES_FIELDS = 0x7e | 1 << 11 | 1 << 16,
        PACKED_FIELD = 13,
    };
    while (cursor_left(&file)) {
        uint64_t tag = cursor_varint(&file), field = tag >> 3, type = tag & 7, size = cursor_varint(&file);
        if (file.failed) break;
        if (!field || field > LAST_FIELD) return false;
        if (type != (BYTES_FIELDS >> field & 1 ? BYTES : VARINT) && (field != PACKED_FIELD || type != BYTES))
            return false;
        if (type == BYTES) cursor_take(&file, size);
    }
    return true;
}

static void *allocate(void *context, size_t size)
{
    struct reader *reader = context;
    reader->allocated += MIN(size, LARGEST_MESSAGE + 1);
    return reader->allocated <= LARGEST_MESSAGE ? arena_alloc(&reader->arena, size) : NULL;
}

static void leave_to_arena(void *context, void *pointer)
{
    (void)context;
    (void)pointer;
}

static const char *text_at(struct reader *reader, int64_t index)
{
    if (index >= 0 && (size_t)index < reader->file->n_strings) return reader->file->strings[index];
    reader->is_damaged = true;
    return "";
}

static int32_t line_number(int64_t number)
{
    return (int32_t)MIN(MAX(number, 0), INT32_MAX);
}

static uint64_t amount_or_zero(int64_t amount)
{
    return amount > 0 && (uint64_t)amount < PROFILE_LARGEST_AMOUNT ? (uint64_t)amount : 0;
}

/* The factor from a unit to the weight's, or 0 if they do not measure the same thing. */
static double scale_to(enum weight weight, const char *unit)
{
    if (weight_unit(weight) == UNIT_NANOSECONDS) return import_time_unit(unit);
    return strcmp(unit, unit_name(weight_unit(weight))) == 0;
}

static struct column column_named(const char *name, const char *unit)
{
    /* Go's names, and those of Datadog's profiler. */
    static const struct {
        const char *name;
        enum weight weight;
    } aliases[] = {
        {"alloc_space", WEIGHT_ALLOCATED}, {"alloc_objects", WEIGHT_ALLOCATIONS},
        {"inuse_space", WEIGHT_LEAKED},    {"inuse_objects", WEIGHT_LEAKED_BLOCKS},
        {"cpu-time", WEIGHT_CPU},          {"wall-time", WEIGHT_WALL},
        {"cpu-samples", WEIGHT_SAMPLES},   {"alloc-space", WEIGHT_ALLOCATED},
    };
    enum weight weight;
    weight_named(name, &weight);
    for (size_t i = 0; i < ARRAY_LENGTH(aliases); i++)
        if (strcmp(name, aliases[i].name) == 0) weight = aliases[i].weight;
    return (struct column){weight, weight == WEIGHT_COUNT ? 0 : scale_to(weight, unit)};
}

static struct column column_by_unit(const char *unit)
{
    if (import_time_unit(unit)) return (struct column){WEIGHT_WALL, import_time_unit(unit)};
    return (struct column){strcmp(unit, "bytes") == 0 ? WEIGHT_ALLOCATED : WEIGHT_SAMPLES, 1};
}

static void read_measure(struct reader *reader, size_t index, bool by_unit)
{
    struct profile *profile = &reader->import->profile;
    const Pprof__Measure *measure = reader->file->measures[index];
    const char *name = text_at(reader, measure->name_text), *unit = text_at(reader, measure->unit_text);
    struct column column = by_unit ? column_by_unit(unit) : column_named(name, unit);
    bool is_taken = column.scale && !profile_has(profile, column.weight);
    AUTO_FREE char *note = NULL;
    if (is_taken) {
        reader->columns[index] = column;
        profile->weights |= WEIGHT_BIT(column.weight);
        if (by_unit) note = alloc_printf("The weight '%s' is the file's '%.80s'.", weight_name(column.weight), name);
        if (!by_unit && strcmp(name, "inuse_space") == 0)
            note =
                alloc_string("What shows as leaked is the file's 'inuse_space': in use, and not known to be a leak.");
    } else if (by_unit) {
        note = alloc_printf("The file's '%.80s' is left out: pyprof has no such weight.", name);
    }
    if (note) profile_add_note(profile, note);
}

/* Measures with known names get their weights first. Tables rank by the file's default, or else its last. */
static void read_measures(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    struct profile *profile = &reader->import->profile;
    profile->weights = 0;
    for (size_t i = 0; i < file->n_measures; i++) read_measure(reader, i, false);
    for (size_t i = 0; i < file->n_measures; i++)
        if (!reader->columns[i].scale) read_measure(reader, i, true);
    const char *preferred = text_at(reader, file->default_measure_text);
    for (size_t i = 0; i < file->n_measures; i++) {
        if (!reader->columns[i].scale) continue;
        profile->cost = reader->columns[i].weight;
        if (strcmp(text_at(reader, file->measures[i]->name_text), preferred) == 0) break;
    }
}

static void read_facts(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    struct profile *profile = &reader->import->profile;
    profile->start = (int64_t)amount_or_zero(file->start);
    profile->duration = amount_or_zero(file->duration);
    const char *unit = file->period_measure ? text_at(reader, file->period_measure->unit_text) : "";
    double period = (double)file->period * import_time_unit(unit);
    if (period > 1 && profile_has(profile, WEIGHT_SAMPLES)) profile->rate = (uint32_t)(1e9 / period);

    /* pyprof writes one mapping, and its title as the first comment. */
    bool is_ours = file->n_mappings == 1 && strcmp(text_at(reader, file->mappings[0]->file_text), "python") == 0;
    for (size_t i = 0; i < file->n_comment_text && reader->import->room; i++) {
        const char *comment = text_at(reader, file->comment_text[i]);
        import_use_room(reader->import, strlen(comment) + profile->notes.count);
        if (is_ours && !i)
            profile->title = profile_string(profile, comment);
        else if (*comment)
            profile_add_note(profile, comment);
    }
}

static uint32_t frame_of_line(struct reader *reader, const Pprof__Line *line, const char *library)
{
    const Pprof__Function *function = map_get_pointer(&reader->functions, line->function);
    reader->is_damaged |= !function;
    if (!function) return 0;
    const char *name = text_at(reader, function->name_text), *file = text_at(reader, function->file_text);
    if (!*name) name = text_at(reader, function->system_name_text);
    if (!*file && *library == '/' && !line->number) file = library;
    return import_frame(reader->import, name, file, line_number(line->number), line_number(function->first_line));
}

static void read_location(struct reader *reader, const Pprof__Location *location)
{
    const Pprof__Mapping *mapping = map_get_pointer(&reader->mappings, location->mapping);
    const char *library = mapping ? text_at(reader, mapping->file_text) : "";
    map_put(&reader->locations, location->id, reader->frames.count + 1);
    VEC_PUSH(&reader->frames, (uint32_t)MAX(location->n_lines, 1));
    for (size_t i = location->n_lines; i--;)
        VEC_PUSH(&reader->frames, frame_of_line(reader, location->lines[i], library));
    if (location->n_lines) return;
    AUTO_FREE char *address = alloc_printf("0x%" PRIx64, location->address);
    VEC_PUSH(&reader->frames, import_frame(reader->import, address, library, 0, 0));
}

/* The sample's label with one of these keys, which end with NULL. */
static const Pprof__Label *find_label(struct reader *reader, const Pprof__Sample *sample, const char *const *keys)
{
    for (; *keys; keys++)
        for (size_t i = 0; i < sample->n_labels; i++)
            if (strcmp(text_at(reader, sample->labels[i]->key_text), *keys) == 0) return sample->labels[i];
    return NULL;
}

#define FIND_LABEL(reader, sample, ...) find_label(reader, sample, (const char *const[]){__VA_ARGS__, NULL})

static const char *label_text(struct reader *reader, const Pprof__Label *label)
{
    const char *text = label && reader->import->room ? text_at(reader, label->value_text) : "";
    import_use_room(reader->import, strlen(text));
    return text;
}

static uint64_t label_number(struct reader *reader, const Pprof__Label *label)
{
    uint64_t number = label ? (uint64_t)label->number : 0;
    import_id(label_text(reader, label), "", &number);
    return number;
}

static uint32_t add_thread(struct reader *reader, const Pprof__Sample *sample)
{
    const Pprof__Label *rank = FIND_LABEL(reader, sample, "rank");
    struct profile_process process = {
        .pid = (int32_t)(label_number(reader, FIND_LABEL(reader, sample, "pid")) & INT32_MAX),
        .parent = PROCESS_NONE,
        .command = label_text(reader, FIND_LABEL(reader, sample, "command")),
        .host = label_text(reader, FIND_LABEL(reader, sample, "host")),
        .rank = rank ? (int32_t)(label_number(reader, rank) % (INT32_MAX - 1)) : RANK_NONE,
    };
    uint64_t tid =
        label_number(reader, FIND_LABEL(reader, sample, "tid", "thread native id", "thread id", "thread_id"));
    const char *name = label_text(reader, FIND_LABEL(reader, sample, "thread", "thread name", "thread_name"));
    return import_thread(reader->import, import_process(reader->import, process), tid, name);
}

static uint32_t thread_of(struct reader *reader, const Pprof__Sample *sample)
{
    uint64_t key = 0;
    for (size_t i = 0; i < sample->n_labels; i++) {
        const Pprof__Label *label = sample->labels[i];
        int64_t numbers[] = {label->key_text, label->value_text, label->number};
        key = map_hash(numbers, sizeof numbers, key);
    }
    if (!map_get(&reader->threads, key)) map_put(&reader->threads, key, add_thread(reader, sample) + 1);
    return (uint32_t)map_get(&reader->threads, key) - 1;
}

/* The count of a location's frames, which follow it. */
static const uint32_t *frames_at(struct reader *reader, uint64_t location)
{
    static const uint32_t none[] = {0};
    uintptr_t start = map_get(&reader->locations, location);
    reader->is_damaged |= !start;
    return start ? &reader->frames.items[start - 1] : none;
}

static bool read_sample(struct reader *reader, const Pprof__Sample *sample)
{
    struct profile_entry entry = {.thread = thread_of(reader, sample)};
    for (size_t i = sample->n_locations; i-- && reader->import->room;) {
        const uint32_t *frames = frames_at(reader, sample->locations[i]);
        for (uint32_t j = 1; j <= *frames; j++) entry.stack = import_stack(reader->import, entry.stack, frames[j]);
    }
    bool has_weight = false;
    for (size_t i = 0; i < sample->n_values; i++) {
        struct column column = reader->columns[i];
        if (!column.scale || !sample->values[i]) continue;
        if (sample->values[i] < 0)
            return error_set(reader->error, "has negative values, as a difference does; give `pyprof diff` both files");
        reader->is_damaged |= !import_amount((double)sample->values[i], column.scale, &entry.weights[column.weight]);
        has_weight = true;
    }
    reader->is_damaged |= has_weight && !import_sample(reader->import, TIME_NONE, &entry);
    return true;
}

static bool read_samples(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    uint64_t frames = 0;
    for (size_t i = 0; i < file->n_samples; i++) {
        const Pprof__Sample *sample = file->samples[i];
        reader->is_damaged |= sample->n_values != file->n_measures;
        for (size_t j = 0; j < sample->n_locations; j++) frames += *frames_at(reader, sample->locations[j]);
    }
    if (frames > MOST_FRAMES)
        return error_set(reader->error, "is over the limit of %d frames in all samples; record in parts", MOST_FRAMES);
    for (size_t i = 0; i < file->n_samples && !reader->is_damaged; i++)
        if (!read_sample(reader, file->samples[i])) return false;
    return true;
}

static bool read_message(struct reader *reader)
{
    const Pprof__Profile *file = reader->file;
    if (reader->allocated > LARGEST_MESSAGE)
        return error_set(reader->error, "unpacks past the limit of %d MiB for pprof files; record in parts",
                         LARGEST_MESSAGE >> 20);
    reader->is_damaged = !file || !file->n_measures || file->n_measures > MOST_MEASURES;
    if (reader->is_damaged) return true;
    read_measures(reader);
    read_facts(reader);
    for (size_t i = 0; i < file->n_mappings; i++)
        map_put_pointer(&reader->mappings, file->mappings[i]->id, file->mappings[i]);
    for (size_t i = 0; i < file->n_functions; i++)
        map_put_pointer(&reader->functions, file->functions[i]->id, file->functions[i]);
    for (size_t i = 0; i < file->n_locations; i++) read_location(reader, file->locations[i]);
    return read_samples(reader);
}

bool pprof_read(struct import *import, struct cursor file, struct error *error)
{
    struct reader reader = {.import = import, .error = error};
    ProtobufCAllocator allocator = {allocate, leave_to_arena, &reader};
    reader.file = pprof__profile__unpack(&allocator, cursor_left(&file), file.at);
    bool read = read_message(&reader);
    if (read && reader.is_damaged)
        read = error_set(error, "is a pprof file that is damaged or cut short; copy it again, as a binary file");
    struct map *maps[] = {&reader.mappings, &reader.functions, &reader.locations, &reader.threads};
    for (size_t i = 0; i < ARRAY_LENGTH(maps); i++) map_deinit(maps[i]);
    VEC_FREE(&reader.frames);
    arena_deinit(&reader.arena);
    return read;
}
