/*
 * The records that the Valgrind tool sends for `pyprof memtrace`.
 *
 * A block is a run of machine code that runs all together or not at all. Its steps are described once. Each time that
 * it runs, it logs a TRACE_BLOCK event and then a bare address for each step that is no fetch.
 */
#pragma once

#include "pyprof/tool.h"

#define TRACE_MODE "trace"
#define TRACE_OPTION_FETCHES "--fetches"

enum trace_record_type {
    TRACE_STEPS = TOOL_MODE_RECORDS, /* struct trace_step[], of whole blocks, which are numbered from 0 */
    TRACE_LOG,                       /* 64-bit words: events, and all the addresses of each block */
    TRACE_MAPPING,                   /* struct trace_span, then the path */
    TRACE_LEFT_OUT,                  /* loads and stores since the last of these, as uint64_t[PHASE_COUNT] */
};

/* The values of these two are in the file format. */
enum trace_kind {
    TRACE_READ,
    TRACE_WRITE,
    TRACE_MODIFY, /* one instruction reads the bytes and then writes them */
    TRACE_FETCH,
    TRACE_KIND_COUNT,
};

enum trace_region {
    TRACE_HEAP, /* all anonymous memory but the stacks */
    TRACE_STACK,
    TRACE_FILE,
    TRACE_REGION_COUNT,
};

enum {
    TRACE_MOST_STEPS = 4096
};

struct trace_step {
    uint64_t instruction;
    uint32_t size;
    uint16_t kind;
    uint16_t is_last; /* of its block */
};

/* Each has an operand. */
enum trace_event {
    TRACE_BLOCK,
    TRACE_SKIPPED, /* it stands for the address of a conditional step that did not happen */
    TRACE_PLACE,   /* the id of a frame in the profile, plus one, or 0 */
    TRACE_THREAD,
};

/* No address that can be accessed has this top byte. */
#define TRACE_MARK UINT64_C(0xa5)
#define TRACE_WORD(event, operand) (TRACE_MARK << 56 | (uint64_t)(event) << 32 | (uint32_t)(operand))
#define TRACE_IS_EVENT(word) ((word) >> 56 == TRACE_MARK)
#define TRACE_EVENT_OF(word) ((uint8_t)((word) >> 32))
#define TRACE_OPERAND_OF(word) ((uint32_t)(word))

struct trace_span {
    uint64_t start, end;
    uint64_t offset; /* in the file */
    uint64_t region;
};
