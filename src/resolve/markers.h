/* The frames in square brackets, which stand for something other than a function. */
#pragma once

#include "profile/profile.h"
#include "pyprof/records.h"

enum marker {
    MARKER_ARENA,
    MARKER_AWAIT,
    MARKER_GC,
    MARKER_INTERPRETER,
    MARKER_NATIVE_THREAD,
    MARKER_OTHER_THREADS,
    MARKER_TRUNCATED,
    MARKER_UNREADABLE,
    MARKER_UNSAMPLED,
    MARKER_UNSTABLE,
    MARKER_UNWIND_FAILED,
};

struct markers {
    struct profile *profile;
    struct map frames;
};

void markers_deinit(struct markers *markers);
uint32_t markers_frame(struct markers *markers, enum marker marker);
uint32_t markers_wait_frame(struct markers *markers, struct wait_reason wait);
/* `task NAME`. The numbers in asyncio's default names become N, so that similar tasks add up. */
uint32_t markers_task_frame(struct markers *markers, const char *name, size_t size);
