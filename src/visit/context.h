/* All that borrowing a thread needs of the CPU. A port implements this header in one file. */
#pragma once

#include "os/cpu.h"

/* Instructions that the C library holds: a system call followed by a return, and a call of rt_sigreturn. */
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

/* Whether the CPU keeps a second stack of return addresses for this thread, which a planted one would not match. */
bool context_has_shadow_stack(pid_t tid);

/*
 * Writes, through /proc/PID/mem and below all that the thread uses of its stack, a signal frame that takes it back to
 * `context`, starts an interrupted system call again, and sets this signal mask. Returns its address, or 0.
 */
uint64_t context_plant_frame(const struct context *context, int memory, struct gadgets gadgets, uint64_t signal_mask);
/* How much stack that takes. */
size_t context_frame_room(const struct context *context);

/*
 * Points the thread at a system call; or at a function of one argument, which returns the number of a harmless one.
 * After that call it goes on by itself through the frame.
 */
bool context_aim_at_syscall(const struct context *context, pid_t tid, struct gadgets gadgets, uint64_t frame,
                            long number, const uint64_t arguments[6]);
bool context_aim_at_function(const struct context *context, pid_t tid, uint64_t frame, uint64_t function,
                             uint64_t argument);
/* Whether a thread that is entering or leaving a system call is at that very one. */
bool context_is_at_errand_end(const struct cpu_state *state, struct gadgets gadgets, uint64_t frame);
