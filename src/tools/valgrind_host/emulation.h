/* Serving pyprof's Valgrind tool (src/valgrind) in a command and in all that the command starts. */
#pragma once

#include <sys/un.h>

#include "session/event_loop.h"
#include "tools/valgrind_host/program.h"

/* What a reader of the results must be told. */
struct emulation_outcome {
    uint32_t entered; /* enum tool_code_flag: what any program ran */
    size_t programs;
    size_t killed;     /* programs whose last moments are missing */
    size_t unfinished; /* programs that were still running at the end */
    size_t refused;    /* programs for which pyprof had no descriptor left */
    bool met_unknown_instruction, met_fault;
};

struct emulation {
    struct names names;
    struct emulation_outcome outcome;
    VEC(struct program *) programs; /* those connected now */

    int listener, spare_fd;
    struct sockaddr_un address; /* in the abstract namespace: a zero byte, then the name */
    struct map allowed;         /* the ids of the processes that may connect, and whose children may */
    struct map connected;       /* the ids of those that have connected */
    size_t execs, followed_execs;
};

/* The options and the emulation must stay at their addresses. Call emulation_deinit() even after a failure. */
bool emulation_init(struct emulation *emulation, const struct emulation_options *options, struct error *error);
void emulation_deinit(struct emulation *emulation);
/* Allows this process and its children to connect. */
void emulation_expect(struct emulation *emulation, process_id pid);

/* Waits once in the loop, and handles what has arrived. */
void emulation_pump(struct emulation *emulation, struct receiver *receiver, struct event_loop *loop, int64_t deadline);
/* Disconnects all programs, and accepts no more. They go on running. */
void emulation_close(struct emulation *emulation, struct receiver *receiver);
/* Call after emulation_close(). Counts the execs after which the new program never connected. */
size_t emulation_unfollowed(const struct emulation *emulation);
