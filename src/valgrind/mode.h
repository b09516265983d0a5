/* A way of measuring. The rest of the tool tells it what the program does. Only the hooks marked so may be NULL. */
#pragma once

#include "valgrind/core.h"
#include "valgrind/python_thread.h"

enum access_kind {
    ACCESS_NONE = 0,
    ACCESS_READ = 1,
    ACCESS_WRITE = 2, /* an atomic instruction does both */
};

/* What one statement does to memory. The expressions are atoms. */
struct access {
    enum access_kind kind;
    int size;
    IRExpr *address;
    IRExpr *guard; /* NULL if it always happens */
};

/* Statements that run all together or not at all. */
struct segment {
    uint64_t instructions, reads, writes; /* less the accesses that have a guard */
};

struct mode {
    const char *name;
    /* Whether the option is this mode's. May be NULL. */
    bool (*option)(const char *option);
    /* Once pyprof is connected, before any of the program runs. May be NULL. */
    void (*start)(void);

    /*
     * These add to a translation, and may be NULL: at the block's first instruction; before each statement is copied;
     * and before each way out. Python's state changes only just before the last of these.
     */
    void (*begin_block)(IRSB *out, uint64_t address, const struct tool_function *function);
    void (*statement)(IRSB *out, const IRStmt *statement, const struct access *access);
    void (*end_segment)(IRSB *out, const struct segment *segment);

    /* python_thread is already as it will be, its phase too. */
    void (*python_changed)(struct python_change change);
    /* Before each turn that a thread gets: a fraction of a millisecond, or up to a system call. */
    void (*thread_runs)(ThreadId thread);
    /* The id may have been another thread's. May be NULL. */
    void (*thread_created)(ThreadId thread);
    /* A signal's handler is about to run on a stack of its own. May be NULL. */
    void (*enters_signal_stack)(ThreadId thread);
    /* Memory has been mapped. May be NULL. */
    void (*mapped)(uint64_t start, uint64_t size);

    /* Send all that is pending: before a fork, an exec or the end, and now and then in case of a kill. */
    void (*flush)(void);
    /* In the child, which has a new connection and only this thread. */
    void (*forked)(ThreadId thread);
};

extern const struct mode *mode; /* the one in use */

extern const struct mode count_mode, trace_mode;
