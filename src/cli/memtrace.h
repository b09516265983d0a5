/* The two halves of `pyprof memtrace`, and what they share. */
#pragma once

#include "tools/memtrace/printer.h"
#include "tools/memtrace/summary.h"
#include "tools/valgrind_host/options.h"

struct memtrace_options {
    const char *output; /* NULL if none was given */
    struct summary_caches caches;
    bool keeps_arguments;
    long limit; /* on the summary's functions; 0 if none was given */

    const char *input;
    const struct trace_format *format; /* NULL for the summary */

    struct emulation_options run;
    bool fetches;
    uint64_t max_size;
};

/* Each returns pyprof's exit status. */
int memtrace_run(const struct memtrace_options *options);
int memtrace_read(const struct memtrace_options *options);

void memtrace_note_size_reached(void);
