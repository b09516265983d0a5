/* The kernel's figures for the memory of the processes, which are reported as a check on the agent's. */
#pragma once

#include "platform/ids.h"
#include "tools/heap/weights.h"

/* Of one process, or summed over several. */
struct resident_memory {
    struct heap_resident first, last;
    uint64_t most;
    uint64_t agent; /* the part of `last` that is the agent's own */
    size_t processes;
};

void resident_memory_init(struct resident_memory *memory, process_id pid);
/* Call while the process lives. It does nothing once the agent has stored its own final reading. */
void resident_memory_update(struct resident_memory *memory, process_id pid, const struct heap_body *body);
/* Adds the final figures of one process to `sum`. */
void resident_memory_add(struct resident_memory *sum, struct resident_memory *memory, const struct heap_body *body);

/* Adds a note with the figures, and another if they disagree with the agent's. */
void resident_memory_note(const struct resident_memory *sum, const struct heap_sums *sums, bool attached,
                          struct profile *profile);
