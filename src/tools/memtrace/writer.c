#include "tools/memtrace/writer.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

#include "tools/memtrace/format.h"
#include "tools/memtrace/steps.h"
#include "util/alloc.h"
#include "util/bytes.h"
#include "util/macros.h"
#include "util/map.h"

enum {
    USUAL_CHUNK = 1 << 20,
    SMALLEST_CHUNK = 1 << 10,
    ROOM_FOR_END = 128,
    COMPRESSION_LEVEL = 2,
};

struct trace_writer {
    struct trace_writer_options options;
    ZSTD_CCtx *compressor;
    uint64_t size;
    bool full;
    int failure; /* an errno */

    byte_buffer chunk, record, frame;
    size_t chunk_goal;
    /* The unfinished FORMAT_ACCESSES record. Definitions that it needs go into the chunk, so they come first. */
    byte_buffer accesses;
    struct trace_place place;

    uint32_t processes;
    struct step_table table;
    struct map functions, blocks;
};

static bool write_bytes(struct trace_writer *writer, const byte_buffer *bytes)
{
    const struct trace_writer_options *options = &writer->options;
    for (size_t done = 0; done < bytes->count && !writer->failure;) {
        size_t size = options->await_room ? MIN(bytes->count - done, TRACE_PIPE_WRITE) : bytes->count - done;
        bool has_room = !options->await_room || options->await_room(options->context);
        ssize_t written = has_room ? write(options->fd, bytes->items + done, size) : -1;
        if (written < 0 && errno != EINTR) writer->failure = errno;
        done += (size_t)MAX(written, 0);
        writer->size += (uint64_t)MAX(written, 0);
    }
    return !writer->failure;
}

/* Returns false if it would take the file beyond `limit`. */
static bool write_chunk(struct trace_writer *writer, uint64_t limit)
{
    size_t size = EXCHANGE(writer->chunk.count, 0);
    byte_buffer *frame = &writer->frame;
    VEC_RESERVE(frame, ZSTD_compressBound(size));
    frame->count = ZSTD_compress2(writer->compressor, frame->items, frame->capacity, writer->chunk.items, size);
    if (ZSTD_isError(frame->count)) alloc_check(NULL); /* it fails only if memory runs out */
    if (writer->size + frame->count > limit) return false;
    if (write_bytes(writer, frame) && writer->options.listener)
        writer->options.listener(writer->options.context, writer->chunk.items, size);
    return true;
}

static void add_record(struct trace_writer *writer, enum format_record type, byte_buffer *body)
{
    bytes_put_varint(&writer->chunk, type);
    bytes_put_varint(&writer->chunk, body->count);
    bytes_put(&writer->chunk, body->items, body->count);
    body->count = 0;
}

static void close_accesses(struct trace_writer *writer)
{
    if (writer->accesses.count) add_record(writer, FORMAT_ACCESSES, &writer->accesses);
}

bool trace_writer_is_open(const struct trace_writer *writer)
{
    return !writer->full && !writer->failure;
}

void trace_writer_flush(struct trace_writer *writer)
{
    close_accesses(writer);
    if (!trace_writer_is_open(writer)) writer->chunk.count = 0;
    if (!writer->chunk.count) return;
    uint64_t limit = writer->options.max_size - ROOM_FOR_END;
    bool fitted = write_chunk(writer, limit);
    /* Chunks shrink toward the limit, so that the last one still fits. */
    writer->chunk_goal = MIN(limit - writer->size, USUAL_CHUNK);
    writer->full = !fitted || writer->chunk_goal < SMALLEST_CHUNK;
}

static void flush_if_due(struct trace_writer *writer)
{
    if (writer->chunk.count + writer->accesses.count >= writer->chunk_goal) trace_writer_flush(writer);
}

static void define(struct trace_writer *writer, enum format_record type)
{
    add_record(writer, type, &writer->record);
    flush_if_due(writer);
}

static void put_text(byte_buffer *buffer, const char *text)
{
    size_t size = strnlen(text, TRACE_LONGEST_TEXT);
    bytes_put_varint(buffer, size);
    bytes_put(buffer, text, size);
}

struct trace_writer *trace_writer_create(const struct trace_writer_options *options, const struct trace_scope *scope)
{
    struct trace_writer *writer = alloc_zeroed(1, sizeof *writer);
    writer->options = *options;
    writer->compressor = alloc_check(ZSTD_createCCtx());
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_checksumFlag, 1);

    bytes_put(&writer->frame, FORMAT_MAGIC, FORMAT_MAGIC_SIZE);
    bytes_put_u32(&writer->frame, FORMAT_VERSION);
    write_bytes(writer, &writer->frame);
    bytes_put_varint(&writer->record,
                     (scope->whole_process ? SCOPE_WHOLE_PROCESS : 0) | (scope->fetches ? SCOPE_FETCHES : 0));
    put_text(&writer->record, scope->command);
    put_text(&writer->record, scope->only);
    define(writer, FORMAT_SCOPE);
    return writer;
}

void trace_writer_destroy(struct trace_writer *writer)
{
    ZSTD_freeCCtx(writer->compressor);
    VEC_FREE(&writer->chunk);
    VEC_FREE(&writer->record);
    VEC_FREE(&writer->frame);
    VEC_FREE(&writer->accesses);
    step_table_deinit(&writer->table);
    map_deinit(&writer->functions);
    map_deinit(&writer->blocks);
    free(writer);
}

uint32_t trace_writer_process(struct trace_writer *writer, uint32_t pid, const char *command)
{
    bytes_put_varint(&writer->record, pid);
    put_text(&writer->record, command);
    define(writer, FORMAT_PROCESS);
    return writer->processes++;
}

/* Adds `writer->record`, unless the file has an equal one. Returns its number among `known`, from 1. */
static uint32_t define_once(struct trace_writer *writer, enum format_record type, struct map *known)
{
    uint64_t key = map_hash(writer->record.items, writer->record.count, 0);
    if (!map_get(known, key)) {
        map_put(known, key, known->count + 1);
        define(writer, type);
    }
    writer->record.count = 0;
    return (uint32_t)map_get(known, key);
}

uint32_t trace_writer_function(struct trace_writer *writer, const struct frame *function)
{
    put_text(&writer->record, function->name);
    put_text(&writer->record, function->file);
    put_text(&writer->record, function->short_file);
    bytes_put_varint(&writer->record, (uint64_t)MAX(function->first_line, 0));
    return define_once(writer, FORMAT_FUNCTION, &writer->functions);
}

uint32_t trace_writer_block(struct trace_writer *writer, const struct trace_step *steps, uint32_t count)
{
    bytes_put_varint(&writer->record, count);
    for (uint32_t i = 0; i < count; i++) {
        bytes_put_varint(&writer->record, (uint64_t)steps[i].size << KIND_BITS | steps[i].kind);
        bytes_put_signed(&writer->record, (int64_t)(steps[i].instruction - (i ? steps[i - 1].instruction : 0)));
    }
    uint32_t number = define_once(writer, FORMAT_BLOCK, &writer->blocks) - 1;
    if (number < writer->table.blocks.count) return number;
    VEC_PUSH(&writer->table.blocks, (struct block){(uint32_t)writer->table.steps.count, count});
    for (uint32_t i = 0; i < count; i++) VEC_PUSH(&writer->table.steps, (struct step){.is = steps[i]});
    return number;
}

void trace_writer_mapping(struct trace_writer *writer, uint32_t process, const struct trace_span *span,
                          const char *path)
{
    close_accesses(writer);
    const uint64_t numbers[] = {process, span->region, span->start, span->end - span->start, span->offset};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) bytes_put_varint(&writer->record, numbers[i]);
    put_text(&writer->record, path);
    define(writer, FORMAT_MAPPING);
}

static void put_entry(byte_buffer *out, enum format_entry entry, uint32_t number)
{
    bytes_put_varint(out, (uint64_t)number << ENTRY_BITS | entry);
}

static void move_to(struct trace_writer *writer, const struct trace_place *place)
{
    byte_buffer *out = &writer->accesses;
    if (!out->count || place->process != writer->place.process || place->thread != writer->place.thread) {
        close_accesses(writer);
        bytes_put_varint(out, place->process);
        bytes_put_varint(out, place->thread);
    } else if (place->function == writer->place.function && place->line == writer->place.line) {
        return;
    }
    put_entry(out, ENTRY_PLACE, place->function);
    bytes_put_varint(out, (uint64_t)MAX(place->line, 0));
    writer->place = *place;
}

void trace_writer_run(struct trace_writer *writer, const struct trace_place *place, const struct trace_run *run)
{
    move_to(writer, place);
    byte_buffer *out = &writer->accesses;
    struct block block = writer->table.blocks.items[run->block];
    put_entry(out, run->count == block.count ? ENTRY_BLOCK : ENTRY_PART, run->block);
    if (run->count != block.count) {
        bytes_put_varint(out, run->first);
        bytes_put_varint(out, run->count);
    }
    const uint64_t *address = run->addresses;
    struct step *steps = &writer->table.steps.items[block.first + run->first];
    for (struct step *step = steps; step < steps + run->count; step++) {
        if (step->is.kind == TRACE_FETCH) continue;
        bytes_put_signed(out, (int64_t)(*address - step->address));
        step->address = *address++;
    }
    flush_if_due(writer);
}

bool trace_writer_finish(struct trace_writer *writer, struct trace_ending ending)
{
    trace_writer_flush(writer);
    const uint64_t numbers[] = {writer->full ? TRACE_SIZE_REACHED : TRACE_PROGRAM_ENDED,
                                ending.left_out[PHASE_START_UP],
                                ending.left_out[PHASE_OUTSIDE] + ending.left_out[PHASE_BESIDE],
                                ending.left_out[PHASE_SHUTDOWN],
                                ending.elsewhere,
                                ending.cut_processes,
                                ending.left_out[PHASE_BESIDE],
                                ending.untraced_processes};
    for (size_t i = 0; i < ARRAY_LENGTH(numbers); i++) bytes_put_varint(&writer->record, numbers[i]);
    add_record(writer, FORMAT_END, &writer->record);
    write_chunk(writer, UINT64_MAX);
    errno = writer->failure;
    return !writer->failure;
}

uint64_t trace_writer_size(const struct trace_writer *writer)
{
    return writer->size;
}
