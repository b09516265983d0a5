/* What the tool knows of one thread: its Python frames, and whether it is being measured. */
#pragma once

#include "util/vec.h"
#include "valgrind/codes.h"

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

    /* The rest is private to python.c and phase.c. */
    VEC(struct python_state) states;
    uint64_t entering;                 /* the frame given to an eval call that has not yet linked it in */
    size_t script_depth, chosen_depth; /* how many frames there are up to that one, or 0 */
    uint64_t script_frame;
    bool in_script;
    bool is_native;         /* a library started it, and not the interpreter */
    bool another_is_inside; /* another thread is in the script, or in the function of --only */
};

/* What has happened to the running thread's frames. */
struct python_change {
    size_t kept;   /* this many of the outermost frames are unchanged */
    bool moved;    /* the innermost frame has gone on to another line */
    bool called;   /* the innermost frame has just been called or resumed */
    bool switched; /* the thread has gone over to another C stack */
};
