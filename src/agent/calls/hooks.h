/* The two mechanisms by which the interpreter can report calls. */
#pragma once

#include <stdbool.h>

/* Both need the GIL. */
struct hooks {
    bool (*install)(void);  /* or changes nothing and returns agent_fail() */
    void (*remove)(void);   /* afterwards no hook is under way */
    void *profile_function; /* what a counted thread has as its profile function, or NULL */
};

/* sys.monitoring, which covers every thread and has room for several tools. */
extern const struct hooks monitoring_hooks;
/* Before 3.12: the one profile function that each thread has, together with frame_hooks.h. */
extern const struct hooks profiling_hooks;
