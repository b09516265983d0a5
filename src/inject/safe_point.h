/* Decides whether a thread can call pthread_create() where it is now, with no risk of deadlock or damage. */
#pragma once

#include "inject/target_libraries.h"
#include "platform/linux/proc.h"
#include "platform/thread_stop.h"

/* Appends the threads that are worth stopping, the main one first. It disturbs no thread. */
void safe_point_candidates(const struct target_libraries *libraries, pid_list *candidates, bool *saw_stopped);

/* Whether a stopped thread is at a safe point, with stack to spare for a signal frame of `frame_room` bytes. */
bool safe_point_holds(struct target_libraries *libraries, const struct thread_stop *stop, size_t frame_room);
