/*
 * Each thread's Python stack, followed without changing the interpreter. An entry into the eval loop shows which
 * thread state the thread uses. From then on, a store to that state's current frame is a call or a return, and a
 * store to the frame's instruction may begin a new line.
 */
#pragma once

#include "util/vec.h"
#include "valgrind/codes.h"
#include "valgrind/core.h"

struct python_options {
    bool lines, whole_process, only;
};

struct python_frame {
    uint64_t address;
    struct code *code; /* NULL if it is unreadable */
    uint32_t place;    /* the id of a frame in the profile: the function, and with `lines` the line */
};

/* The thread state of one interpreter, whose frames lie on those of the interpreter that called it. */
struct python_state {
    uint64_t tstate, cframe;
    size_t base;
};

struct python_thread {
    VEC(struct python_frame) frames; /* outermost first */
    enum tool_phase phase;
    bool starts_python_thread; /* the interpreter made its latest call of pthread_create */

    /* The rest is python.c's and phase.c's. */
    VEC(struct python_state) states;
    uint64_t entering;                 /* the frame given to an eval call that has not yet linked it in */
    size_t script_depth, chosen_depth; /* how many frames there are up to that one, or 0 */
    uint64_t script_frame;
    bool in_script;
    bool is_native;         /* a library started it, and not the interpreter */
    bool another_is_inside; /* the script, or with --only the function, as of the start of this thread's turn */
};

/* What has happened to the running thread's frames. */
struct python_change {
    size_t kept;   /* so many are the same frames as before */
    bool moved;    /* the innermost frame has gone on to another line */
    bool called;   /* the innermost frame has just been called or resumed */
    bool switched; /* the thread has gone over to another C stack */
};

/* The addresses at which a store by the running thread matters, or 0. Generated code reads them. */
struct python_watch {
    uint64_t frame, cframe, instruction;
};

extern struct python_options python_options;
extern struct python_watch python_watch;
extern struct python_thread *python_thread; /* the running one */
extern struct runtime python_runtime;       /* zeros until some of the interpreter's code is translated */

/* `address` lies in the interpreter's code. */
void python_learn_runtime(uint64_t address);
/* The kernel has filled these. If they are the seed of hashes, they may become what PYTHONHASHSEED=0 makes them. */
void python_on_random_bytes(uint64_t address, size_t size);

/* `creator` is VG_INVALID_THREADID for the main thread. */
void python_thread_created(ThreadId creator, ThreadId thread);
void python_thread_runs(ThreadId thread);
void python_thread_ended(ThreadId thread);
/* In the child, where only this thread is left. */
void python_forked(ThreadId thread);

/* Generated code calls these. `function_flags` are those of the native function that made the store. */
void python_on_eval(uint64_t first_argument, uint64_t second_argument);
void python_on_frame_store(uint64_t function_flags);
void python_on_instruction_store(void);
