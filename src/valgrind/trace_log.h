/* What `memtrace` has yet to send: the log that generated code appends to, and the blocks that the log refers to. */
#pragma once

#include <stddef.h>

#include "pyprof/trace.h"

/* Generated code appends at the cursor. Where it finds that above the limit, it calls trace_log_drain() first. */
extern uint64_t trace_log_cursor;
uint64_t trace_log_limit(void);

/* Returns the block's number. */
uint32_t trace_log_define(const struct trace_step *block, size_t count);

/* Says whose the blocks from here on are. Those of any phase but PHASE_MEASURED are only counted. */
void trace_log_move(enum tool_phase phase, uint32_t thread, uint32_t place);

/* Sends what the log holds. */
void trace_log_drain(void);
/* The same, and the counts of what was left out. */
void trace_log_flush(void);
/* A new connection knows nothing. */
void trace_log_restart(void);
