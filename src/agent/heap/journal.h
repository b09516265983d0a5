/* Interning records in the shared journal: see pyprof/heap.h. All of it needs the lock. */
#pragma once

#include <stddef.h>

#include "agent/link.h"
#include "pyprof/heap.h"

static inline struct heap_body *journal_body(void)
{
    return link_body;
}

static inline struct record *journal_record(uint32_t id)
{
    return (struct record *)&journal_body()->journal[id];
}

static inline struct heap_site *journal_site(uint32_t id)
{
    return (struct heap_site *)journal_record(id)->body;
}

/* Starts over, in an empty body. */
void journal_open(void);
void journal_close(void);

/*
 * The id of the record of this type that starts with `key`. A new one has zeros after it, up to `size`. The key is a
 * whole number of words. Returns 0 if there is no room, and from then on for every new record.
 */
uint32_t journal_intern(enum heap_record_type type, const void *key, size_t key_size, size_t size);

/* The first site after `id`, which may be 0; or 0. */
uint32_t journal_next_site(uint32_t id);
