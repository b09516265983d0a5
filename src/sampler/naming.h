/* Finding out what threads are called, without holding them. */
#pragma once

#include "sampler/copier.h"

/* Announces the name of the thread just copied, if it is new. Looks often at first, and then once a second. */
void naming_update(struct copier *copier, struct target *target, struct thread *thread, int64_t now);
