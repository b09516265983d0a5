/*
 * The target's memory for the length of one reading. A thread's next stack lies mostly on the pages that its last one
 * did, so those are fetched ahead in one system call, and the thread stands still for less time.
 */
#pragma once

#include "cpython/memory.h"
#include "platform/ids.h"
#include "util/map.h"
#include "util/vec.h"

struct page_part {
    uint64_t address;
    uint32_t start, end; /* within the page */
};

typedef VEC(struct page_part) page_list;

struct page_cache {
    struct memory memory;
    thread_id tid;
    uint8_t *pool;
    struct cached_page *pages;
    size_t count;
    struct map by_address;
    struct cached_page *latest;
};

void page_cache_init(struct page_cache *cache);
void page_cache_deinit(struct page_cache *cache);

/* Forgets everything, and reads through thread `tid` from now on. `expected` may be NULL. */
struct memory *page_cache_begin(struct page_cache *cache, thread_id tid, const page_list *expected);
/* Forgets everything, so that what is read next is fresh. `memory` is a page cache's. */
void page_cache_refresh(struct memory *memory);
/* Replaces `used` with the parts of pages read since then. */
void page_cache_used(const struct page_cache *cache, page_list *used);
