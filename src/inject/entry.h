/* Loading an agent into a running process. docs/agent.md tells the whole story. */
#pragma once

#include "inject/injection.h"

struct entry {
    int region_fd;
    int memory;
    uint64_t entrance;
};

/* On success the agent is loaded, and waits for a few seconds for entry_confirm(). */
bool entry_begin(struct entry *entry, const struct entry_request *request, struct error *error);
/* Tells it that the header is filled in. Without this it gives up. */
void entry_confirm(const struct entry *entry);
void entry_end(struct entry *entry);
