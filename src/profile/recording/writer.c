#include "profile/recording/writer.h"

#include <string.h>

#include "profile/recording/blocks.h"
#include "profile/recording/format.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    FULL_BLOCK = 128 << 10
};

/* A process and a thread as they were last written to the file. */
struct written_process {
    uint32_t id;
    const char *command;
};
struct written_thread {
    uint64_t number; /* the file's, plus one; 0 if the file lacks it */
    uint32_t process;
    int32_t tid;
    uint64_t name_hash;
};

/* A map's values are the file's ids, plus one. */
struct recording_writer {
    const struct profile *profile;
    bool with_source;
    struct block_writer blocks;
    byte_buffer block, stacks, samples, facts;
    uint64_t previous_step, latest_time;
    struct map string_ids, frame_ids, process_ids, source_written;
    VEC(uint32_t) stack_ids; /* by the profile's; 0 if the file lacks it */
    uint32_t stack_count;
    uint64_t string_count, thread_count;
    VEC(struct written_process) processes;
    VEC(struct written_thread) threads; /* by the profile's id */
    VEC(uint32_t) frames_without_source, path;
    size_t memory_written, notes_written;
};

static void put_item(struct recording_writer *writer, enum item_type type, const void *bytes, size_t size)
{
    bytes_put_varint(&writer->block, type);
    bytes_put_varint(&writer->block, size);
    bytes_put(&writer->block, bytes, size);
    if (writer->block.count < FULL_BLOCK) return;
    block_writer_put(&writer->blocks, &writer->block, false);
    writer->block.count = 0;
}

static void put_buffer(struct recording_writer *writer, enum item_type type, byte_buffer *buffer)
{
    if (buffer->count) put_item(writer, type, buffer->items, buffer->count);
    buffer->count = 0;
}

static void put_numbers(struct recording_writer *writer, enum item_type type, const uint64_t *numbers, size_t count)
{
    byte_buffer item = {0};
    for (size_t i = 0; i < count; i++) bytes_put_varint(&item, numbers[i]);
    put_buffer(writer, type, &item);
    VEC_FREE(&item);
}

static uint64_t put_string(struct recording_writer *writer, const char *string)
{
    put_item(writer, ITEM_STRING, string, strnlen(string, RECORDING_LONGEST_STRING));
    return writer->string_count++;
}

static uint64_t string_id(struct recording_writer *writer, const char *string)
{
    if (!map_get(&writer->string_ids, (uintptr_t)string))
        map_put(&writer->string_ids, (uintptr_t)string, put_string(writer, string) + 1);
    return map_get(&writer->string_ids, (uintptr_t)string) - 1;
}

static uint64_t frame_id(struct recording_writer *writer, uint32_t id)
{
    if (!map_get(&writer->frame_ids, id)) {
        const struct frame *frame = &writer->profile->frames.items[id];
        const char *strings[] = {frame->name, frame->file, frame->short_file, frame->library};
        uint64_t numbers[] = {0, 0, 0, 0, (uint32_t)frame->line, (uint32_t)frame->first_line, frame->kind};
        for (size_t i = 0; i < ARRAY_LENGTH(strings); i++) numbers[i] = string_id(writer, strings[i]);
        put_numbers(writer, ITEM_FRAME, numbers, ARRAY_LENGTH(numbers));
        map_put(&writer->frame_ids, id, writer->frame_ids.count + 1);
        if (writer->with_source) VEC_PUSH(&writer->frames_without_source, id);
    }
    return map_get(&writer->frame_ids, id) - 1;
}

static uint64_t stack_id(struct recording_writer *writer, uint32_t id)
{
    const struct stack *stacks = writer->profile->stacks.items;
    while (writer->stack_ids.count <= id) VEC_PUSH(&writer->stack_ids, 0);
    uint32_t *ids = writer->stack_ids.items;
    for (uint32_t stack = id; stack != STACK_EMPTY && !ids[stack]; stack = stacks[stack].parent)
        VEC_PUSH(&writer->path, stack);
    while (writer->path.count) {
        uint32_t stack = writer->path.items[--writer->path.count];
        bytes_put_varint(&writer->stacks, writer->stack_count - ids[stacks[stack].parent]);
        bytes_put_varint(&writer->stacks, frame_id(writer, stacks[stack].frame));
        ids[stack] = ++writer->stack_count;
        if (writer->stacks.count >= FULL_BLOCK) put_buffer(writer, ITEM_STACKS, &writer->stacks);
    }
    return ids[id];
}

static void put_process(struct recording_writer *writer, struct written_process *written)
{
    const struct profile_process *process = &writer->profile->processes.items[written->id];
    uint64_t command = string_id(writer, process->command), host = string_id(writer, process->host);
    uint64_t numbers[] = {(uint64_t)(written - writer->processes.items),
                          (uint32_t)process->pid,
                          map_get(&writer->process_ids, process->parent),
                          command,
                          host,
                          (uint32_t)process->rank + 1};
    put_numbers(writer, ITEM_PROCESS, numbers, ARRAY_LENGTH(numbers));
    written->command = process->command;
}

static uint64_t process_id(struct recording_writer *writer, uint32_t id)
{
    const struct profile_process *processes = writer->profile->processes.items;
    for (uint32_t next = id; next != PROCESS_NONE && !map_get(&writer->process_ids, next);
         next = processes[next].parent)
        VEC_PUSH(&writer->path, next);
    while (writer->path.count) {
        VEC_PUSH(&writer->processes, (struct written_process){.id = writer->path.items[--writer->path.count]});
        map_put(&writer->process_ids, VEC_LAST(&writer->processes).id, writer->processes.count);
        put_process(writer, &VEC_LAST(&writer->processes));
    }
    return map_get(&writer->process_ids, id) - 1;
}

static uint64_t name_hash(const struct profile_thread *thread)
{
    return map_hash(thread->name, strlen(thread->name), 0);
}

static void put_thread(struct recording_writer *writer, uint32_t id, uint64_t number)
{
    const struct profile_thread *thread = &writer->profile->threads.items[id];
    uint64_t process = process_id(writer, thread->process), name = put_string(writer, thread->name);
    uint64_t numbers[] = {number - 1, process, (uint32_t)thread->tid, name};
    put_numbers(writer, ITEM_THREAD, numbers, ARRAY_LENGTH(numbers));
    writer->threads.items[id] = (struct written_thread){number, thread->process, thread->tid, name_hash(thread)};
}

/* The profile may have reused the id of a thread that has ended. */
static bool has_thread(const struct recording_writer *writer, uint32_t id)
{
    const struct written_thread *written = &writer->threads.items[id];
    const struct profile_thread *thread = &writer->profile->threads.items[id];
    return written->number && written->process == thread->process && written->tid == thread->tid;
}

static uint64_t thread_id(struct recording_writer *writer, uint32_t id)
{
    while (writer->threads.count <= id) VEC_PUSH(&writer->threads, (struct written_thread){0});
    if (!has_thread(writer, id)) put_thread(writer, id, ++writer->thread_count);
    return writer->threads.items[id].number - 1;
}

static void put_facts(struct recording_writer *writer)
{
    const struct profile *profile = writer->profile;
    uint64_t facts[] = {
        string_id(writer, profile->title), (uint64_t)profile->start, profile->rate, profile->weights, profile->cost,
        !profile->keeps_arguments};
    if (writer->facts.count && memcmp(writer->facts.items, facts, sizeof facts) == 0) return;
    writer->facts.count = 0;
    bytes_put(&writer->facts, facts, sizeof facts);
    put_numbers(writer, ITEM_FACTS, facts, ARRAY_LENGTH(facts));
}

/* The progress goes first, so that no sample lies beyond the duration, wherever the file is cut. */
static void put_samples(struct recording_writer *writer)
{
    uint64_t progress[1 + TIME_KIND_COUNT] = {MAX(writer->profile->duration, writer->latest_time)};
    memcpy(progress + 1, writer->profile->split, sizeof writer->profile->split);
    put_facts(writer);
    put_numbers(writer, ITEM_PROGRESS, progress, ARRAY_LENGTH(progress));
    put_buffer(writer, ITEM_STACKS, &writer->stacks);
    put_buffer(writer, ITEM_SAMPLES, &writer->samples);
    writer->previous_step = 0;
}

struct recording_writer *recording_writer_create(FILE *out, const struct profile *profile, bool with_source)
{
    struct recording_writer *writer = alloc_zeroed(1, sizeof *writer);
    *writer = (struct recording_writer){.profile = profile, .with_source = with_source};
    block_writer_init(&writer->blocks, out);
    uint64_t names[WEIGHT_COUNT];
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        names[weight] = string_id(writer, weight_name(weight));
    put_numbers(writer, ITEM_COLUMNS, names, WEIGHT_COUNT);
    return writer;
}

void recording_writer_add(void *context, uint64_t time, const struct profile_entry *sample)
{
    struct recording_writer *writer = context;
    byte_buffer *out = &writer->samples;
    bytes_put_varint(out, thread_id(writer, sample->thread) << 1 | (time != TIME_NONE));
    if (time != TIME_NONE) {
        uint64_t step = time / RECORDING_TIME_STEP;
        bytes_put_signed(out, (int64_t)(step - EXCHANGE(writer->previous_step, step)));
        writer->latest_time = MAX(writer->latest_time, time);
    }
    bytes_put_varint(out, stack_id(writer, sample->stack));
    weight_set present = 0;
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        present |= sample->weights[weight] ? WEIGHT_BIT(weight) : 0;
    bytes_put_varint(out, present);
    for (; present; present &= present - 1) bytes_put_varint(out, sample->weights[__builtin_ctz(present)]);
    if (out->count >= FULL_BLOCK) put_samples(writer);
}

static void put_source(struct recording_writer *writer, const struct frame *frame)
{
    struct line_range range = profile_source_range(frame);
    for (int32_t number = range.first; number < range.end; number++) {
        const char *text = profile_source(writer->profile, frame->file, number);
        uint64_t file = string_id(writer, frame->file), key = file << 32 | (uint32_t)number;
        if (!text || map_get(&writer->source_written, key)) continue;
        map_put(&writer->source_written, key, true);
        put_numbers(writer, ITEM_SOURCE, (uint64_t[]){file, (uint32_t)number, string_id(writer, text)}, 3);
    }
}

/* Writes the processes and threads that changed. An MPI rank is written even if it has no samples. */
static void put_changes(struct recording_writer *writer)
{
    const struct profile *profile = writer->profile;
    for (uint32_t id = 0; id < profile->processes.count; id++)
        if (profile->processes.items[id].rank != RANK_NONE && profile->processes.items[id].parent == PROCESS_NONE)
            process_id(writer, id);
    VEC_EACH (written, &writer->processes)
        if (written->command != profile->processes.items[written->id].command) put_process(writer, written);
    for (uint32_t id = 0; id < writer->threads.count; id++)
        if (has_thread(writer, id) && writer->threads.items[id].name_hash != name_hash(&profile->threads.items[id]))
            put_thread(writer, id, writer->threads.items[id].number);
}

static void put_pending(struct recording_writer *writer)
{
    const struct profile *profile = writer->profile;
    put_samples(writer);
    put_changes(writer);
    VEC_EACH (frame, &writer->frames_without_source) put_source(writer, &profile->frames.items[*frame]);
    writer->frames_without_source.count = 0;
    while (writer->memory_written < profile->memory.count) {
        const struct memory_reading *reading = &profile->memory.items[writer->memory_written++];
        put_numbers(writer, ITEM_MEMORY,
                    (uint64_t[]){process_id(writer, reading->process), reading->time, reading->bytes}, 3);
    }
    while (writer->notes_written < profile->notes.count)
        put_numbers(writer, ITEM_NOTE, (uint64_t[]){string_id(writer, profile->notes.items[writer->notes_written++])},
                    1);
}

static void put_stated_totals(struct recording_writer *writer)
{
    VEC_EACH (stated, &writer->profile->stated_totals) {
        uint64_t caller = stated->caller == ANY_CALLER ? 0 : frame_id(writer, stated->caller) + 1;
        uint64_t numbers[] = {caller, frame_id(writer, stated->callee), stated->wall, stated->primitive_calls};
        put_numbers(writer, ITEM_STATED_TOTAL, numbers, ARRAY_LENGTH(numbers));
    }
}

static void end_block(struct recording_writer *writer, bool last)
{
    if (writer->block.count) block_writer_put(&writer->blocks, &writer->block, last);
    writer->block.count = 0;
    fflush(writer->blocks.out);
}

void recording_writer_flush(struct recording_writer *writer)
{
    put_pending(writer);
    end_block(writer, false);
}

void recording_writer_forget_stacks(struct recording_writer *writer)
{
    writer->stack_ids.count = 0;
}

void recording_writer_finish(struct recording_writer *writer)
{
    put_stated_totals(writer);
    put_pending(writer);
    bytes_put(&writer->block, (uint8_t[]){ITEM_END, 0}, 2);
    end_block(writer, true);

    block_writer_deinit(&writer->blocks);
    byte_buffer *buffers[] = {&writer->block, &writer->stacks, &writer->samples, &writer->facts};
    for (size_t i = 0; i < ARRAY_LENGTH(buffers); i++) VEC_FREE(buffers[i]);
    struct map *maps[] = {&writer->string_ids, &writer->frame_ids, &writer->process_ids, &writer->source_written};
    for (size_t i = 0; i < ARRAY_LENGTH(maps); i++) map_deinit(maps[i]);
    VEC_FREE(&writer->stack_ids);
    VEC_FREE(&writer->processes);
    VEC_FREE(&writer->threads);
    VEC_FREE(&writer->frames_without_source);
    VEC_FREE(&writer->path);
    free(writer);
}

void recording_write(FILE *out, const struct profile *profile)
{
    struct recording_writer *writer = recording_writer_create(out, profile, true);
    VEC_EACH (entry, &profile->entries) recording_writer_add(writer, TIME_NONE, entry);
    recording_writer_finish(writer);
}
