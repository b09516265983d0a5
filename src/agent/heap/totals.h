/* The sums in the shared body: for each site, for the process, and over time. All of it needs the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts the clock, in an empty body. */
void totals_open(void);
/* Nanoseconds since then, as of the last change. */
uint64_t totals_time(void);

/* `id` is a site's. */
void totals_count_allocation(uint32_t id, uint64_t bytes, uint64_t blocks);
void totals_add_live(uint32_t id, uint64_t bytes, uint32_t blocks);

/* A resize removes a block from the totals for a moment, which must not make its site look short-lived. */
enum release {
    RELEASE_FREE,
    RELEASE_RESIZE,
};
void totals_remove_live(uint32_t id, uint64_t bytes, int64_t blocks, enum release release);
/* RELEASE_FREE does this itself. After RELEASE_RESIZE, call it once the new block has been added. */
void totals_note_low_point(uint32_t id);

/* Notes what is live as the interpreter begins to shut down, or forgets that when it has been started again. */
void totals_set_shutdown(bool shutting_down);
