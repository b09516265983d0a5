#include "binary/range_index.h"

#include "util/alloc.h"
#include "util/macros.h"

struct indexed_range {
    uint64_t start, end;
    uint64_t highest_end; /* of this range and those before it */
    size_t number;
};

void range_index_add(struct range_index *index, struct address_range range, size_t number)
{
    VEC_PUSH(&index->ranges, (struct indexed_range){.start = range.start, .end = range.end, .number = number});
}

static int compare_starts(const void *first, const void *second)
{
    const struct indexed_range *a = first, *b = second;
    return COMPARE(a->start, b->start);
}

void range_index_sort(struct range_index *index)
{
    if (!index->ranges.count) return;
    qsort(index->ranges.items, index->ranges.count, sizeof(struct indexed_range), compare_starts);
    uint64_t highest_end = 0;
    VEC_EACH (range, &index->ranges) range->highest_end = highest_end = MAX(highest_end, range->end);
}

bool range_index_find(const struct range_index *index, uint64_t address, size_t *number)
{
    const struct indexed_range *ranges = index->ranges.items;
    size_t low = VEC_COUNT_LEADING(range, &index->ranges, range->start <= address);
    bool found = false;
    while (low-- > 0 && ranges[low].highest_end > address) {
        if (ranges[low].end <= address || (found && ranges[low].number < *number)) continue;
        *number = ranges[low].number;
        found = true;
    }
    return found;
}

void range_index_deinit(struct range_index *index)
{
    VEC_FREE(&index->ranges);
}
