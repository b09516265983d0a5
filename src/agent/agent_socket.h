/* Asking pyprof for a region. */
#pragma once

#include "pyprof/linux/agent.h"

/*
 * Returns the region's descriptor, or -1. This is the one time that an agent waits for pyprof: not at all if that is
 * dead, and for a few seconds if it is stopped, after which errno is ETIMEDOUT. Safe in the child of a fork.
 */
int agent_socket_request(struct agent_socket_key key, uint64_t interpreter_code, uint32_t forked_from);

/* Tells pyprof of a program that is about to start without the agent. It never waits. */
void agent_socket_report_left_out(struct agent_socket_key key, const char *program);
