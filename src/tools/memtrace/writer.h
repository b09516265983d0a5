/* Writing a trace file as it happens. Once the file is full or has failed, further calls write nothing. */
#pragma once

#include "tools/memtrace/memtrace.h"

enum {
    TRACE_SMALLEST_LIMIT = 1 << 16,
    TRACE_PIPE_WRITE = 4096, /* what a pipe with room takes without blocking */
};

struct trace_writer_options {
    int fd;
    uint64_t max_size;
    /* Called with each chunk of records that reached the file, as trace_decoder_feed() takes them. */
    void (*listener)(void *context, const void *chunk, size_t size);
    void *context;
    /* For a pipe, whose reader may stall; else NULL. Waits until the pipe has room, or fails with ECANCELED. */
    bool (*await_room)(void *context);
};

struct trace_place {
    uint32_t process, thread, function;
    int32_t line;
};

/* Some consecutive steps of a block, with an address for each step that is not a fetch. */
struct trace_run {
    uint32_t block, first, count;
    const uint64_t *addresses;
};

struct trace_writer *trace_writer_create(const struct trace_writer_options *options, const struct trace_scope *scope);
void trace_writer_destroy(struct trace_writer *writer);

/* Each returns the number of that item in the file. An equal function or block keeps its number. */
uint32_t trace_writer_process(struct trace_writer *writer, uint32_t pid, const char *command);
uint32_t trace_writer_function(struct trace_writer *writer, const struct frame *function);
uint32_t trace_writer_block(struct trace_writer *writer, const struct trace_step *steps, uint32_t count);

void trace_writer_mapping(struct trace_writer *writer, uint32_t process, const struct trace_span *span,
                          const char *path);
void trace_writer_run(struct trace_writer *writer, const struct trace_place *place, const struct trace_run *run);

/* Writes out everything that was added, so that readers can see it. */
void trace_writer_flush(struct trace_writer *writer);
/* False once the file is full or a write has failed. */
bool trace_writer_is_open(const struct trace_writer *writer);
/* Ends the file, and fills in the reason itself. Returns false, with errno, if any write failed. */
bool trace_writer_finish(struct trace_writer *writer, struct trace_ending ending);
uint64_t trace_writer_size(const struct trace_writer *writer);
