/* Whether a thread can call pthread_create() where it stands, with no risk of deadlock or damage. */
#pragma once

#include "os/trace.h"
#include "visit/survey.h"

/* Whether this is a wait that neither the loader nor malloc makes, and that loses nothing by an interruption. */
bool safe_point_allows_wait(long syscall, const uint64_t arguments[6]);

/* For a stopped thread, on whose stack a frame of `frame_room` bytes is to be planted. */
bool safe_point_holds(struct survey *survey, const struct trace *trace, size_t frame_room);
