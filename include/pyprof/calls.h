/*
 * The body of the calls agent: one calling-context tree for each thread, and the names of the functions. It is valid
 * after every store, so a process that crashes still leaves its profile up to that moment.
 */
#pragma once

#include <stdint.h>

enum {
    CALLS_MOST_THREADS = 1 << 14, /* at one time */
    CALLS_MOST_DEPTH = 1024,
    CALLS_LONGEST_NAME = 1024,
    CALLS_NAMES_SIZE = 1 << 25,
    CALLS_SPARE_NODES = 1 << 19, /* for what lies under CALLS_TRUNCATED */
    CALLS_MOST_OPEN_CALLS = 1 << 20,
    CALLS_OPEN_CALL_BUCKETS = (1 << 18) - 5, /* a prime */
};

/* Any other function is the offset of its struct calls_function in `names`. */
enum {
    CALLS_UNUSED,
    CALLS_ROOT, /* the node's parent is the number of its thread */
    CALLS_TRUNCATED,
    CALLS_SUSPENDED, /* under it are chains of waiting calls, the innermost first, with wall time alone */
    CALLS_FIRST_FUNCTION,
};

/* The name and the file follow, in UTF-8, and then padding to the next multiple of four. */
struct calls_function {
    uint16_t name_size, file_size;
    int32_t first_line; /* CALLS_BUILTIN for a function written in C */
    uint32_t digest;    /* distinguishes functions with the same name, file and line; 0 if there can be none */
    uint32_t column;    /* sorts such functions; 0 if unknown */
};

enum {
    CALLS_BUILTIN = -1
};

/* One function in one chain of callers. Node 0 is never used, and a node's parent has a smaller number. */
struct calls_node {
    uint32_t parent, function;
    uint64_t calls, resumptions;
    uint64_t wall, waited;            /* nanoseconds in the function itself, and those of them spent off the CPU */
    uint64_t call_time, longest_call; /* the sum and the maximum of the counted calls' durations */
    uint64_t started_at;              /* when the call now on the stack began, or 0; not yet in those two */
};

/* An unfinished call that can be off the stack: of a generator, of a coroutine, or in a greenlet that has switched. */
struct calls_open_call {
    uint64_t frame;
    uint64_t earlier, since; /* time already added to its node; start of the time not yet added, or 0 */
    uint64_t waiting_since;
    uint32_t node;
    uint32_t chain;   /* the node under CALLS_SUSPENDED that gets the wait, if this is its outermost call; or 0 */
    uint16_t counted; /* the agent saw the call begin */
    uint16_t yielded; /* it has yielded, and has not been resumed since */
    uint32_t awaiter, awaited, next;
};

/* Each has a cache line to itself. Times are in nanoseconds. */
struct calls_thread {
    _Alignas(64) int32_t tid; /* in the process's own PID namespace */
    uint32_t shared;          /* the tree is reused from threads that have ended */
    uint32_t node;            /* where the thread is now; 0 once all its time is in the tree */
    uint64_t wall, cpu;       /* the monotonic clock and the thread's CPU clock, when they were last read */
    uint64_t estimated;       /* the time that has gone into the tree since then */
    uint64_t pthread;
};

enum calls_finding {
    CALLS_FOUND_PROFILER = 1 << 0, /* another profiler keeps the agent out of some threads */
    CALLS_FOUND_TOOL = 1 << 1,     /* another tool runs alongside the agent */
    CALLS_FOUND_SUBINTERPRETER = 1 << 2,
    CALLS_DISPLACED = 1 << 3,
    CALLS_TOO_DEEP = 1 << 4,
    CALLS_TOO_MANY_STACKS = 1 << 5,
    CALLS_LOST = 1 << 6, /* some calls are under no name, or were not counted */
    CALLS_TOO_MANY_SUSPENDED = 1 << 7,
    CALLS_LATE_THREAD = 1 << 8,
    CALLS_SHARED_TREE = 1 << 9,
    CALLS_SWITCHED = 1 << 10, /* between greenlets */
    CALLS_FOUND_PARTIAL = 1 << 11,
};

struct calls_settings {
    uint32_t builtins;
    uint32_t most_stacks;
};

struct calls_body {
    uint64_t hook; /* the agent's profile function, where it uses one */
    uint32_t findings;
    uint32_t thread_count, node_count;
    uint32_t open_call_count; /* the highest number in use; 0 is none */
    struct calls_thread threads[CALLS_MOST_THREADS];
    uint32_t open_call_buckets[CALLS_OPEN_CALL_BUCKETS];
    struct calls_open_call open_calls[CALLS_MOST_OPEN_CALLS];
    uint8_t names[CALLS_NAMES_SIZE];
    _Alignas(64) struct calls_node nodes[]; /* most_stacks + CALLS_SPARE_NODES */
};

/* The difference of two times, or 0: clocks that are read at different moments can contradict each other. */
static inline uint64_t calls_excess(uint64_t value, uint64_t limit)
{
    return value > limit ? value - limit : 0;
}

/* Adds `stretch` nanoseconds of a call to its node. `so_far` is the call's duration, including them. */
static inline void calls_add_time(struct calls_node *node, uint64_t stretch, uint64_t so_far)
{
    node->call_time += stretch;
    if (so_far > node->longest_call) node->longest_call = so_far;
}
