#include "tools/memtrace/cache.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/macros.h"

enum {
    SHORTEST_LINE = 16,
    LONGEST_LINE = 4096,
    MOST_WAYS = 1024,
    MOST_LINES = 1 << 24,
    LINE_NUMBER_BITS = 44, /* enough for 48 bits of address; the rest of a tag is the address space */
};

bool cache_geometry_check(struct cache_geometry geometry, struct error *error)
{
    if (geometry.line < SHORTEST_LINE || geometry.line > LONGEST_LINE || !IS_POWER_OF_TWO(geometry.line))
        return error_set(error, "the line must be a power of two from %d to %d bytes", SHORTEST_LINE, LONGEST_LINE);
    if (!geometry.ways || geometry.ways > MOST_WAYS)
        return error_set(error, "the number of ways must be 1 to %d", MOST_WAYS);
    uint64_t set_size = geometry.ways * geometry.line, sets = geometry.size / set_size;
    if (!sets || geometry.size % set_size || !IS_POWER_OF_TWO(sets))
        return error_set(error, "the size must be the number of ways, times the line size, times a power of two");
    return sets * geometry.ways <= MOST_LINES || error_set(error, "the cache must have at most %d lines", MOST_LINES);
}

void cache_init(struct cache *cache, struct cache_geometry geometry)
{
    uint64_t lines = geometry.size / geometry.line;
    *cache = (struct cache){.tags = alloc_zeroed(lines, sizeof *cache->tags),
                            .set_mask = lines / geometry.ways - 1,
                            .ways = geometry.ways,
                            .line_bits = __builtin_ctzll(geometry.line)};
}

void cache_deinit(struct cache *cache)
{
    free(TAKE(cache->tags));
}

static bool line_misses(struct cache *cache, uint32_t space, uint64_t line)
{
    uint64_t *set = cache->tags + (line & cache->set_mask) * cache->ways;
    uint64_t tag = line ^ ((uint64_t)space + 1) << LINE_NUMBER_BITS, displaced = tag;
    for (uint64_t way = 0; way < cache->ways; way++) {
        displaced = EXCHANGE(set[way], displaced);
        if (displaced == tag) return false;
    }
    return true;
}

bool cache_misses(struct cache *cache, uint32_t space, uint64_t address, uint32_t size)
{
    uint64_t first = address >> cache->line_bits, last = (address + size - 1) >> cache->line_bits;
    bool missed = line_misses(cache, space, first);
    while (first++ < last) missed |= line_misses(cache, space, first);
    return missed;
}
