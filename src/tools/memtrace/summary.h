/* What each Python function did to memory, with the native code that it called but not its Python callees. */
#pragma once

#include "tools/memtrace/cache.h"
#include "tools/memtrace/memtrace.h"
#include "util/map.h"

struct summary_caches {
    struct cache_geometry first; /* for data, and another like it for instructions */
    struct cache_geometry last;
};

/* All of these count loads and stores. One that modifies counts as a read, as a write, and as one access. */
enum summary_count {
    SUMMARY_ACCESSES,
    SUMMARY_READS,
    SUMMARY_WRITES,
    SUMMARY_LINES, /* distinct ones, as are the pages */
    SUMMARY_PAGES,
    SUMMARY_FIRST_MISSES,
    SUMMARY_LAST_MISSES,
    SUMMARY_IN_REGION, /* plus the region */
    SUMMARY_COUNTS = SUMMARY_IN_REGION + TRACE_REGION_COUNT,
};

struct summary_row {
    uint64_t counts[SUMMARY_COUNTS];
};

struct trace_summary {
    struct summary_caches caches;
    VEC(struct summary_row) rows; /* by the number of the function */
    uint64_t lines, pages;        /* distinct among all functions */
    uint64_t fetches, first_fetch_misses, last_fetch_misses;

    size_t most_footprints;
    bool overflowed; /* there were more, and so the lines and pages are lower bounds */

    struct cache data, instructions, last;
    struct map footprints;
};

void trace_summary_init(struct trace_summary *summary, const struct summary_caches *caches);
void trace_summary_deinit(struct trace_summary *summary);
struct trace_consumer trace_summary_consumer(struct trace_summary *summary);
struct summary_row trace_summary_total(const struct trace_summary *summary);

/* Lines of text, on the heap, with a table of the `limit` functions that accessed most. */
char *trace_summary_text(const struct trace_summary *summary, const struct memtrace *trace, size_t limit);
