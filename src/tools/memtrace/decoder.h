/* From the records of a trace file to accesses. It is safe on any input, and uses bounded memory. */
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

/* Takes the next whole records. After anything but TRACE_OK it ignores input, and repeats that status. */
enum trace_status trace_decoder_feed(struct trace_decoder *decoder, const void *chunk, size_t size);
/* The trace's tables, as far as they have been decoded. */
const struct memtrace *trace_decoder_trace(const struct trace_decoder *decoder);
