/*
 * Starting a system call again on aarch64, where its result has taken the place of its first argument.
 *
 * The kernel keeps a copy of that argument. /proc/PID/syscall shows it, but only while the thread counts as being in a
 * call, and the kernel clears that mark before the thread stops. A tracer can set the mark again. Some kernels from
 * 2026 on then overwrite the copy with the result, and there the argument is lost.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/instructions_aarch64.h"
#include "platform/linux/proc.h"
#include "platform/linux/thread_registers.h"
#include "platform/remote_memory.h"
#include "platform/thread.h"
#include "util/alloc.h"

static bool mark_call(pid_t tid, int number)
{
    return ptrace(PTRACE_SETREGSET, tid, (void *)NT_ARM_SYSTEM_CALL, &(struct iovec){&number, sizeof number}) == 0;
}

static bool read_first_argument(pid_t tid, long number, uint64_t *argument)
{
    struct os_thread task;
    struct thread_block block;
    os_thread_init(&task, tid, tid);
    bool found = mark_call(tid, (int)number) && os_thread_read_block(&task, &block) && block.syscall == number;
    if (found) *argument = block.arguments[0];
    return mark_call(tid, -1) && found;
}

/*
 * A return from a signal handler ends where the interrupted call did, with the same result, but the kernel's copy is
 * then that of rt_sigreturn. The signal frame, which holds these very registers, is still there below the stack
 * pointer.
 */
static bool is_back_from_handler(pid_t tid, const struct registers *registers)
{
    enum {
        PAGE = 4096,
        LARGEST_FRAME = 3 * PAGE
    };
    uint8_t below[LARGEST_FRAME];
    uint64_t sp = registers->values[REGISTER_SP];
    size_t size = sizeof below;
    while (size && remote_read(tid, sp - size, below, size) != size) size -= PAGE;
    return memmem(below, size, registers->values, sizeof registers->values) != NULL;
}

bool cpu_recover_call(pid_t tid, struct cpu_state *state)
{
    return !is_back_from_handler(tid, &state->registers) &&
           read_first_argument(tid, state->syscall, &state->syscall_arguments[0]);
}

bool cpu_can_recover_calls(void)
{
    pid_t child = fork();
    if (child == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0) kill(getpid(), SIGSTOP);
        _exit(0);
    }
    int status = 0;
    uint64_t argument = 0;
    bool stopped = child > 0 && waitpid(child, &status, 0) == child && WIFSTOPPED(status);
    if (!stopped) return true; /* nothing can be traced here, and the attempt says why */
    bool recovered = read_first_argument(child, SYS_kill, &argument) && argument == (uint64_t)child;
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    return recovered;
}

bool cpu_can_recover_calls_of(pid_t pid)
{
    AUTO_CLOSE int fd = proc_open(pid, "syscall", O_RDONLY);
    return fd >= 0 || (errno == ENOENT && proc_has_ended(pid));
}

bool cpu_restart_syscall(pid_t tid, const struct cpu_state *state, int signal)
{
    struct signal_state signals = proc_signal_state(tid);
    if (((signals.pending & ~signals.blocked) | (signal ? SIGNAL_BIT(signal) : 0)) & signals.caught) return false;
    struct user_regs_struct user;
    struct iovec room = {&user, sizeof user};
    if (ptrace(PTRACE_GETREGSET, tid, (void *)NT_PRSTATUS, &room) != 0) return false;
    user.regs[0] = state->syscall_arguments[0];
    user.pc = state->registers.values[REGISTER_PC] - INSTRUCTION_SIZE;
    return ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &room) == 0;
}
