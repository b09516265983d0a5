/* One program under the Valgrind tool: from its records, which are untrusted, to the trace file. */
#pragma once

#include "tools/memtrace/writer.h"

/* `places` has the frames that the tool refers to by id. */
struct trace_source *trace_source_create(struct trace_writer *writer, const struct profile *places, uint32_t pid,
                                         const char *command);
/* Takes an enum trace_record_type, with an aligned body. Returns false if the record is malformed. */
bool trace_source_take(struct trace_source *source, uint32_t type, const void *body, size_t size);
/* Adds to `ending` what was left out, and frees the source. */
void trace_source_finish(struct trace_source *source, struct trace_ending *ending);
