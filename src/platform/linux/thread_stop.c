/*
 * A thread is seized with ptrace for one stop only, because all of a tracee's signals, ignored ones too, pass through
 * its tracer. It stays traced longer only if the stop has disturbed a system call: see syscall_completion.h. Stops are
 * looked at with WNOWAIT and never consumed, so the kernel still delivers a signal if the tracer dies holding it. The
 * caller keeps SIGCHLD blocked.
 */
#include "platform/thread_stop.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/linux/descriptor.h"
#include "platform/linux/proc.h"
#include "platform/linux/signals.h"
#include "platform/linux/syscall_completion.h"
#include "platform/linux/syscalls.h"
#include "platform/thread.h"

bool thread_stop_check_kernel(struct error *error)
{
    return cpu_can_recover_calls() ||
           error_set(error, "this " CPU_NAME " kernel hides a system call's first argument from a tracer, so a stop "
                            "could make the call fail; run pyprof with sudo for --engine bpf, or use --engine read");
}

bool thread_stop_check_process(pid_t pid, struct error *error)
{
    return (descriptor_can_examine(pid) && cpu_can_recover_calls_of(pid)) ||
           error_set(error,
                     "pyprof may not see the files of process %d in /proc, so a stop could cut a system call short; "
                     "run it as that process's user, add the capability DAC_READ_SEARCH, or use --engine read",
                     pid);
}

static sigjmp_buf seize_abandoned;

static void abandon_seize(int signal)
{
    siglongjmp(seize_abandoned, signal);
}

/*
 * A seize waits for an exec in progress, and an exec waits until we have reaped the threads that it killed. The kernel
 * restarts an interrupted seize, so only a jump out of the SIGCHLD handler lets us reap them.
 */
static int seize_until_sigchld(pid_t tid)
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

enum thread_stop_outcome thread_stop_request(const struct thread_stop *trace, bool others_pending)
{
    int failure = others_pending                                      ? seize_until_sigchld(trace->tid)
                  : ptrace(PTRACE_SEIZE, trace->tid, NULL, NULL) == 0 ? 0
                                                                      : errno;
    if (failure == EPERM) return proc_has_ended(trace->tid) ? THREAD_STOP_MISSED : THREAD_STOP_DENIED;
    /* This also tells whether an abandoned seize took effect. After one that did, polling finds even a dead thread. */
    return interrupt(trace->tid) || !failure ? THREAD_STOP_REQUESTED : THREAD_STOP_MISSED;
}

static enum thread_stop_event follow_exec(struct thread_stop *trace)
{
    /* A thread that calls exec takes over the process's id, and stops under that. */
    if (trace->completion || trace->tid == trace->pid || !interrupt(trace->pid)) return THREAD_STOP_GONE;
    trace->tid = trace->pid;
    return THREAD_STOP_PENDING;
}

static void classify_stop(struct thread_stop *trace, int status)
{
    int signal = status & 0xff;
    if (status >> 8 == PTRACE_EVENT_STOP)
        trace->stop = signal == SIGTRAP ? STOP_REQUESTED : STOP_JOB_CONTROL;
    else
        trace->stop = signal == (SIGTRAP | 0x80) ? STOP_SYSCALL : STOP_SIGNAL;
    trace->signal = trace->stop == STOP_SIGNAL ? signal : 0;
}

/* To ask a thread to stop again is the quickest test, but would disturb a call that it is finishing. */
static bool is_still_ours(const struct thread_stop *trace)
{
    long tracer = 0;
    if (!trace->completion) return interrupt(trace->tid);
    return proc_status_number(trace->tid, "TracerPid", &tracer) && tracer == getpid();
}

static enum thread_stop_event look_for_stop(struct thread_stop *trace, bool overdue)
{
    /* A tracer is told of stops without WSTOPPED, which would add the job control of its own child. */
    const int options = WEXITED | WNOHANG | __WALL;
    siginfo_t event = {0};
    if (waitid(P_PID, (id_t)trace->tid, &event, options | WNOWAIT) != 0) return follow_exec(trace);
    if (!event.si_pid) return !overdue || is_still_ours(trace) ? THREAD_STOP_PENDING : follow_exec(trace);

    if (event.si_code != CLD_TRAPPED && event.si_code != CLD_STOPPED) {
        /* The thread's parent is told of its death only after the tracer has collected it. */
        if (!trace->own_child || trace->tid != trace->pid) waitid(P_PID, (id_t)trace->tid, &event, options);
        return THREAD_STOP_GONE;
    }
    classify_stop(trace, event.si_status);
    return cpu_read_state(trace->tid, &trace->state) ? THREAD_STOP_STOPPED : THREAD_STOP_PENDING;
}

static bool detach(const struct thread_stop *trace)
{
    return !trace->completion && ptrace(PTRACE_DETACH, trace->tid, NULL, (long)trace->signal) == 0;
}

enum thread_stop_event thread_stop_poll(struct thread_stop *trace, bool overdue)
{
    enum thread_stop_event event = look_for_stop(trace, overdue);
    if (event == THREAD_STOP_GONE) completion_destroy(trace);
    if (event != THREAD_STOP_STOPPED || !trace->completion) return event;
    completion_continue(trace);
    return detach(trace) ? THREAD_STOP_GONE : THREAD_STOP_PENDING;
}

bool thread_stop_restart_wait(struct thread_stop *trace)
{
    struct cpu_state *state = &trace->state;
    return state->syscall >= 0 && state->syscall_result == -EINTR && syscall_may_restart(state->syscall) &&
           cpu_recover_call(trace->tid, state) && cpu_restart_syscall(trace->tid, state, trace->signal);
}

bool thread_stop_release(struct thread_stop *trace, struct thread_stop_hints *hints)
{
    completion_begin(trace, hints);
    return detach(trace);
}

bool thread_stop_needs_tracer(const struct thread_stop *trace)
{
    if (trace->completion) return completion_needs_tracer(trace->completion);
    /* Exiting now would leave the thread's call cut short. But do not wait for one that is stuck in the kernel. */
    struct os_thread task;
    int processor;
    os_thread_init(&task, trace->tid, trace->tid);
    enum os_thread_state state = os_thread_read_state(&task, &processor);
    os_thread_deinit(&task);
    return state == OS_THREAD_RUNNING || state == OS_THREAD_STOPPED;
}
