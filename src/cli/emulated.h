/* What the commands that run under the Valgrind tool have in common: the run, and what they say of it. */
#pragma once

#include "session/supervisor.h"
#include "tools/valgrind_host/emulation.h"

struct emulated_run {
    struct emulation emulation;
    struct supervisor supervisor;
    struct launch launch;
};

/*
 * Starts the command. Returns 0, or else says why not and returns the exit status; then there is nothing to finish.
 * The options and the run must stay where they are.
 */
int emulated_start(struct emulated_run *run, const struct emulation_options *options);
/*
 * Passes signals on, and returns once the command has ended or the receiver has enough. Programs that outlast the
 * command, or a signal to stop, get a few seconds more and are then cut off.
 */
void emulated_serve(struct emulated_run *run, struct receiver *receiver);
/* Sees the command out, frees everything, and returns pyprof's exit status. */
int emulated_finish(struct emulated_run *run, enum exit_policy policy, bool succeeded);

/* Call after emulated_serve(). Returns false, with the reason, if there was nothing to measure. */
bool emulated_check(const struct emulation *emulation, struct error *error);
/* Adds a note for each way in which the results are incomplete. */
void emulated_add_notes(const struct emulation *emulation, struct profile *profile);
