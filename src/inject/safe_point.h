/* Whether a thread can call pthread_create() where it stands, with no risk of deadlock or damage. */
#pragma once

#include "inject/target_libraries.h"
#include "platform/linux/proc.h"
#include "platform/thread_stop.h"

/* Appends the threads that are worth stopping, the main one first. Nothing here disturbs any. */
void safe_point_candidates(const struct target_libraries *libraries, pid_list *candidates, bool *saw_stopped);

/* For a stopped thread, on whose stack a frame of `frame_room` bytes is to be planted. */
bool safe_point_holds(struct target_libraries *libraries, const struct thread_stop *stop, size_t frame_room);
