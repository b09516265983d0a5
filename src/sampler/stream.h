/*
 * Records from one writer to one reader in another process, through shared memory. Neither ever waits for the other.
 * It is a queue that starts over whenever it is empty, so only as much memory is touched as the reader lags behind.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "pyprof/records.h"

struct stream;

struct stream_part {
    const void *bytes;
    size_t size;
};

/* For use within one process. */
struct stream *stream_create(size_t capacity);
/* Each process calls this with its own address of the shared memory, which is zeros at first and stays the caller's. */
struct stream *stream_create_in(void *memory, size_t size);
void stream_destroy(struct stream *stream);

/* Whether half is free. A writer that starts new work only then has room for all the records of that work. */
bool stream_has_room(struct stream *stream);
/* Writes one record whose body is the parts in order. Returns false, and writes nothing, if it does not fit. */
bool stream_write(struct stream *stream, enum record_type type, const struct stream_part *parts, size_t count);

#define STREAM_PART(variable) ((struct stream_part){&(variable), sizeof(variable)})
#define STREAM_WRITE(stream, type, ...)                             \
    stream_write(stream, type, (struct stream_part[]){__VA_ARGS__}, \
                 sizeof((struct stream_part[]){__VA_ARGS__}) / sizeof(struct stream_part))

/* The oldest record, or NULL. It stays valid until stream_consume(). */
const struct record *stream_peek(struct stream *stream);
void stream_consume(struct stream *stream, const struct record *record);
