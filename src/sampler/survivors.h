/* Whether a recording goes on for the descendants that outlive the processes that the user named. */
#pragma once

#include "sampler/process_tree.h"

/* A process that has only just been made may be about to become a daemon, or to start Python. */
#define SURVIVOR_GRACE (300 * MILLISECOND)

/* After attaching, it goes on while any Python process is left. */
bool survivors_of_attach(const struct process_tree *tree, int64_t now);
/*
 * After a command, which was started in `session`, it goes on only for a Python process that is a daemon or still
 * uses the CPU. A worker that was left behind, and waits for ever, does not count.
 */
bool survivors_of_command(const struct process_tree *tree, process_id session, int64_t now);
