/* The frames in square brackets, which stand for something other than a function. */
#pragma once

#include "profile/profile.h"
#include "pyprof/records.h"

enum marker {
    MARKER_GC,
    MARKER_INTERPRETER,
    MARKER_NATIVE_THREAD,
    MARKER_TRUNCATED,
    MARKER_UNREADABLE,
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
