/* Whether a recording goes on for the descendants that outlive the processes that the user named. */
#pragma once

#include "sampler/process_tree.h"

/* A process that has only just been made may be about to become a daemon, or to start Python. */
#define SURVIVOR_GRACE (300 * MILLISECOND)

/* After attaching, any Python process is reason enough. */
bool survivors_of_attach(const struct process_tree *tree, int64_t now);
/*
 * After a command, which was started in `session`, only a daemon is, or a Python process that goes on working. A worker
 * that was left behind, and waits for ever, is not.
 */
bool survivors_of_command(const struct process_tree *tree, process_id session, int64_t now);
