/* pyprof's own messages. They go to stderr, a line each, and nothing in them can steer the terminal. */
#pragma once

#include "util/libc.h"

void message_note(const char *format, ...) PRINTF_FORMAT(1, 2);
void message_error(const char *format, ...) PRINTF_FORMAT(1, 2);
