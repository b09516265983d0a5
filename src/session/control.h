/*
 * `record --control`: how the Python modules control a recording of their own process.
 *
 * pyprof leaves its parent, so that the program never sees it as a child. It prints its id, and waits for a byte on
 * stdin, which gives the program time to allow the attach. It then prints `sampling`, and at the end its exit status.
 * Requests come as messages to the address `pyprof.ID`, and are answered with `yes` or `no`. `pause` and `resume` apply
 * to the process that sends them. Only the target may send `stop`.
 */
#pragma once

#include "session/session.h"

/* Returns only in the process that goes on. The source is ready when there are requests; events_close() closes it. */
bool control_open(struct event_source *requests, struct error *error);
/* Prints a line for the program. */
void control_tell(const char *line);
/* Carries out the requests that are waiting. */
void control_serve(const struct event_source *requests, struct session *session);
