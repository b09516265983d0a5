/* The two jobs of `pyprof memtrace`: tracing a command, which is in the operating system's folder, and --read. */
#pragma once

#include "session/target_options.h"
#include "tools/memtrace/printer.h"
#include "tools/memtrace/summary.h"

#define MEMTRACE_SIZE_REACHED_NOTE \
    "the trace ends at --max-size, before the program does; raise that, or trace less with --only"

struct memtrace_options {
    const char *output; /* NULL if none was given */
    struct summary_caches caches;
    uint32_t limit; /* on the summary's functions; 0 if none was given */

    const char *input;
    const struct trace_format *format; /* NULL for the summary */

    struct target_options target;
    bool fetches;
    uint64_t max_size;
};

/* Each prints its own messages, and returns pyprof's exit status. */
int memtrace_run(const struct memtrace_options *options);
int memtrace_read(const struct memtrace_options *options);
