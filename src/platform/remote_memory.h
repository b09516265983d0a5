/* Reading another process's memory. Nothing here writes to it or stops it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"

struct remote_range {
    uint64_t address;
    size_t size;
    void *buffer;
};

/* Returns how many bytes could be read from `address` on. With none, errno says why. */
size_t remote_read(process_id pid, uint64_t address, void *buffer, size_t size);

/* Reads ranges in order with few system calls. Returns how many were read whole before the first that was not. */
size_t remote_read_ranges(process_id pid, const struct remote_range *ranges, size_t count);

/* Whether the system refuses the quick way to read, as a sandbox may. Reads then take a slower way. */
bool remote_call_is_refused(void);
