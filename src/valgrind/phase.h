/* Whether a thread is measured: the script's beginning and end, and the function that --only names. */
#pragma once

#include "valgrind/python_thread.h"

extern struct phase_options {
    bool whole_process, only;
} phase_options;

/* A thread that the script starts belongs to the script until it ends, even after the script's last line. */
void phase_begin(struct python_thread *thread, struct python_thread *creator);
/* Call before each of the thread's time slices, during which no other thread runs. `threads` includes it. */
void phase_resume(struct python_thread *thread, const struct python_thread *threads, size_t count);
/* Call after each change of the frames. */
void phase_update(const struct layout *layout, struct python_thread *thread, struct python_change change);
