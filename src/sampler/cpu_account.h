/* Comparing the samples with the CPU time that the system has counted, and sending the difference as [unsampled]. */
#pragma once

#include "sampler/engine.h"
#include "sampler/unsampled.h"

struct cpu_account {
    struct engine_context context;
    struct unsampled unsampled;
    int64_t next_reading, sent_until;
};

void cpu_account_init(struct cpu_account *account, const struct engine_context *context, int64_t now);
/* Call after each of the engine's steps, with its state. */
void cpu_account_update(struct cpu_account *account, const struct engine *engine, void *state, int64_t now);
/* Call when sampling ends: stopping an engine can take a tenth of a second, which no sample would explain. */
void cpu_account_stop(struct cpu_account *account);
/* Call once the last samples are sent. */
void cpu_account_finish(struct cpu_account *account, int64_t now);
