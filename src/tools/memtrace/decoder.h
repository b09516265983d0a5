/* From the records of a trace file to accesses. It takes any bytes, and keeps a bounded amount of them. */
#pragma once

#include "tools/memtrace/memtrace.h"

enum trace_status {
    TRACE_OK,
    TRACE_CONSUMER_STOPPED,
    TRACE_CUT,
    TRACE_CORRUPT,
    TRACE_NEWER,
    TRACE_OVERSIZED,
    TRACE_FOREIGN,
    TRACE_UNREADABLE,
};

struct trace_decoder *trace_decoder_create(const struct trace_consumer *consumer);
void trace_decoder_destroy(struct trace_decoder *decoder);

/* Takes the next whole records. After anything but TRACE_OK it takes no more, and says the same again. */
enum trace_status trace_decoder_feed(struct trace_decoder *decoder, const void *chunk, size_t size);
/* What it has learned so far. */
const struct memtrace *trace_decoder_trace(const struct trace_decoder *decoder);
