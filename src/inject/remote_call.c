#include "inject/remote_call.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "platform/clock.h"
#include "platform/linux/signals.h"

#define ERRAND_PATIENCE (5 * SECOND)

enum {
    /* glibc's own two, without which setuid() in another thread would wait for ever. */
    FIRST_LIBC_SIGNAL = 32,
};

/* The thread that an errand starts inherits this. */
static const uint64_t errand_mask = ~(UINT64_C(3) << (FIRST_LIBC_SIGNAL - 1));

enum thread_stop_event remote_call_await_stop(struct thread_stop *trace, int64_t deadline)
{
    enum thread_stop_event event;
    while ((event = thread_stop_poll(trace, false)) == THREAD_STOP_PENDING && clock_now() < deadline)
        signals_take(SIGCHLD, 20 * MILLISECOND);
    return event;
}

static bool set_signal_mask(const struct remote_call *remote, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, remote->trace->tid, sizeof mask, &mask) == 0;
}

bool remote_call_begin(struct remote_call *remote, struct thread_stop *trace, const struct context *context, int memory,
                       struct gadgets gadgets)
{
    *remote = (struct remote_call){.trace = trace, .context = context, .gadgets = gadgets};
    /* Without the option, a stop at a system call would become a SIGTRAP if we died in it. */
    if (ptrace(PTRACE_SETOPTIONS, trace->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0 ||
        ptrace(PTRACE_GETSIGMASK, trace->tid, sizeof remote->signal_mask, &remote->signal_mask) != 0)
        return false;
    struct signal_frame frame = context_make_frame(context, 0, gadgets, remote->signal_mask);
    bool planted =
        pwrite(memory, frame.bytes.items, frame.bytes.count, (off_t)frame.start) == (ssize_t)frame.bytes.count;
    VEC_FREE(&frame.bytes);
    remote->frame = frame.stack_pointer;
    return planted;
}

/* Runs the thread until it leaves the errand's last system call. */
static bool run_errand(struct remote_call *remote)
{
    struct thread_stop *trace = remote->trace;
    remote->phase = REMOTE_CALL_LOST;
    if (!set_signal_mask(remote, errand_mask)) return false;
    int64_t deadline = clock_now() + ERRAND_PATIENCE;
    for (int stops = 0; stops < 2; stops += context_is_at_errand_end(&trace->state, remote->gadgets, remote->frame)) {
        if (ptrace(PTRACE_SYSCALL, trace->tid, NULL, NULL) != 0 ||
            remote_call_await_stop(trace, deadline) != THREAD_STOP_STOPPED || trace->stop != STOP_SYSCALL)
            return false;
    }
    remote->phase = REMOTE_CALL_BETWEEN_ERRANDS;
    return true;
}

long remote_call_syscall(struct remote_call *remote, long number, const uint64_t arguments[6])
{
    bool made = remote->phase != REMOTE_CALL_LOST &&
                context_aim_at_syscall(remote->context, remote->trace->tid, remote->gadgets, remote->frame, number,
                                       arguments) &&
                run_errand(remote);
    return made ? remote->trace->state.syscall_result : -EINTR;
}

bool remote_call_function(struct remote_call *remote, uint64_t function, uint64_t argument)
{
    return remote->phase != REMOTE_CALL_LOST &&
           context_aim_at_function(remote->context, remote->trace->tid, remote->frame, function, argument) &&
           run_errand(remote);
}

/* The kernel restarts a system call only on its way out of signal delivery, so the thread must stop there again. */
void remote_call_end(struct remote_call *remote)
{
    struct thread_stop *trace = remote->trace;
    if (remote->phase == REMOTE_CALL_BETWEEN_ERRANDS && ptrace(PTRACE_INTERRUPT, trace->tid, NULL, NULL) == 0 &&
        ptrace(PTRACE_CONT, trace->tid, NULL, NULL) == 0 &&
        remote_call_await_stop(trace, clock_now() + ERRAND_PATIENCE) == THREAD_STOP_STOPPED &&
        set_signal_mask(remote, remote->signal_mask))
        context_restore(remote->context, trace->tid);
}
