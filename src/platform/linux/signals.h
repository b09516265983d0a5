/* Signals that are kept blocked, and taken when it suits. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

sigset_t signals_only(int signal);
/* Whether the signal was waiting, or came within `patience` nanoseconds. */
bool signals_take(int signal, int64_t patience);
