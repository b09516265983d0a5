/*
 * `record --control`: how the Python modules steer a recording of their own process.
 *
 * pyprof leaves its parent, so that the program never sees it as a child, prints its id, and waits for a byte on stdin:
 * meanwhile the program allows it to attach. It then prints `sampling`, and at the end its exit status. Orders come as
 * datagrams to the abstract socket `pyprof.ID`, and are answered `yes` or `no`: `pause` and `resume`, for the process
 * that sends them, and `stop`, from the target alone.
 */
#pragma once

#include "session/session.h"

/* Returns the socket, in the process that carries on; or -1. */
int control_open(struct error *error);
/* Prints a line for the program. */
void control_tell(const char *line);
/* Carries out the orders that are waiting. */
void control_serve(int socket, struct session *session);
