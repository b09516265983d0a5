/* Loads an agent into a running process, and obtains its region. docs/agent.md describes all the steps. */
#pragma once

#include "inject/injection.h"

struct handshake {
    int region_fd;
    int memory;
    uint64_t address;
};

/* On success the agent is loaded, and waits for a few seconds for handshake_confirm(). */
bool handshake_begin(struct handshake *handshake, const struct injection_request *request, struct error *error);
/* Tells the agent that the header is filled in. Without this the agent gives up. */
void handshake_confirm(const struct handshake *handshake);
void handshake_end(struct handshake *handshake);
