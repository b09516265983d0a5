/* What is copied into a running process: the bootstrap's code, then its argument with the agent's library. */
#pragma once

#include "inject/target_libraries.h"

enum {
    PAYLOAD_CODE_SIZE = AGENT_BODY_OFFSET
};

struct payload {
    struct bootstrap *bootstrap;
    size_t size; /* of the whole mapping */
};

bool payload_init(struct payload *payload, const char *path, size_t body_size, const struct target_libraries *libraries,
                  struct error *error);
void payload_deinit(struct payload *payload);

/* Writes it to a mapping at `base`. Returns the address there of bootstrap_spawn(), or 0. */
uint64_t payload_write(struct payload *payload, int memory, uint64_t base);
