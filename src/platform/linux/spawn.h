/* Forking a process that has a channel to its parent. */
#pragma once

#include <sys/types.h>

#include "util/error.h"

/* Returns in both processes, as fork() does. Each gets its end of a socket pair, which an exec closes. */
bool spawn_with_channel(pid_t *pid, int *channel, struct error *error);
