#include "profile/recording/reader.h"

#include <string.h>

#include "profile/recording/blocks.h"
#include "util/alloc.h"
#include "util/macros.h"

struct items {
    struct block_reader blocks;
    struct cursor block;
};

static enum block_status next_item(struct items *items, uint64_t *type, struct cursor *item)
{
    enum block_status status =
        cursor_left(&items->block) ? BLOCK_READ : block_reader_next(&items->blocks, &items->block);
    if (status != BLOCK_READ) return status;
    *type = cursor_varint(&items->block);
    *item = cursor_take(&items->block, cursor_varint(&items->block));
    return item->failed ? BLOCK_DAMAGED : BLOCK_READ;
}

static const char *take_string(struct recording_reader *reader, struct cursor *item)
{
    enum {
        LONG_STRING = 4096
    };
    uint64_t id = cursor_below(item, reader->strings.count);
    if (item->failed) return "";
    /* Each use hashes the string again, so a long one counts against the limit each time. */
    size_t length = strlen(reader->strings.items[id]);
    if (length > LONG_STRING) reader->table_bytes += length - LONG_STRING;
    return reader->strings.items[id];
}

static int32_t take_int(struct cursor *item)
{
    return (int32_t)cursor_below(item, (uint64_t)UINT32_MAX + 1);
}

static uint64_t take_amount(struct cursor *item)
{
    return cursor_below(item, PROFILE_LARGEST_AMOUNT);
}

static void read_columns(struct recording_reader *reader, struct cursor *item)
{
    if (reader->column_count) cursor_fail(item);
    while (cursor_left(item) && reader->column_count < RECORDING_MOST_COLUMNS)
        weight_named(take_string(reader, item), &reader->columns[reader->column_count++]);
}

static void read_facts(struct recording_reader *reader, struct cursor *item)
{
    const char *title = take_string(reader, item);
    uint64_t start = take_amount(item), rate = cursor_below(item, UINT32_MAX), measured = cursor_varint(item),
             cost_column = cursor_below(item, reader->column_count);
    bool lacks_arguments = cursor_left(item) && cursor_varint(item);
    weight_set weights = 0;
    for (size_t column = 0; column < reader->column_count; column++)
        if ((measured >> column & 1) && reader->columns[column] != WEIGHT_COUNT)
            weights |= WEIGHT_BIT(reader->columns[column]);
    weights &= ~CALL_TIME_WEIGHTS;
    if (!weights) cursor_fail(item);
    if (item->failed) return;

    struct profile *profile = reader->profile;
    profile->title = title;
    profile->lacks_arguments = lacks_arguments;
    profile->start = (int64_t)start;
    profile->rate = (uint32_t)rate;
    profile->weights = weights;
    profile->cost =
        profile_has(profile, reader->columns[cost_column]) ? reader->columns[cost_column] : weight_default(weights);
    reader->has_facts = true;
}

static void read_progress(struct profile *profile, struct cursor *item)
{
    profile->duration = take_amount(item);
    for (int kind = 0; kind < TIME_KIND_COUNT && cursor_left(item); kind++) profile->split[kind] = take_amount(item);
}

static void read_frame(struct recording_reader *reader, struct cursor *item)
{
    struct frame frame;
    frame.name = take_string(reader, item);
    frame.file = take_string(reader, item);
    frame.short_file = take_string(reader, item);
    frame.library = take_string(reader, item);
    frame.line = take_int(item);
    frame.first_line = take_int(item);
    uint64_t kind = cursor_varint(item);
    frame.kind = kind <= FRAME_FAILURE ? (enum frame_kind)kind : FRAME_RUNTIME;
    if (!item->failed) VEC_PUSH(&reader->frames, profile_frame(reader->profile, &frame));
}

static void read_stacks(struct recording_reader *reader, struct cursor *item)
{
    while (cursor_left(item)) {
        uint64_t back = cursor_below(item, reader->stacks.count), frame = cursor_below(item, reader->frames.count);
        if (item->failed) return;
        uint32_t parent = reader->stacks.items[reader->stacks.count - 1 - back];
        VEC_PUSH(&reader->stacks, profile_stack(reader->profile, parent, reader->frames.items[frame]));
    }
}

/* An item for a known process or thread replaces it. */
static void read_process(struct recording_reader *reader, struct cursor *item)
{
    struct profile *profile = reader->profile;
    uint64_t id = cursor_below(item, profile->processes.count + 1);
    struct profile_process process = {.pid = take_int(item)};
    process.parent = (uint32_t)(cursor_below(item, id + 1) - 1);
    process.command = take_string(reader, item);
    process.host = take_string(reader, item);
    process.rank = (int32_t)cursor_below(item, INT32_MAX) - 1;
    if (item->failed) return;
    if (id == profile->processes.count) VEC_PUSH(&profile->processes, process);
    profile->processes.items[id] = process;
}

static void read_thread(struct recording_reader *reader, struct cursor *item)
{
    struct profile *profile = reader->profile;
    uint64_t id = cursor_below(item, profile->threads.count + 1);
    struct profile_thread thread = {.process = (uint32_t)cursor_below(item, profile->processes.count)};
    thread.tid = take_int(item);
    thread.name = take_string(reader, item);
    if (item->failed) return;
    if (id == profile->threads.count) VEC_PUSH(&profile->threads, thread);
    profile->threads.items[id] = thread;
}

static void read_source(struct recording_reader *reader, struct cursor *item)
{
    struct source_line line = {.file = take_string(reader, item)};
    line.number = take_int(item);
    line.text = take_string(reader, item);
    if (!item->failed) profile_add_source(reader->profile, &line);
}

static void read_memory(struct profile *profile, struct cursor *item)
{
    struct memory_reading reading = {.process = (uint32_t)cursor_below(item, profile->processes.count)};
    reading.time = take_amount(item);
    reading.bytes = take_amount(item);
    if (!item->failed) VEC_PUSH(&profile->memory, reading);
}

static void read_note(struct recording_reader *reader, struct cursor *item)
{
    const char *note = take_string(reader, item);
    if (!item->failed) profile_add_note(reader->profile, note);
}

static void read_stated_total(struct recording_reader *reader, struct cursor *item)
{
    uint64_t caller = cursor_below(item, reader->frames.count + 1), callee = cursor_below(item, reader->frames.count);
    uint64_t wall = take_amount(item), primitive_calls = take_amount(item);
    if (item->failed) return;
    const uint32_t *frames = reader->frames.items;
    VEC_PUSH(&reader->profile->stated_totals,
             (struct stated_total){caller ? frames[caller - 1] : ANY_CALLER, frames[callee], wall, primitive_calls});
}

/* A later release may add types, and numbers at an item's end. */
static void read_item(struct recording_reader *reader, uint64_t type, struct cursor *item)
{
    switch (type) {
    case ITEM_STRING: VEC_PUSH(&reader->strings, profile_text(reader->profile, item->at, cursor_left(item))); break;
    case ITEM_COLUMNS: read_columns(reader, item); break;
    case ITEM_FACTS: read_facts(reader, item); break;
    case ITEM_PROGRESS: read_progress(reader->profile, item); break;
    case ITEM_FRAME: read_frame(reader, item); break;
    case ITEM_STACKS: read_stacks(reader, item); break;
    case ITEM_PROCESS: read_process(reader, item); break;
    case ITEM_THREAD: read_thread(reader, item); break;
    case ITEM_SAMPLES: reader->sample_items++; break;
    case ITEM_SOURCE: read_source(reader, item); break;
    case ITEM_MEMORY: read_memory(reader->profile, item); break;
    case ITEM_NOTE: read_note(reader, item); break;
    case ITEM_STATED_TOTAL: read_stated_total(reader, item); break;
    default: break;
    }
}

static bool fits(struct recording_reader *reader, const struct items *items, uint64_t type, const struct cursor *item)
{
    enum {
        ITEM_HEAD_SIZE = 2
    };
    *(type == ITEM_SAMPLES ? &reader->sample_bytes : &reader->table_bytes) += ITEM_HEAD_SIZE + cursor_left(item);
    uint64_t packed = items->blocks.input.pos;
    reader->is_too_large = reader->table_bytes > RECORDING_FREE_TABLES + packed * RECORDING_TABLES_PER_BYTE ||
                           reader->sample_bytes > RECORDING_FREE_SAMPLES + packed * RECORDING_SAMPLES_PER_BYTE;
    return !reader->is_too_large;
}

static enum recording_state read_tables(struct recording_reader *reader, struct items *items, bool only_facts)
{
    VEC_PUSH(&reader->stacks, STACK_EMPTY);
    while (!(only_facts && reader->has_facts)) {
        uint64_t type;
        struct cursor item;
        enum block_status status = next_item(items, &type, &item);
        if (status != BLOCK_READ) return status == BLOCK_MISSING ? RECORDING_CUT : RECORDING_DAMAGED;
        if (type == ITEM_END) return block_reader_is_at_end(&items->blocks) ? RECORDING_WHOLE : RECORDING_JOINED;
        if (!fits(reader, items, type, &item)) return RECORDING_DAMAGED;
        read_item(reader, type, &item);
        if (item.failed) return RECORDING_DAMAGED;
    }
    return RECORDING_WHOLE;
}

static bool begin(struct recording_reader *reader, bool only_facts, struct error *error)
{
    struct cursor header = reader->file;
    cursor_take(&header, RECORDING_MAGIC_SIZE);
    uint32_t version = cursor_u32(&header);
    if (version > RECORDING_VERSION)
        return error_set(error, "has format version %u, and this pyprof reads up to %d; get a newer pyprof", version,
                         RECORDING_VERSION);
    reader->state = header.failed ? RECORDING_CUT : RECORDING_DAMAGED;
    if (version) {
        struct items items = {0};
        block_reader_init(&items.blocks, reader->file);
        reader->state = read_tables(reader, &items, only_facts);
        block_reader_deinit(&items.blocks);
    }
    if (reader->is_too_large)
        return error_set(error,
                         "unpacks past the limit for recordings: %d MiB plus %d times its size, or for the samples %d "
                         "MiB plus %d times. It is unlikely to be a real recording; record again",
                         RECORDING_FREE_TABLES >> 20, RECORDING_TABLES_PER_BYTE, RECORDING_FREE_SAMPLES >> 20,
                         RECORDING_SAMPLES_PER_BYTE);
    return reader->has_facts || error_set(error, "is %s before its first sample; copy or record it again",
                                          reader->state == RECORDING_CUT ? "cut short" : "damaged");
}

bool recording_recognise(struct cursor file)
{
    return cursor_left(&file) && memcmp(file.at, RECORDING_MAGIC, MIN(cursor_left(&file), RECORDING_MAGIC_SIZE)) == 0;
}

int64_t recording_start(struct cursor file)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    CLEANUP(recording_reader_deinit) struct recording_reader reader = {.file = file, .profile = &profile};
    begin(&reader, true, &(struct error){0});
    return profile.start;
}

bool recording_reader_init(struct recording_reader *reader, struct cursor file, struct profile *profile,
                           struct error *error)
{
    *reader = (struct recording_reader){.file = file, .profile = profile};
    return begin(reader, false, error);
}

/* The sample's stack id is still the file's. `step` is the item's latest time. */
static void read_sample(const struct recording_reader *reader, struct cursor *item, uint64_t *step,
                        struct timed_sample *sample)
{
    uint64_t head = cursor_below(item, 2 * reader->profile->threads.count);
    if (head & 1) *step += (uint64_t)cursor_signed(item);
    *sample =
        (struct timed_sample){head & 1 ? *step * RECORDING_TIME_STEP : TIME_NONE, {.thread = (uint32_t)(head >> 1)}};
    sample->entry.stack = (uint32_t)cursor_below(item, reader->stacks.count);
    __builtin_prefetch(&reader->stacks.items[sample->entry.stack]);
    for (uint64_t present = cursor_varint(item); present; present &= present - 1) {
        size_t column = (size_t)__builtin_ctzll(present);
        uint64_t amount = take_amount(item);
        if (column >= reader->column_count)
            cursor_fail(item);
        else if (reader->columns[column] != WEIGHT_COUNT)
            sample->entry.weights[reader->columns[column]] = amount;
    }
    if (*step > reader->profile->duration / RECORDING_TIME_STEP) cursor_fail(item);
}

static void replay_item(const struct recording_reader *reader, struct cursor *item, samples_listener *listener,
                        void *context)
{
    struct timed_sample batch[32];
    for (uint64_t step = 0; cursor_left(item);) {
        size_t count = 0;
        for (; count < ARRAY_LENGTH(batch) && cursor_left(item); count += !item->failed)
            read_sample(reader, item, &step, &batch[count]);
        for (size_t i = 0; i < count; i++) batch[i].entry.stack = reader->stacks.items[batch[i].entry.stack];
        listener(context, batch, count);
    }
}

void recording_reader_replay(struct recording_reader *reader, samples_listener *listener, void *context)
{
    struct items items = {0};
    block_reader_init(&items.blocks, reader->file);
    uint64_t type;
    struct cursor item = {0};
    for (size_t left = reader->sample_items; left && !item.failed && next_item(&items, &type, &item) == BLOCK_READ;) {
        if (type != ITEM_SAMPLES) continue;
        replay_item(reader, &item, listener, context);
        left--;
    }
    if (item.failed) reader->state = RECORDING_DAMAGED;
    block_reader_deinit(&items.blocks);
}

void recording_reader_deinit(struct recording_reader *reader)
{
    VEC_FREE(&reader->strings);
    VEC_FREE(&reader->frames);
    VEC_FREE(&reader->stacks);
}
