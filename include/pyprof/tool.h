/*
 * What pyprof and its Valgrind tool say to each other. Each program under the tool connects to pyprof's socket, and
 * again after a fork. It sends records, framed and aligned as in records.h, and waits for the answer to a question.
 *
 * The tool names nothing. It knows functions and lines by numbers that pyprof gives, the same in all processes.
 */
#pragma once

#include "pyprof/records.h"
#include "pyprof/runtime.h"

#define TOOL_OPTION_SOCKET "--socket=" /* a name in the abstract namespace */
#define TOOL_OPTION_MODE "--mode="
#define TOOL_OPTION_LINES "--lines"
#define TOOL_OPTION_WHOLE_PROCESS "--whole-process"
#define TOOL_OPTION_ONLY "--only" /* measure only under code that is CODE_CHOSEN */

enum tool_record_type {
    TOOL_HELLO,        /* struct record_process, then the packed command */
    TOOL_ASK_FUNCTION, /* struct tool_function_question; the answer is a struct tool_function */
    TOOL_ASK_RUNTIME,  /* an address in the interpreter's code; struct tool_runtime */
    TOOL_ASK_CODE,     /* as RECORD_CODE; struct tool_code */
    TOOL_ASK_LINE,     /* struct snapshot_entry, with a key; the 32-bit id of a frame in the profile */
    TOOL_ENTERED,      /* the enum tool_code_flag of code that began to run, for the first time in this program */
    TOOL_UNDECODED,    /* the address of an instruction that Valgrind does not know */
    TOOL_FAULT,        /* an instruction has faulted, and the program has a handler for that */
    TOOL_FLUSHED,      /* nothing is left to send: the program may end now */
    TOOL_EXEC,         /* the same, before a call of exec */

    TOOL_MODE_RECORDS,              /* from here on they belong to one way of measuring */
    TOOL_NODES = TOOL_MODE_RECORDS, /* struct tool_node[] */
    TOOL_COSTS,                     /* struct tool_cost[] */
    TOOL_LEFT_OUT,                  /* instructions, as uint64_t[PHASE_COUNT] */
};

enum {
    TOOL_LARGEST_RECORD = 1 << 24
};

/* Where a thread stands. */
enum tool_phase {
    PHASE_START_UP,
    PHASE_MEASURED,
    PHASE_OUTSIDE, /* of the function that --only names */
    PHASE_SHUTDOWN,
    PHASE_BESIDE, /* outside that function, on a thread of Python's, while another thread is in it */
    PHASE_COUNT,
};

struct tool_function_question {
    uint64_t address;
    uint64_t remapped; /* whether executable mappings have changed since the last question */
};

enum tool_function_flag {
    FUNCTION_SHOWN = 1 << 0,     /* otherwise its cost goes to its caller, and many such share one label */
    FUNCTION_STUB = 1 << 1,      /* it only leads to another function */
    FUNCTION_ENTRY = 1 << 2,     /* `start` is where calls enter it */
    FUNCTION_IN_PYTHON = 1 << 3, /* it lies in the file that holds the interpreter */
    FUNCTION_EVAL = 1 << 4,
    FUNCTION_SWITCHER = 1 << 5, /* it may change from one stack to another, as greenlet does */
    FUNCTION_LIBC = 1 << 6,
    FUNCTION_PTHREAD_CREATE = 1 << 7,
};

/* One contiguous part of a native function. */
struct tool_function {
    uint64_t start, end;
    uint32_t label; /* never 0 */
    uint32_t flags;
};

struct tool_runtime {
    struct runtime runtime;
    uint64_t hash_secret; /* its address, if it is to be zeros even where the environment is ignored; else 0 */
};

enum tool_code_flag {
    CODE_SCRIPT = 1 << 0, /* it is the script, if it runs in __main__ */
    CODE_CHOSEN = 1 << 1, /* by --only */
};

struct tool_code {
    uint32_t frame; /* in the profile, at the function's first line */
    uint32_t flags;
};

enum tool_node_kind {
    NODE_THREAD, /* a root; its value is the tid */
    NODE_PYTHON, /* a frame in the profile */
    NODE_NATIVE, /* a label */
    NODE_MARKER, /* an enum tool_marker */
};

enum tool_marker {
    NODE_TRUNCATED,
    NODE_UNREADABLE,
};

/* A stack. Nodes are numbered from 0 in the order in which they are sent, and come after their parents. */
struct tool_node {
    uint32_t parent, kind, value, unused;
};

/* What a node has gained since it was last sent. */
struct tool_cost {
    uint64_t node, instructions, reads, writes, calls;
};
