/*
 * The region: the memory that pyprof shares with the agent in one process. It holds this header and then, from
 * AGENT_BODY_OFFSET on, a body whose layout each agent defines. pyprof can still read both after the process has ended.
 */
#pragma once

#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pyprof/runtime.h"

enum {
    AGENT_BODY_OFFSET = 1 << 16, /* a whole number of pages on every CPU */
    AGENT_SETTINGS_SIZE = 1024,
    AGENT_MESSAGE_SIZE = 512,
    AGENT_RELEASE_SIZE = 32,
};

enum agent_state {
    AGENT_WAITING,  /* for a safe moment to start */
    AGENT_STARTING, /* it will start before the interpreter runs its next instruction */
    AGENT_RUNNING,
    AGENT_FAILED,   /* it changed nothing, and the message says why */
    AGENT_STOPPING, /* it records no more, and will remove its hooks before the interpreter's next instruction */
    AGENT_STOPPED,
};

/* Identifies the socket of pyprof/linux/agent_socket.h. Any user can see the name, but not the secret. */
struct agent_socket_key {
    uint64_t name, secret;
};

struct agent_header {
    /* A robust futex that pyprof holds for as long as the agent should run. The kernel clears it if pyprof dies. */
    _Atomic uint32_t liveness;

    uint32_t serial; /* numbers the processes that have had an agent, from 1 */
    uint64_t body_size;
    struct runtime runtime;
    uint64_t interpreter_code; /* an address in the file that holds the interpreter */
    uint32_t needs_gil, follows_forks;
    struct agent_socket_key agent_socket;
    uint64_t settings[AGENT_SETTINGS_SIZE / sizeof(uint64_t)]; /* defined by each agent */

    /* The agent writes these. */
    _Atomic uint32_t state;
    _Atomic uint32_t unfollowed;        /* children that got no region */
    _Atomic uint32_t request_timed_out; /* a child's request timed out; until pyprof clears this, others do not ask */
    _Atomic uint32_t restarted;         /* a launched program has shut its interpreter down and started it again */
    char message[AGENT_MESSAGE_SIZE];
};

/* Tells a preloaded agent the socket's name and secret, whether to follow children, and its own path. */
#define AGENT_VARIABLE "PYPROF_AGENT"
#define AGENT_VARIABLE_FORMAT "%" PRIx64 ":%" PRIx64 ":%d:"

/* Returns a descriptor for an empty region, or -1. It cannot be shrunk, so neither side can make the other fault. */
static inline int agent_region_create(uint64_t body_size)
{
    int fd = memfd_create("pyprof-region", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 ||
        (ftruncate(fd, (off_t)(AGENT_BODY_OFFSET + body_size)) == 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0))
        return fd;
    close(fd);
    return -1;
}

#define AGENT_ENTRY_POINT "pyprof_enter"

enum agent_stage {
    STAGE_LOADING,
    STAGE_FAILED,       /* the message says why */
    STAGE_REGION_READY, /* `region_fd` is open */
    STAGE_CONFIRMED,    /* pyprof has filled in the header, and released the thread that it had stopped */
};

/* The argument of AGENT_ENTRY_POINT. It lies in the mapping that pyprof made in a running process. */
struct agent_handshake {
    /* Never move these three: the process may still hold the agent of another release, which reads them. */
    char release[AGENT_RELEASE_SIZE];
    char message[AGENT_MESSAGE_SIZE];
    _Atomic uint32_t stage;

    int32_t region_fd;
    uint64_t body_size;
    uint64_t mapping, mapping_size;
};
