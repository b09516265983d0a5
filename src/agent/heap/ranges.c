#include "agent/heap/ranges.h"

#include <string.h>

#include "util/macros.h"

enum {
    FIRST_CAPACITY = 1024
};

/* From the highest address down, the order in which the kernel hands them out. */
static struct list {
    struct range *items;
    size_t count, capacity;
} live;

void ranges_open(void)
{
    live = (struct list){0};
}

void ranges_close(void)
{
    pages_unmap(live.items, live.capacity * sizeof *live.items);
    ranges_open();
}

static size_t first_below(uint64_t address)
{
    size_t low = 0, high = live.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (live.items[middle].address < address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static bool make_room(void)
{
    if (live.count < live.capacity) return true;
    struct list larger = {.count = live.count, .capacity = MAX(2 * live.capacity, FIRST_CAPACITY)};
    larger.items = pages_map(larger.capacity * sizeof *larger.items);
    if (!larger.items) return false;
    if (live.count) memcpy(larger.items, live.items, live.count * sizeof *live.items);
    ranges_close();
    live = larger;
    return true;
}

bool ranges_add(const struct range *range)
{
    if (!make_room()) return false;
    size_t i = first_below(range->address);
    memmove(&live.items[i + 1], &live.items[i], (live.count++ - i) * sizeof *live.items);
    live.items[i] = *range;
    return true;
}

bool ranges_overlap(uint64_t start, uint64_t end)
{
    size_t i = first_below(end);
    return i < live.count && live.items[i].address + live.items[i].size > start;
}

void ranges_each(void (*visit)(struct range *range))
{
    for (size_t i = 0; i < live.count; i++) visit(&live.items[i]);
}

bool ranges_cut(uint64_t start, uint64_t end, uint64_t (*weigh)(const struct range *piece), struct piece *piece)
{
    if (!ranges_overlap(start, end)) return false;
    size_t i = first_below(end);
    const struct range whole = live.items[i];
    memmove(&live.items[i], &live.items[i + 1], (--live.count - i) * sizeof *live.items);

    uint64_t last = whole.address + whole.size;
    start = MAX(start, whole.address);
    end = MIN(end, last);
    uint64_t weight = weigh(&(struct range){start, end - start, 0, whole.site, false});
    *piece = (struct piece){whole.weight, weight - MIN(weight, whole.weight), 1, whole.site};
    struct range rests[] = {{whole.address, start - whole.address, 0, whole.site, false},
                            {end, last - end, 0, whole.site, false}};
    for (struct range *rest = rests; rest < rests + 2; rest++) {
        rest->weight = MIN(rest->size, piece->weight - MIN(weight, piece->weight));
        if (!rest->size || !ranges_add(rest)) continue;
        piece->weight -= rest->weight;
        piece->count--;
    }
    return true;
}
