#include "sampler/stream.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "util/alloc.h"
#include "util/macros.h"

struct stream {
    /* The write position in the high half and the read position in the low: one store can rewind both. */
    _Atomic uint64_t positions;
    size_t capacity;
    _Alignas(64) uint8_t bytes[];
};

static size_t span_of(size_t body_size)
{
    return sizeof(struct record) + ROUND_UP(body_size, sizeof(uint64_t));
}

struct stream *stream_create(size_t capacity)
{
    struct stream *stream = mmap(NULL, sizeof *stream + capacity, PROT_READ | PROT_WRITE,
                                 MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    stream = alloc_check(stream == MAP_FAILED ? NULL : stream);
    stream->capacity = capacity;
    return stream;
}

void stream_destroy(struct stream *stream)
{
    munmap(stream, sizeof *stream + stream->capacity);
}

/* Once the reader has caught up, only the writer can change the positions. */
static size_t write_position(struct stream *stream)
{
    uint64_t positions = atomic_load(&stream->positions);
    if (positions >> 32 != (uint32_t)positions) return positions >> 32;
    atomic_store(&stream->positions, 0);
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
    if (span_of(size) > stream->capacity - position) return false;

    struct record *record = (struct record *)(stream->bytes + position);
    record->type = type;
    record->size = (uint32_t)size;
    void *cursor = record->body;
    for (size_t i = 0; i < count; i++)
        if (parts[i].size) cursor = mempcpy(cursor, parts[i].bytes, parts[i].size);
    atomic_fetch_add(&stream->positions, (uint64_t)span_of(size) << 32);
    return true;
}

const struct record *stream_peek(struct stream *stream)
{
    uint64_t positions = atomic_load(&stream->positions);
    return positions >> 32 == (uint32_t)positions ? NULL : (struct record *)(stream->bytes + (uint32_t)positions);
}

void stream_consume(struct stream *stream, const struct record *record)
{
    atomic_fetch_add(&stream->positions, span_of(record->size));
}
