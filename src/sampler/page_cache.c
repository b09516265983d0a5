#include "sampler/page_cache.h"

#include <string.h>

#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    PAGE = 4096,
    POOL_PAGES = 512,
    MARGIN = 256 /* fetched on both sides of what was used, since a stack's end moves */
};

struct cached_page {
    struct page_part held;
    uint32_t used_start, used_end;
};

static uint8_t *bytes_of(const struct page_cache *cache, const struct cached_page *page)
{
    return cache->pool + (size_t)(page - cache->pages) * PAGE;
}

static void forget(struct page_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++) map_remove(&cache->by_address, cache->pages[i].held.address);
    cache->count = 0;
    cache->latest = NULL;
}

static struct cached_page *add_page(struct page_cache *cache, struct page_part held)
{
    if (cache->count == POOL_PAGES) forget(cache);
    struct cached_page *page = &cache->pages[cache->count++];
    *page = (struct cached_page){.held = held, .used_start = PAGE};
    map_put_pointer(&cache->by_address, held.address, page);
    return page;
}

static const uint8_t *fetch(struct page_cache *cache, struct page_part wanted)
{
    struct cached_page *page = cache->latest;
    if (!page || page->held.address != wanted.address) page = map_get_pointer(&cache->by_address, wanted.address);
    if (!page) page = add_page(cache, (struct page_part){.address = wanted.address});
    if (wanted.start < page->held.start || wanted.end > page->held.end) {
        if (!wanted.address || remote_read(cache->tid, wanted.address, bytes_of(cache, page), PAGE) != PAGE)
            return NULL;
        page->held = (struct page_part){wanted.address, 0, PAGE};
    }
    page->used_start = MIN(page->used_start, wanted.start);
    page->used_end = MAX(page->used_end, wanted.end);
    cache->latest = page;
    return bytes_of(cache, page) + wanted.start;
}

static bool read_cached(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct page_cache *cache = (struct page_cache *)memory;
    while (size) {
        uint32_t offset = address % PAGE, length = (uint32_t)MIN(size, PAGE - offset);
        const uint8_t *bytes = fetch(cache, (struct page_part){address - offset, offset, offset + length});
        if (!bytes) return false;
        buffer = mempcpy(buffer, bytes, length);
        address += length;
        size -= length;
    }
    return true;
}

void page_cache_init(struct page_cache *cache)
{
    *cache = (struct page_cache){
        .memory.read = read_cached,
        .pool = alloc_zeroed(POOL_PAGES, PAGE),
        .pages = alloc_zeroed(POOL_PAGES, sizeof *cache->pages),
    };
}

void page_cache_deinit(struct page_cache *cache)
{
    free(cache->pool);
    free(cache->pages);
    map_deinit(&cache->by_address);
}

/* Parts that touch go in one range, which the kernel looks up once. */
static void prefetch(struct page_cache *cache, const page_list *expected)
{
    struct remote_range ranges[POOL_PAGES];
    size_t parts_before[POOL_PAGES + 1] = {0}, count = 0;
    for (size_t i = 0; i < expected->count; i++) {
        struct page_part part = expected->items[i];
        uint64_t address = part.address + part.start;
        if (!count || ranges[count - 1].address + ranges[count - 1].size != address)
            ranges[count++] = (struct remote_range){address, 0, cache->pool + i * PAGE + part.start};
        ranges[count - 1].size += part.end - part.start;
        parts_before[count] = i + 1;
    }
    size_t arrived = parts_before[remote_read_ranges(cache->tid, ranges, count)];
    for (size_t i = 0; i < arrived; i++) add_page(cache, expected->items[i]);
}

struct memory *page_cache_begin(struct page_cache *cache, thread_id tid, const page_list *expected)
{
    forget(cache);
    cache->tid = tid;
    if (expected) prefetch(cache, expected);
    return &cache->memory;
}

void page_cache_refresh(struct memory *memory)
{
    forget((struct page_cache *)memory);
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = ((const struct page_part *)a)->address, right = ((const struct page_part *)b)->address;
    return COMPARE(left, right);
}

void page_cache_used(const struct page_cache *cache, page_list *used)
{
    used->count = 0;
    for (const struct cached_page *page = cache->pages; page < cache->pages + cache->count; page++)
        if (page->used_end)
            VEC_PUSH(used, (struct page_part){page->held.address, MAX(page->used_start, MARGIN) - MARGIN,
                                              MIN(page->used_end + MARGIN, PAGE)});
    if (used->count) qsort(used->items, used->count, sizeof *used->items, compare_addresses);
}
