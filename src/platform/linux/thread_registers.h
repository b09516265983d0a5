/* The registers of a thread in a ptrace stop or a core file. One file for each CPU implements this. */
#pragma once

#include <sys/types.h>

#include "arch/cpu.h"
#include "platform/thread.h"
#include "platform/thread_stop.h"

/* From the registers as ptrace gives them and a core file keeps them: an elf_gregset_t. */
struct cpu_state cpu_saved_state(const void *saved);
/* Completes that where only the code tells of a system call: `code` is the word around the program counter. */
void cpu_find_syscall(struct cpu_state *state, struct cpu_code code);
/* Whether the thread was taken out of a wait in a system call. */
bool cpu_was_waiting(const struct cpu_state *state);

bool cpu_read_state(pid_t tid, struct cpu_state *state);
/*
 * Makes sure that the thread is leaving the call in `state` from the usual instruction, and fills in the first
 * argument, in whose place some CPUs put the result. A call may be started again or continued only after this.
 */
bool cpu_recover_call(pid_t tid, struct cpu_state *state);
/* Whether that works on this kernel, and with what pyprof may see of this process. */
bool cpu_can_recover_calls(void);
bool cpu_can_recover_calls_of(pid_t pid);
/* Has the call start again, unless a signal handler runs first. `signal` is the one that it is about to get, or 0. */
bool cpu_restart_syscall(pid_t tid, const struct cpu_state *state, int signal);
