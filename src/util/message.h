/* pyprof's own messages. They go to stderr, a line each, with control characters replaced. */
#pragma once

#include "util/libc.h"

void message_note(const char *format, ...) PRINTF_FORMAT(1, 2);
void message_error(const char *format, ...) PRINTF_FORMAT(1, 2);
