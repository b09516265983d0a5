/* pyprof's own messages. They go to stderr, a line each, and nothing in them can steer the terminal. */
#pragma once

void message_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
void message_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
