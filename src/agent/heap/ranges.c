#include "agent/heap/ranges.h"

#include <string.h>
#include <sys/param.h>

enum {
    FIRST_CAPACITY = 1024
};

/* From the highest address down, the order in which the kernel hands them out. */
static struct list {
    struct block *items;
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

bool ranges_add(const struct block *range)
{
    if (!make_room()) return false;
    size_t i = first_below(range->address);
    memmove(&live.items[i + 1], &live.items[i], (live.count++ - i) * sizeof *live.items);
    live.items[i] = *range;
    return true;
}

bool ranges_cut(uint64_t start, uint64_t end, struct piece *piece)
{
    size_t i = first_below(end);
    if (i == live.count || live.items[i].address + live.items[i].bytes <= start) return false;
    const struct block whole = live.items[i];
    *piece = (struct piece){whole.bytes, 1, whole.site};
    memmove(&live.items[i], &live.items[i + 1], (--live.count - i) * sizeof *live.items);

    uint64_t last = whole.address + whole.bytes;
    const struct block rests[] = {{whole.address, start > whole.address ? start - whole.address : 0, 1, whole.site},
                                  {end, last > end ? last - end : 0, 1, whole.site}};
    for (const struct block *rest = rests; rest < rests + 2; rest++) {
        if (!rest->bytes || !ranges_add(rest)) continue;
        piece->bytes -= rest->bytes;
        piece->count--;
    }
    return true;
}
