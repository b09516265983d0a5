/*
 * How a thread that was made to finish a system call restores its own registers if its tracer dies meanwhile: a signal
 * frame on its stack, where the kernel would put one, and code of its own process that returns through that frame.
 */
#pragma once

#include "platform/linux/context.h"

struct return_path {
    struct gadgets gadgets;
    uint64_t frame;   /* the stack pointer that leads through it; 0 if there is no way back */
    uint64_t scratch; /* free bytes above the frame; 0 if there are none */
};

/*
 * Writes a frame that restores `context`. There is none where the stack is not the thread's own, as in a goroutine,
 * where it is nearly full, or where the CPU checks return addresses. `hints` may be NULL.
 */
struct return_path return_path_plant(pid_t tid, const struct context *context, uint64_t stack_pointer,
                                     size_t scratch_size, struct thread_stop_hints *hints);
/* Writes to the scratch space. */
bool return_path_write(pid_t tid, uint64_t address, const byte_buffer *bytes);
