/* The sums in the shared body: for each site, for the process, and over time. All of it needs the lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts the clock, in an empty body. */
void totals_open(void);

/* `id` is a site's. */
void totals_count_allocation(uint32_t id, uint64_t bytes, uint64_t blocks);
void totals_change_live(uint32_t id, int64_t bytes, int64_t blocks);

/* Notes what is live as the interpreter begins to shut down, or forgets that when it has been started again. */
void totals_set_shutdown(bool shutting_down);
