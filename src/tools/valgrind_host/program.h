/* One program under the tool, as its connection shows it: a process, from its start, fork or exec on. */
#pragma once

#include "tools/valgrind_host/names.h"

struct program {
    process_id pid, parent;
    process_id own_pid; /* as it sees it, like the ids of its threads */
    char *command;      /* NULL until it has said hello */
    uint32_t entered;   /* enum tool_code_flag: what it has run */
    bool is_settled;    /* it has sent all that it measured; otherwise its end is a kill */
    bool is_at_exec;    /* and the last that it did was to call exec */
    bool met_unknown_instruction, met_fault;
    void *state; /* the receiver's; NULL at first */

    int connection;
    struct names_view view;
    VEC(uint64_t) input;
    size_t input_size; /* in bytes */
};

/* The host's side of one of the tool's modes. */
struct receiver {
    /* A record from TOOL_MODE_RECORDS on. Returning false cuts the program off, and it runs on unmeasured. */
    bool (*take)(struct receiver *receiver, struct program *program, const struct record *record);
    /* Its last word. */
    void (*part)(struct receiver *receiver, struct program *program);
    /* About five times a second. May be NULL. */
    void (*tick)(struct receiver *receiver);
    /* It may set this, to cut all programs off, present and future. */
    bool has_enough;
};

/* Takes over the connection. `pid` is the peer's, in pyprof's namespace. */
struct program *program_create(int connection, process_id pid);
void program_destroy(struct program *program);

/* Handles what has arrived. Returns false when the connection is over. */
bool program_serve(struct program *program, struct names *names, struct receiver *receiver);
