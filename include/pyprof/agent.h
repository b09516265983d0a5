/*
 * What pyprof shares with the agent in one process: a region of memory that holds this header and then, from
 * AGENT_BODY_OFFSET on, a body whose layout the kind of agent defines. pyprof can read both after the process is gone.
 */
#pragma once

#include <pthread.h>

#include "pyprof/runtime.h"

enum {
    AGENT_BODY_OFFSET = 1 << 16, /* a whole number of pages on every CPU */
    AGENT_SETTINGS_SIZE = 1024,
    AGENT_MESSAGE_SIZE = 512,
    AGENT_NAME_SIZE = 64,
};

enum agent_state {
    AGENT_WAITING, /* for a safe moment to start */
    AGENT_RUNNING,
    AGENT_FAILED,  /* it changed nothing, and the message says why */
    AGENT_LEAVING, /* it records no more, and takes its hooks out before the interpreter runs on */
    AGENT_LEFT,
};

struct agent_header {
    char release[AGENT_NAME_SIZE]; /* of pyprof: a library that an older one left in the process must not read on */

    /* A robust mutex, which pyprof holds while it wants the agent to stay. The kernel marks it if pyprof dies. */
    union {
        pthread_mutex_t mutex;
        _Atomic uint32_t word;
    } presence;

    uint64_t body_size;
    struct runtime runtime;
    uint64_t interpreter_code; /* an address in the file that holds the interpreter */
    uint32_t needs_gil, follows_forks;
    uint32_t attached; /* the agent came into a running process, or was forked from one that did */
    char door[AGENT_NAME_SIZE];
    uint64_t settings[AGENT_SETTINGS_SIZE / sizeof(uint64_t)]; /* the command's own */

    /* The agent writes these. */
    _Atomic uint32_t state;
    _Atomic uint32_t unfollowed; /* children that got no region */
    _Atomic uint32_t unanswered; /* one of them waited in vain, so the next do not wait until pyprof clears this */
    char message[AGENT_MESSAGE_SIZE];
};
