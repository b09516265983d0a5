/* Interns records in the shared body: see pyprof/linux/heap.h. All of it needs the lock. */
#pragma once

#include <stddef.h>

#include "agent/interpreter.h"
#include "pyprof/linux/heap.h"

enum {
    RECORDS_FIRST_MAPPED = AGENT_BODY_OFFSET
};
_Static_assert(sizeof(struct heap_body) < RECORDS_FIRST_MAPPED,
               "the first mapping holds all of the body but the records");

/*
 * A second mapping of the body, only as large as needed, because even untouched addresses count against RLIMIT_AS. It
 * moves as it grows, so a pointer to a record is valid only until the next one is interned.
 */
extern struct heap_body *records_view __attribute__((visibility("hidden")));

static inline struct heap_body *shared_body(void)
{
    return agent_body;
}

static inline struct record *records_get(uint32_t id)
{
    return (struct record *)&records_view->records[id];
}

static inline struct heap_site *records_site(uint32_t id)
{
    return (struct heap_site *)records_get(id)->body;
}

/* Starts over, in an empty body. Fails without memory. */
bool records_open(void);
void records_close(void);

/*
 * The id of the record of this type that starts with `key`. A new one has zeros after it, up to `size`. The key is a
 * whole number of words. Returns 0 if there is no room, and from then on for every new record.
 */
uint32_t records_intern(enum heap_record_type type, const void *key, size_t key_size, size_t size);

/* Returns the first site after `id`, or 0 if there is none. Pass 0 for the first site of all. */
uint32_t records_next_site(uint32_t id);
