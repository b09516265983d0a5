/* The agent's own memory, which must not come from the allocator that it watches. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The agent's thread-local variables. Any other model may call malloc at first use. */
#define THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))

/* Zeroed, and absent from the child of a fork. NULL on failure. */
void *pages_map(size_t size);
void pages_unmap(void *pages, size_t size);
/* How much is mapped. The child of a fork must reset it. */
extern uint64_t pages_mapped __attribute__((visibility("hidden")));

/* Zeroes a static variable, and gives its whole pages back. */
void pages_clear(void *variable, size_t size);

uint64_t pages_size(void);
