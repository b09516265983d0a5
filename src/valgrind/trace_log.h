/* What `memtrace` has yet to send: the log that generated code appends to, and the blocks that the log refers to. */
#pragma once

#include <stddef.h>

#include "pyprof/trace.h"

/* Generated code appends at the cursor. Where it finds that above the limit, it calls trace_log_drain() first. */
extern uint64_t trace_log_cursor;
uint64_t trace_log_limit(void);

/* Returns the block's number. */
uint32_t trace_log_define(const struct trace_step *block, size_t count);

/* Sets the phase, thread and place of the blocks that follow. Outside PHASE_MEASURED they are only counted. */
void trace_log_move(enum tool_phase phase, uint32_t thread, uint32_t place);

/* Sends what the log holds. */
void trace_log_drain(void);
/* The same, and the counts of what was left out. */
void trace_log_flush(void);
/* Call after a fork: the new connection must be sent all blocks again. */
void trace_log_restart(void);
