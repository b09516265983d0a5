/* pyprof's side of pyprof/door.h. Nothing here blocks. */
#pragma once

#include <sys/types.h>

#include "pyprof/door.h"
#include "util/error.h"

enum {
    DOOR_MOST_IDLE = 64
};

struct door {
    struct agent_door key;
    int listener;
    int events; /* readable when door_next_caller() has something to do */
    /* Connections that have sent nothing yet, the oldest first. Any user can make one, so new ones push them out. */
    struct door_idle {
        int connection;
        pid_t pid;
    } idle[DOOR_MOST_IDLE];
    size_t idle_count;
};

struct door_caller {
    int connection; /* closing it refuses */
    pid_t pid;
    struct door_knock knock;
};

bool door_open(struct door *door, struct error *error);
void door_close(struct door *door);

/* False if nobody who knows the secret is waiting. */
bool door_next_caller(struct door *door, struct door_caller *caller);
void door_answer(const struct door_caller *caller, int region_fd);
