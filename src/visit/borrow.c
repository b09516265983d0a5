#include "visit/borrow.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/signals.h"

#define ERRAND_PATIENCE (5 * SECOND)

enum {
    /* glibc's own two, without which setuid() in another thread would wait for ever. */
    FIRST_LIBC_SIGNAL = 32,
};

/* The thread that an errand starts inherits this. */
static const uint64_t errand_mask = ~(UINT64_C(3) << (FIRST_LIBC_SIGNAL - 1));

enum trace_event borrow_await_stop(struct trace *trace, int64_t deadline)
{
    enum trace_event event;
    while ((event = trace_poll(trace, false)) == TRACE_PENDING && clock_now() < deadline)
        signals_take(SIGCHLD, 20 * MILLISECOND);
    return event;
}

static bool set_signal_mask(const struct borrow *borrow, uint64_t mask)
{
    return ptrace(PTRACE_SETSIGMASK, borrow->trace->tid, sizeof mask, &mask) == 0;
}

bool borrow_begin(struct borrow *borrow, struct trace *trace, const struct context *context, int memory,
                  struct gadgets gadgets)
{
    *borrow = (struct borrow){.trace = trace, .context = context, .gadgets = gadgets};
    /* Without the option, a stop at a system call would become a SIGTRAP if we died in it. */
    if (ptrace(PTRACE_SETOPTIONS, trace->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0 ||
        ptrace(PTRACE_GETSIGMASK, trace->tid, sizeof borrow->signal_mask, &borrow->signal_mask) != 0)
        return false;
    struct signal_frame frame = context_make_frame(context, 0, gadgets, borrow->signal_mask);
    bool planted =
        pwrite(memory, frame.bytes.items, frame.bytes.count, (off_t)frame.start) == (ssize_t)frame.bytes.count;
    VEC_FREE(&frame.bytes);
    borrow->frame = frame.stack_pointer;
    return planted;
}

/* Runs the thread until it leaves the errand's last system call. */
static bool run_errand(struct borrow *borrow)
{
    struct trace *trace = borrow->trace;
    borrow->phase = BORROW_LOST;
    if (!set_signal_mask(borrow, errand_mask)) return false;
    int64_t deadline = clock_now() + ERRAND_PATIENCE;
    for (int stops = 0; stops < 2; stops += context_is_at_errand_end(&trace->state, borrow->gadgets, borrow->frame)) {
        if (ptrace(PTRACE_SYSCALL, trace->tid, NULL, NULL) != 0 ||
            borrow_await_stop(trace, deadline) != TRACE_STOPPED || trace->stop != STOP_SYSCALL)
            return false;
    }
    borrow->phase = BORROW_BETWEEN_ERRANDS;
    return true;
}

long borrow_syscall(struct borrow *borrow, long number, const uint64_t arguments[6])
{
    bool made = borrow->phase != BORROW_LOST &&
                context_aim_at_syscall(borrow->context, borrow->trace->tid, borrow->gadgets, borrow->frame, number,
                                       arguments) &&
                run_errand(borrow);
    return made ? borrow->trace->state.syscall_result : -EINTR;
}

bool borrow_call(struct borrow *borrow, uint64_t function, uint64_t argument)
{
    return borrow->phase != BORROW_LOST &&
           context_aim_at_function(borrow->context, borrow->trace->tid, borrow->frame, function, argument) &&
           run_errand(borrow);
}

/* The kernel restarts a system call only on its way out of signal delivery, so the thread must stop there again. */
void borrow_end(struct borrow *borrow)
{
    struct trace *trace = borrow->trace;
    if (borrow->phase == BORROW_BETWEEN_ERRANDS && ptrace(PTRACE_INTERRUPT, trace->tid, NULL, NULL) == 0 &&
        ptrace(PTRACE_CONT, trace->tid, NULL, NULL) == 0 &&
        borrow_await_stop(trace, clock_now() + ERRAND_PATIENCE) == TRACE_STOPPED &&
        set_signal_mask(borrow, borrow->signal_mask))
        context_restore(borrow->context, trace->tid);
}
