/* Sampling the asyncio tasks that are suspended, beside whichever engine samples the threads. */
#pragma once

#include "sampler/engine.h"

struct task_poller;

struct task_poller *task_poller_create(const struct engine_context *context);
void task_poller_destroy(struct task_poller *poller);

/* Sends a RECORD_TASK for each suspended task if a tick is due, and returns the time of the next. */
int64_t task_poller_step(struct task_poller *poller, int64_t now);
