/* Adding the trees in an agent's body to the profile. The body is untrusted, and may still be changing. */
#pragma once

#include "calls/gatherer.h"
#include "calls/watch.h"

/* `end` is when counting ended, on the monotonic clock. */
void harvest_trees(struct gatherer *gatherer, const struct guest *guest, uint32_t process, const struct watch *watch,
                   int64_t end);
