/* The agent's side of the agent socket, where a launched or forked process asks pyprof for a region. */
#pragma once

#include "pyprof/linux/agent.h"

/*
 * Returns the region's descriptor, or -1. This is the only time that an agent waits for pyprof. It fails at once if
 * pyprof is dead, and with ETIMEDOUT after a few seconds if pyprof is stopped. Safe in the child of a fork.
 */
int agent_socket_request(struct agent_socket_key key, uint64_t interpreter_code, uint32_t forked_from);

/* Tells pyprof of a program that is about to start without the agent. It never waits. */
void agent_socket_report_left_out(struct agent_socket_key key, const char *program);
