/* Having a stopped thread make a call, and putting it back afterwards. A port implements this header in one file. */
#pragma once

#include "platform/linux/thread_registers.h"
#include "util/bytes.h"

/* Instructions that the C library or the vdso holds: a system call followed by a return, and a call of rt_sigreturn. */
extern const struct cpu_code context_syscall_code, context_sigreturn_code;

struct gadgets {
    uint64_t syscall, sigreturn; /* where the process has those */
};

/* The registers of a thread in a ptrace stop, vector ones too. */
struct context;

/* NULL if they cannot be read. */
struct context *context_save(pid_t tid);
void context_destroy(struct context *context);
/* The program counter changes last, and at once with the other general registers. */
bool context_restore(const struct context *context, pid_t tid);

/* Sets what the system call that the thread is leaving returns, once the context is restored. */
void context_set_result(struct context *context, long result);
/* Where the C library keeps the thread's own data. Except in the main thread, that is right above its stack. */
uint64_t context_thread_pointer(const struct context *context);

/* Whether the CPU keeps a second stack of return addresses for this thread, which would not match our frame. */
bool context_has_shadow_stack(pid_t tid);

/* A signal frame, to be written into the process. */
struct signal_frame {
    byte_buffer bytes;
    uint64_t start;         /* where the bytes belong */
    uint64_t stack_pointer; /* with which a thread returns through it */
};

/*
 * A frame that lies `gap` bytes below all that the thread uses of its stack. It takes the thread back to `context`,
 * starts an interrupted system call again, and sets this signal mask. The caller frees its bytes.
 */
struct signal_frame context_make_frame(const struct context *context, size_t gap, struct gadgets gadgets,
                                       uint64_t signal_mask);

/* Points the thread at a system call, after which it goes on by itself through the frame at this stack pointer. */
bool context_aim_at_syscall(const struct context *context, pid_t tid, struct gadgets gadgets, uint64_t frame,
                            long number, const uint64_t arguments[6]);
/* The same with no frame, at the instruction of the call that it is leaving. Only the tracer can put it back. */
bool context_aim_in_place(const struct context *context, pid_t tid, long number, const uint64_t arguments[6]);

/* The rest is only for a CPU on which an agent can be put into a running process. */

/* How much stack a frame takes. */
size_t context_frame_room(const struct context *context);
/* Like context_aim_at_syscall(), at a function of one argument that returns the number of a harmless system call. */
bool context_aim_at_function(const struct context *context, pid_t tid, uint64_t frame, uint64_t function,
                             uint64_t argument);
/* Whether a thread that is entering or leaving a system call is at that very one. */
bool context_is_at_errand_end(const struct cpu_state *state, struct gadgets gadgets, uint64_t frame);
