/* Finding out what threads are called, without stopping them. */
#pragma once

#include "sampler/target.h"
#include "util/bytes.h"

/* All zeros is ready, but for `pages`. */
struct naming {
    struct page_cache *pages;
    /* NULL, or a cache that is kept for a whole process and tried first. A dump names all threads at one moment, and
     * their names lie on much the same pages. */
    struct page_cache *kept_pages;
    byte_buffer name;
};

void naming_deinit(struct naming *naming);

/*
 * Sends the thread's name if it has changed: the threading module's, or else the system's. It looks often at first, and
 * then once a second. `runtime` holds `tstate`, or is NULL if the thread runs no Python.
 */
void naming_update(struct naming *naming, struct target *target, struct thread *thread, struct target_runtime *runtime,
                   const struct tstate *tstate, int64_t now);
