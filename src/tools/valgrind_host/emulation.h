/* Serving pyprof's Valgrind tool (src/valgrind) in a command and in all that the command starts. */
#pragma once

#include <sys/un.h>

#include "tools/valgrind_host/program.h"

/* What a reader of the results must be told. */
struct emulation_outcome {
    uint32_t entered; /* enum tool_code_flag: what any program ran */
    size_t programs;
    size_t killed;      /* programs whose last moments are missing */
    size_t unfinished;  /* and those that were still running */
    size_t turned_away; /* for lack of descriptors */
    bool met_unknown_instruction, met_fault;
};

struct emulation {
    struct names names;
    struct emulation_outcome outcome;
    VEC(struct program *) programs; /* those connected now */

    int listener, spare_fd;
    struct sockaddr_un address;
    struct map family;   /* the ids of the processes that may connect, and whose children may */
    struct map admitted; /* the ids of those that have connected */
    size_t execs, followed_execs;
};

/* The options and the emulation must stay where they are. Call emulation_deinit() even after a failure. */
bool emulation_init(struct emulation *emulation, const struct emulation_options *options, struct error *error);
void emulation_deinit(struct emulation *emulation);
const char *emulation_socket_name(const struct emulation *emulation);
void emulation_expect(struct emulation *emulation, process_id pid);

/* Waits for something to arrive, and handles it. Returns whether `other_fd` is readable. */
bool emulation_pump(struct emulation *emulation, struct receiver *receiver, int other_fd, int timeout_ms);
/* Cuts off all programs, present and future. They run on. */
void emulation_close(struct emulation *emulation, struct receiver *receiver);
/* After that: how many programs that a process executed never connected. */
size_t emulation_unfollowed(const struct emulation *emulation);
