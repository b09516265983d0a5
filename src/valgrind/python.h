/*
 * Each thread's Python stack, followed without changing the interpreter. An entry into the eval loop shows which
 * thread state the thread uses. From then on, a store to that state's current frame is a call or a return, and a
 * store to the frame's instruction may begin a new line.
 */
#pragma once

#include "valgrind/core.h"
#include "valgrind/python_thread.h"

/* The addresses at which a store by the running thread matters, or 0. Generated code reads them. */
struct python_watchpoints {
    uint64_t frame, cframe, instruction;
};

extern bool python_tracks_lines;
extern struct python_watchpoints python_watchpoints;
extern struct python_thread *python_thread; /* the running one */
extern struct runtime python_runtime;       /* zeros until some of the interpreter's code is translated */

/* `address` lies in the interpreter's code. */
void python_learn_runtime(uint64_t address);
/* Call when the kernel has filled a buffer. If it is the hash secret, this may zero it, as PYTHONHASHSEED=0 does. */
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
