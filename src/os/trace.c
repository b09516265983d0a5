#include "os/trace.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "os/signals.h"
#include "os/syscalls.h"

static sigjmp_buf seize_abandoned;

static void abandon_seize(int signal)
{
    siglongjmp(seize_abandoned, signal);
}

/*
 * A seize waits for an exec in progress, and an exec waits until we have reaped the threads that it killed. The kernel
 * restarts an interrupted seize, so only a jump out of the handler lets us see to them.
 */
static int seize_unless_needed_elsewhere(pid_t tid)
{
    sigset_t child = signals_only(SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = abandon_seize}, NULL);
    if (sigsetjmp(seize_abandoned, true)) {
        raise(SIGCHLD); /* blocked again, and left for the caller */
        return EINTR;
    }
    sigprocmask(SIG_UNBLOCK, &child, NULL);
    int failure = ptrace(PTRACE_SEIZE, tid, NULL, NULL) == 0 ? 0 : errno;
    sigprocmask(SIG_BLOCK, &child, NULL);
    return failure;
}

static bool interrupt(pid_t tid)
{
    return ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) == 0;
}

enum trace_request trace_interrupt(const struct trace *trace, bool others_pending)
{
    int failure = others_pending                                      ? seize_unless_needed_elsewhere(trace->tid)
                  : ptrace(PTRACE_SEIZE, trace->tid, NULL, NULL) == 0 ? 0
                                                                      : errno;
    if (failure == EPERM) return TRACE_DENIED;
    /* This also tells whether an abandoned seize took effect. After one that did, polling finds even a dead thread. */
    return interrupt(trace->tid) || !failure ? TRACE_REQUESTED : TRACE_MISSED;
}

static enum trace_event follow_exec(struct trace *trace)
{
    /* A thread that calls exec takes over the process's id, and stops under that. */
    if (trace->tid == trace->pid || !interrupt(trace->pid)) return TRACE_GONE;
    trace->tid = trace->pid;
    return TRACE_PENDING;
}

enum trace_event trace_poll(struct trace *trace, bool overdue)
{
    /* A tracer is told of stops without WSTOPPED, which would add the job control of its own child. */
    const int options = WEXITED | WNOHANG | __WALL;
    siginfo_t event = {0};
    if (waitid(P_PID, (id_t)trace->tid, &event, options | WNOWAIT) != 0) return follow_exec(trace);
    if (!event.si_pid) return !overdue || interrupt(trace->tid) ? TRACE_PENDING : follow_exec(trace);

    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        /* Its parent hears of the death only after its tracer has. */
        if (!trace->own_child || trace->tid != trace->pid) waitid(P_PID, (id_t)trace->tid, &event, options);
        return TRACE_GONE;
    }
    trace->signal = event.si_status >> 8 == PTRACE_EVENT_STOP ? 0 : event.si_status;
    return cpu_read_state(trace->tid, &trace->state) ? TRACE_STOPPED : TRACE_PENDING;
}

bool trace_mend_wait(const struct trace *trace)
{
    return trace->state.syscall_result == -EINTR && syscall_needs_restart(trace->state.syscall) &&
           cpu_restart_syscall(trace->tid);
}

bool trace_release(const struct trace *trace)
{
    trace_mend_wait(trace);
    return ptrace(PTRACE_DETACH, trace->tid, NULL, (long)trace->signal) == 0;
}

void trace_acknowledge(void)
{
    signals_take(SIGCHLD, 0);
}
