/*
 * Keeps a preloaded agent out of programs that it would harm. The library interposes the C library's functions that
 * start a program, and removes itself from the environment of any program that could not load it.
 */
#pragma once

#include <stdbool.h>

#include "pyprof/linux/agent.h"

#define PRELOAD "LD_PRELOAD"

/* Until this is called, the functions pass everything through. `own_library` is our entry in LD_PRELOAD. */
void exec_guard(const char *own_library, struct agent_socket_key own_socket, bool reports);

/* Takes the agent out of this process's own environment. */
void exec_clean_environment(void);
