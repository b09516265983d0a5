/* One connection from the Valgrind tool. It stands for one process, from its start, fork or exec to its end or exec. */
#pragma once

#include "platform/events.h"
#include "tools/valgrind_host/names.h"

struct program {
    process_id pid, parent;
    process_id own_pid; /* in its own PID namespace, as the ids of its threads are */
    char *command;      /* NULL until its TOOL_HELLO has arrived */
    uint32_t entered;   /* enum tool_code_flag: what it has run */
    bool is_complete;   /* it has sent all that it measured; if it ends without this, it was killed */
    bool is_at_exec;    /* the last thing that it did was to call exec */
    bool met_unknown_instruction, met_fault;
    void *state; /* the receiver's; NULL at first */

    struct event_source connection;
    struct names_view view;
    VEC(uint64_t) input;
    size_t input_size; /* in bytes */
};

/* The host's side of one of the tool's modes. */
struct receiver {
    /* A record from TOOL_MODE_RECORDS on. Returning false disconnects the program, which goes on unmeasured. */
    bool (*take)(struct receiver *receiver, struct program *program, const struct record *record);
    /* The last call for this program. */
    void (*finish)(struct receiver *receiver, struct program *program);
    /* About five times a second. May be NULL. */
    void (*tick)(struct receiver *receiver);
    /* The receiver sets this to disconnect all programs, and to accept no more. */
    bool has_enough;
};

/* Takes over the connection. `pid` is the peer's, in pyprof's namespace. */
struct program *program_create(int connection, process_id pid);
void program_destroy(struct program *program);

/* Handles what has arrived. Returns false when the connection is over. */
bool program_serve(struct program *program, struct names *names, struct receiver *receiver);
