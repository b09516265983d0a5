/* Signals that are kept blocked, and taken by an explicit call. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

sigset_t signals_only(int signal);
/* Whether the signal was waiting, or came within `timeout` nanoseconds. */
bool signals_take(int signal, int64_t timeout);
