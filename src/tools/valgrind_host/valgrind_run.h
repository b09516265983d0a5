/* The run of a command under the Valgrind tool, for `count` and `memtrace`, and the messages about it. */
#pragma once

#include "tools/valgrind_host/emulation.h"

struct valgrind_run {
    struct emulation emulation;
    struct event_loop loop;
};

/*
 * Starts the command, and returns 0. After a failure it prints the reason and returns the exit status, and there is
 * nothing to finish. The options and the run must stay at their addresses.
 */
int valgrind_run_start(struct valgrind_run *run, const struct emulation_options *options);
/*
 * Serves the programs until the command has ended or the receiver has enough. Programs that still run after the command
 * has ended, or after an interrupt, get a few seconds more and are then disconnected.
 */
void valgrind_run_serve(struct valgrind_run *run, struct receiver *receiver);
/* Waits for the command, frees everything, and returns pyprof's exit status. */
int valgrind_run_finish(struct valgrind_run *run, bool succeeded);

/* Call after valgrind_run_serve(). Returns false, with the reason, if there was nothing to measure. */
bool valgrind_run_check(const struct emulation *emulation, struct error *error);
/* Adds a note for each way in which the results are incomplete. */
void valgrind_run_add_notes(const struct emulation *emulation, struct profile *profile);
