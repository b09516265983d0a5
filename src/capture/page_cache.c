#include "capture/page_cache.h"

#include <string.h>
#include <sys/param.h>

#include "os/remote.h"
#include "util/alloc.h"

enum {
    PAGE = 4096,
    POOL_PAGES = 512
};

struct cached_page {
    uint64_t address;
    bool used;
};

static uint8_t *bytes_of(const struct page_cache *cache, const struct cached_page *page)
{
    return cache->pool + (size_t)(page - cache->pages) * PAGE;
}

static void forget(struct page_cache *cache)
{
    for (size_t i = 0; i < cache->count; i++) map_remove(&cache->by_address, cache->pages[i].address);
    cache->count = 0;
    cache->latest = NULL;
}

/* Enters the page whose bytes were read into the next free place. */
static struct cached_page *admit(struct page_cache *cache, uint64_t address)
{
    struct cached_page *page = &cache->pages[cache->count++];
    *page = (struct cached_page){.address = address};
    map_put_pointer(&cache->by_address, address, page);
    return page;
}

static const uint8_t *fetch(struct page_cache *cache, uint64_t address)
{
    if (cache->latest && cache->latest->address == address) return bytes_of(cache, cache->latest);
    struct cached_page *page = map_get_pointer(&cache->by_address, address);
    if (!page) {
        if (cache->count == POOL_PAGES) forget(cache);
        if (!address || remote_read(cache->tid, address, cache->pool + cache->count * PAGE, PAGE) != PAGE) return NULL;
        page = admit(cache, address);
    }
    page->used = true;
    cache->latest = page;
    return bytes_of(cache, page);
}

static bool read_cached(struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    struct page_cache *cache = (struct page_cache *)memory;
    while (size) {
        size_t offset = address % PAGE, length = MIN(size, PAGE - offset);
        const uint8_t *bytes = fetch(cache, address - offset);
        if (!bytes) return false;
        buffer = mempcpy(buffer, bytes + offset, length);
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

/* Neighbouring pages go in one range, which the kernel looks up once. */
static void prefetch(struct page_cache *cache, const page_list *expected)
{
    struct remote_range ranges[POOL_PAGES];
    size_t count = 0;
    for (size_t i = 0; i < expected->count; i++) {
        if (i && expected->items[i] == expected->items[i - 1] + PAGE)
            ranges[count - 1].size += PAGE;
        else
            ranges[count++] = (struct remote_range){expected->items[i], PAGE, cache->pool + i * PAGE};
    }
    size_t arrived = remote_read_ranges(cache->tid, ranges, count);
    for (size_t i = 0; i < arrived; i++)
        for (size_t offset = 0; offset < ranges[i].size; offset += PAGE) admit(cache, ranges[i].address + offset);
}

struct memory *page_cache_begin(struct page_cache *cache, pid_t tid, const page_list *expected)
{
    forget(cache);
    cache->tid = tid;
    if (expected) prefetch(cache, expected);
    return &cache->memory;
}

static int compare_addresses(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

void page_cache_used(const struct page_cache *cache, page_list *used)
{
    used->count = 0;
    for (size_t i = 0; i < cache->count; i++)
        if (cache->pages[i].used) VEC_PUSH(used, cache->pages[i].address);
    if (used->count) qsort(used->items, used->count, sizeof *used->items, compare_addresses);
}
