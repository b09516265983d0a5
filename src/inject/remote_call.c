#include "inject/remote_call.h"

#include <errno.h>
#include <sys/ptrace.h>

#include "platform/clock.h"
#include "platform/linux/signals.h"

#define CALL_TIMEOUT (5 * SECOND)

enum {
    /* glibc's two internal signals. If they were blocked, setuid() in another thread would wait for ever. */
    FIRST_LIBC_SIGNAL = 32,
};

/* The signals blocked during a call. A thread that the call starts inherits this mask. */
static const uint64_t call_mask = ~(UINT64_C(3) << (FIRST_LIBC_SIGNAL - 1));

enum thread_stop_event remote_call_await_stop(struct thread_stop *stop, int64_t deadline)
{
    enum thread_stop_event event;
    while ((event = thread_stop_poll(stop, false)) == THREAD_STOP_PENDING && clock_now() < deadline)
        signals_take(SIGCHLD, 20 * MILLISECOND);
    return event;
}

static bool set_signal_mask(const struct remote_call *remote, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, remote->stop->tid, sizeof mask, &mask) == 0;
}

bool remote_call_begin(struct remote_call *remote, struct thread_stop *stop, const struct context *context, int memory,
                       struct gadgets gadgets)
{
    *remote = (struct remote_call){.stop = stop, .context = context, .gadgets = gadgets};
    /* Without the option, a stop at a system call would become a SIGTRAP if we died in it. */
    if (ptrace(PTRACE_SETOPTIONS, stop->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0 ||
        ptrace(PTRACE_GETSIGMASK, stop->tid, sizeof remote->signal_mask, &remote->signal_mask) != 0)
        return false;
    struct signal_frame frame = context_make_frame(context, 0, gadgets, remote->signal_mask);
    bool planted =
        pwrite(memory, frame.bytes.items, frame.bytes.count, (off_t)frame.start) == (ssize_t)frame.bytes.count;
    VEC_FREE(&frame.bytes);
    remote->frame = frame.stack_pointer;
    return planted;
}

/* Runs the thread until it has entered and left the system call with which every remote call ends. */
static bool run_call(struct remote_call *remote)
{
    struct thread_stop *stop = remote->stop;
    remote->phase = REMOTE_CALL_LOST;
    if (!set_signal_mask(remote, call_mask)) return false;
    int64_t deadline = clock_now() + CALL_TIMEOUT;
    for (int stops = 0; stops < 2; stops += context_is_at_errand_end(&stop->state, remote->gadgets, remote->frame)) {
        if (ptrace(PTRACE_SYSCALL, stop->tid, NULL, NULL) != 0 ||
            remote_call_await_stop(stop, deadline) != THREAD_STOP_STOPPED || stop->stop != STOP_SYSCALL)
            return false;
    }
    remote->phase = REMOTE_CALL_BETWEEN_CALLS;
    return true;
}

long remote_call_syscall(struct remote_call *remote, long number, const uint64_t arguments[6])
{
    bool made =
        remote->phase != REMOTE_CALL_LOST &&
        context_aim_at_syscall(remote->context, remote->stop->tid, remote->gadgets, remote->frame, number, arguments) &&
        run_call(remote);
    return made ? remote->stop->state.syscall_result : -EINTR;
}

bool remote_call_function(struct remote_call *remote, uint64_t function, uint64_t argument)
{
    return remote->phase != REMOTE_CALL_LOST &&
           context_aim_at_function(remote->context, remote->stop->tid, remote->frame, function, argument) &&
           run_call(remote);
}

/* The kernel restarts a system call only on its way out of signal delivery, so the thread must stop there again. */
void remote_call_end(struct remote_call *remote)
{
    struct thread_stop *stop = remote->stop;
    if (remote->phase == REMOTE_CALL_BETWEEN_CALLS && ptrace(PTRACE_INTERRUPT, stop->tid, NULL, NULL) == 0 &&
        ptrace(PTRACE_CONT, stop->tid, NULL, NULL) == 0 &&
        remote_call_await_stop(stop, clock_now() + CALL_TIMEOUT) == THREAD_STOP_STOPPED &&
        set_signal_mask(remote, remote->signal_mask))
        context_restore(remote->context, stop->tid);
}
