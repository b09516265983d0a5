/*
 * Google's pprof: one protocol buffer in gzip.
 *
 * Concatenated messages are read as one, with their lists joined. So each string, function and sample is packed
 * as a Profile of its own, and the whole is never in memory.
 */
#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#include "export/formats.h"
#include "pprof.pb-c.h"
#include "util/alloc.h"
#include "util/bytes.h"

enum {
    CHUNK_SIZE = 1 << 16,
    GZIP_WINDOW_BITS = 16 + MAX_WBITS,
    MOST_LABELS = 6,
    MAPPING_ID = 1,
};

struct thread_labels {
    Pprof__Label items[MOST_LABELS], *pointers[MOST_LABELS];
    size_t count;
};

struct writer {
    FILE *out;
    const struct profile *profile;
    z_stream gzip;
    byte_buffer packed;
    struct map string_numbers; /* by address */
    int64_t string_count;
    VEC(uint64_t) locations;
};

static void compress_packed(struct writer *writer, int flush)
{
    uint8_t chunk[CHUNK_SIZE];
    writer->gzip.next_in = writer->packed.items;
    writer->gzip.avail_in = (uInt)EXCHANGE(writer->packed.count, 0);
    do {
        writer->gzip.next_out = chunk;
        writer->gzip.avail_out = sizeof chunk;
        deflate(&writer->gzip, flush);
        fwrite(chunk, 1, sizeof chunk - writer->gzip.avail_out, writer->out);
    } while (!writer->gzip.avail_out);
}

static void emit(struct writer *writer, Pprof__Profile part)
{
    part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
    VEC_RESERVE(&writer->packed, writer->packed.count + pprof__profile__get_packed_size(&part));
    writer->packed.count += pprof__profile__pack(&part, writer->packed.items + writer->packed.count);
    if (writer->packed.count >= CHUNK_SIZE) compress_packed(writer, Z_NO_FLUSH);
}

static int64_t new_string(struct writer *writer, const char *text)
{
    emit(writer, (Pprof__Profile){.n_strings = 1, .strings = (char *[]){(char *)text}});
    return writer->string_count++;
}

/* Returns the string's number. The text is cached by its address, so it must outlive the writer. */
static int64_t string(struct writer *writer, const char *text)
{
    if (!*text) return 0;
    if (!map_get(&writer->string_numbers, (uintptr_t)text))
        map_put(&writer->string_numbers, (uintptr_t)text, (uintptr_t)new_string(writer, text));
    return (int64_t)map_get(&writer->string_numbers, (uintptr_t)text);
}

static Pprof__Measure measure_of(struct writer *writer, enum weight weight)
{
    Pprof__Measure measure = PPROF__MEASURE__INIT;
    measure.name_text = string(writer, weight_name(weight));
    measure.unit_text = string(writer, unit_name(weight_unit(weight)));
    return measure;
}

static void write_measures(struct writer *writer, enum weight preferred)
{
    const struct profile *profile = writer->profile;
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!profile_has(profile, weight)) continue;
        Pprof__Measure measure = measure_of(writer, weight);
        emit(writer, (Pprof__Profile){.n_measures = 1, .measures = (Pprof__Measure *[]){&measure}});
    }
    Pprof__Measure clock = measure_of(writer, profile->cost);
    emit(writer, (Pprof__Profile){
                     .start = profile->start,
                     .duration = (int64_t)profile->duration,
                     .period_measure = &clock,
                     .period = profile->rate ? 1000000000 / profile->rate : 1,
                     .default_measure_text = string(writer, weight_name(preferred)),
                 });
}

static void write_comment(struct writer *writer, const char *text)
{
    emit(writer, (Pprof__Profile){.n_comment_text = 1, .comment_text = (int64_t[]){new_string(writer, text)}});
}

/* The mapping tells pprof that every frame has its name already, and that there is no binary to look for. */
static void write_mapping(struct writer *writer)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = MAPPING_ID;
    mapping.file_text = string(writer, "python");
    mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined_calls = true;
    emit(writer, (Pprof__Profile){.n_mappings = 1, .mappings = (Pprof__Mapping *[]){&mapping}});
}

/* Given a system name too, pprof would take `<module>` for a C++ template and strip it. */
static void write_function(struct writer *writer, uint64_t id, const struct frame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.id = id;
    function.name_text = string(writer, frame->name);
    function.file_text = string(writer, place_of(frame, (struct label_style){0}).path);
    function.first_line = frame->first_line;
    emit(writer, (Pprof__Profile){.n_functions = 1, .functions = (Pprof__Function *[]){&function}});
}

static void write_location(struct writer *writer, uint64_t id, uint64_t function, int32_t number)
{
    Pprof__Line line = PPROF__LINE__INIT;
    line.function = function;
    line.number = number;
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping = MAPPING_ID;
    location.n_lines = 1;
    location.lines = (Pprof__Line *[]){&line};
    emit(writer, (Pprof__Profile){.n_locations = 1, .locations = (Pprof__Location *[]){&location}});
}

/* Ids start at 1: a function's id is its row plus 1, and a location's id is its frame's plus 1. */
static void write_places(struct writer *writer, struct label_style style)
{
    CLEANUP(function_table_deinit) struct function_table table;
    function_table_init(&table, writer->profile, (struct function_options){0});
    for (size_t row = 0; row < table.rows.count; row++) write_function(writer, row + 1, table.rows.items[row].frame);
    for (size_t frame = 0; frame < writer->profile->frames.count; frame++) {
        int32_t line = place_of(&writer->profile->frames.items[frame], style).line;
        if (table.row_of_frame[frame] != FUNCTION_NONE)
            write_location(writer, frame + 1, table.row_of_frame[frame] + 1, line);
    }
}

static void add_label(struct writer *writer, struct thread_labels *labels, const char *key, int64_t value)
{
    if (!value) return;
    Pprof__Label *label = labels->pointers[labels->count] = &labels->items[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->key_text = string(writer, key);
    label->value_text = value;
}

/* Numbers are text too: pprof would scale them like quantities, and drop a rank of 0. */
static int64_t number_string(struct writer *writer, int32_t number)
{
    AUTO_FREE char *text = alloc_printf("%" PRId32, number);
    return new_string(writer, text);
}

static void label_thread_samples(struct writer *writer, struct thread_labels *labels,
                                 const struct profile_thread *thread)
{
    const struct profile_process *process = &writer->profile->processes.items[thread->process];
    if (process->pid) add_label(writer, labels, "pid", number_string(writer, process->pid));
    add_label(writer, labels, "command", string(writer, process->command));
    add_label(writer, labels, "host", string(writer, process->host));
    if (process->rank != RANK_NONE) add_label(writer, labels, "rank", number_string(writer, process->rank));
    if (thread->tid) add_label(writer, labels, "tid", number_string(writer, thread->tid));
    add_label(writer, labels, "thread", string(writer, thread->name));
}

static void write_sample(struct writer *writer, const struct profile_entry *entry, struct thread_labels *labels)
{
    const struct stack *stacks = writer->profile->stacks.items;
    for (uint32_t stack = entry->stack; stack != STACK_EMPTY; stack = stacks[stack].parent)
        VEC_PUSH(&writer->locations, (uint64_t)stacks[stack].frame + 1);
    int64_t values[WEIGHT_COUNT];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (profile_has(writer->profile, weight)) values[sample.n_values++] = (int64_t)entry->weights[weight];
    sample.values = values;
    sample.n_locations = EXCHANGE(writer->locations.count, 0);
    sample.locations = writer->locations.items;
    sample.n_labels = labels->count;
    sample.labels = labels->pointers;
    emit(writer, (Pprof__Profile){.n_samples = 1, .samples = (Pprof__Sample *[]){&sample}});
}

static void write_samples(struct writer *writer)
{
    const struct profile *profile = writer->profile;
    AUTO_FREE struct thread_labels *labels = alloc_zeroed(profile->threads.count, sizeof *labels);
    for (size_t thread = 0; thread < profile->threads.count; thread++)
        label_thread_samples(writer, &labels[thread], &profile->threads.items[thread]);
    VEC_EACH (entry, &profile->entries) write_sample(writer, entry, &labels[entry->thread]);
}

static void writer_deinit(struct writer *writer)
{
    deflateEnd(&writer->gzip);
    VEC_FREE(&writer->packed);
    VEC_FREE(&writer->locations);
    map_deinit(&writer->string_numbers);
}

void pprof_write(FILE *out, const struct profile *profile, const struct export_options *options)
{
    CLEANUP(writer_deinit) struct writer writer = {.out = out, .profile = profile};
    deflateInit2(&writer.gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY);
    alloc_check(writer.gzip.state);
    new_string(&writer, "");
    write_measures(&writer, export_cost(profile, options));
    AUTO_FREE char *title = export_title(options);
    write_comment(&writer, title);
    VEC_EACH (note, &profile->notes) write_comment(&writer, *note);
    write_mapping(&writer);
    write_places(&writer, options->labels);
    write_samples(&writer);
    compress_packed(&writer, Z_FINISH);
}
