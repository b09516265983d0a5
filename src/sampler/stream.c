#include "sampler/stream.h"

#include <stdatomic.h>

#include "util/alloc.h"
#include "util/macros.h"

struct stream_memory {
    /* The write position in the high half and the read position in the low: one store can rewind both. */
    _Atomic uint64_t positions;
    uint8_t rest_of_cache_line[56];
    uint8_t bytes[];
};

struct stream {
    struct stream_memory *memory;
    size_t capacity;
    bool owns_memory;
};

static size_t span_of(size_t body_size)
{
    return sizeof(struct record) + ROUND_UP(body_size, sizeof(uint64_t));
}

struct stream *stream_create_in(void *memory, size_t size)
{
    struct stream *stream = alloc_zeroed(1, sizeof *stream);
    *stream = (struct stream){.memory = memory, .capacity = size - sizeof *stream->memory};
    return stream;
}

struct stream *stream_create(size_t capacity)
{
    size_t size = sizeof(struct stream_memory) + capacity;
    struct stream *stream = stream_create_in(alloc_zeroed(1, size), size);
    stream->owns_memory = true;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    if (stream->owns_memory) free(stream->memory);
    free(stream);
}

/* Once the reader has caught up, only the writer can change the positions. */
static size_t write_position(struct stream *stream)
{
    uint64_t positions = atomic_load(&stream->memory->positions);
    if (positions >> 32 != (uint32_t)positions) return positions >> 32;
    atomic_store(&stream->memory->positions, 0);
    return 0;
}

bool stream_has_room(struct stream *stream)
{
    return write_position(stream) <= stream->capacity / 2;
}

bool stream_write(struct stream *stream, enum record_type type, const struct stream_part *parts, size_t count)
{
    size_t size = 0, position = write_position(stream);
    for (size_t i = 0; i < count; i++) size += parts[i].size;
    if (position + span_of(size) > stream->capacity) return false;

    struct record *record = (struct record *)(stream->memory->bytes + position);
    record->type = type;
    record->size = (uint32_t)size;
    void *cursor = record->body;
    for (size_t i = 0; i < count; i++)
        if (parts[i].size) cursor = mempcpy(cursor, parts[i].bytes, parts[i].size);
    atomic_fetch_add(&stream->memory->positions, (uint64_t)span_of(size) << 32);
    return true;
}

const struct record *stream_peek(struct stream *stream)
{
    uint64_t positions = atomic_load(&stream->memory->positions);
    return positions >> 32 == (uint32_t)positions ? NULL
                                                  : (struct record *)(stream->memory->bytes + (uint32_t)positions);
}

void stream_consume(struct stream *stream, const struct record *record)
{
    atomic_fetch_add(&stream->memory->positions, span_of(record->size));
}
