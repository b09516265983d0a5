/* Adding the trees in an agent's body to the profile. The body is untrusted, and may still be changing. */
#pragma once

#include "resolve/markers.h"
#include "resolve/python_names.h"
#include "tools/calls/duplicate_names.h"
#include "tools/calls/watch.h"

/* The profile that the trees of all processes go into, and the tables that name its frames. */
struct tree_output {
    struct profile *profile;
    uint32_t most_nodes; /* that a body has room for */
    struct python_names names;
    struct duplicate_names duplicates;
    struct markers markers;
};

/* `end` is when counting ended, on the monotonic clock. */
void tree_reader_read(struct tree_output *output, const struct agent_process *agent, uint32_t process,
                      const struct watch *watch, int64_t end);
