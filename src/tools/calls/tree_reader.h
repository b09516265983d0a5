/* Adding the trees in an agent's body to the profile. The body is untrusted, and may still be changing. */
#pragma once

#include "tools/calls/collector.h"
#include "tools/calls/watch.h"

/* `end` is when counting ended, on the monotonic clock. */
void tree_reader_read(struct calls_collector *collector, const struct agent_process *agent, uint32_t process,
                      const struct watch *watch, int64_t end);
