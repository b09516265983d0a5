/* The read engine without its ticks, for a caller that chooses when to copy a thread. Creating it never fails. */
#pragma once

#include "sampler/poller.h"

void *engine_read_create(const struct engine_context *context, struct error *error);
void engine_read_destroy(void *poller);
/* Starts a snapshot, in the poller's copier, of a thread that runs meanwhile. */
void engine_read_copy(struct poller *poller, struct target *target, struct thread *thread);
