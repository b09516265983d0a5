/* The interpreter's ways of telling of calls. */
#pragma once

#include <stdbool.h>

/* Both need the GIL. */
struct hooks {
    bool (*install)(void);  /* or changes nothing and returns agent_fail() */
    void (*remove)(void);   /* afterwards no hook is under way */
    void *profile_function; /* what stands in the state of a thread that is counted, if anything does */
};

/* sys.monitoring, which covers every thread and has room for several tools. */
extern const struct hooks monitoring_hooks;
/* Before that: the one profile function that each thread has, helped by gateways.h. */
extern const struct hooks profiling_hooks;
