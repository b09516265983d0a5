#include "tools/memtrace/regions.h"

#include <string.h>

#include "tools/memtrace/memtrace.h"

const char *trace_region_name(enum trace_region region)
{
    static const char *const names[] = {[TRACE_HEAP] = "heap", [TRACE_STACK] = "stack", [TRACE_FILE] = "file"};
    return names[region];
}

/* How many regions start at or below the address. */
static size_t count_up_to(const struct regions *regions, uint64_t address)
{
    return VEC_COUNT_LEADING(start, &regions->starts, start->address <= address);
}

static enum trace_region region_before(const struct regions *regions, size_t index)
{
    return index ? regions->starts.items[index - 1].region : TRACE_HEAP;
}

void regions_set(struct regions *regions, const struct trace_span *span)
{
    if (span->start >= span->end) return;
    size_t from = span->start ? count_up_to(regions, span->start - 1) : 0, to = count_up_to(regions, span->end);
    struct region_start added[2];
    size_t count = 0;
    enum trace_region region = (enum trace_region)span->region, after = region_before(regions, to);
    if (region_before(regions, from) != region) added[count++] = (struct region_start){span->start, region};
    if (after != region) added[count++] = (struct region_start){span->end, after};

    VEC_RESERVE(&regions->starts, regions->starts.count + 2);
    struct region_start *starts = regions->starts.items;
    memmove(starts + from + count, starts + to, (regions->starts.count - to) * sizeof *starts);
    memcpy(starts + from, added, count * sizeof *starts);
    regions->starts.count += count - (to - from);
}

struct trace_span regions_find(const struct regions *regions, uint64_t address)
{
    size_t next = count_up_to(regions, address);
    return (struct trace_span){.start = next ? regions->starts.items[next - 1].address : 0,
                               .end = next < regions->starts.count ? regions->starts.items[next].address : UINT64_MAX,
                               .region = region_before(regions, next)};
}
