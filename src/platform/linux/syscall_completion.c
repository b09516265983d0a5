#include "platform/linux/syscall_completion.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "platform/linux/proc.h"
#include "platform/linux/syscalls.h"
#include "platform/linux/transfer.h"
#include "util/alloc.h"

enum {
    MOST_CALLS_TO_ERROR = 16,          /* that are watched while a socket's error is still to be delivered */
    MOST_UNEXPLAINED_INTERRUPTIONS = 8 /* a file system can return EINTR for reasons of its own */
};

enum completion_phase {
    PHASE_BEFORE_CALL,
    PHASE_IN_CALL,
    PHASE_DROPPING_SIGNAL, /* the thread has its result, and is about to take the transfer's needless signal */
    /* The thread runs on with its result, but has yet to get the socket error that the added call consumed. */
    PHASE_OWING_BETWEEN_CALLS,
    PHASE_OWING_IN_CALL,
};

struct completion {
    enum completion_phase phase;
    struct context *context; /* NULL if the call is only followed */
    struct transfer transfer;
    struct return_path path;
    int64_t asked; /* of the call in progress */
    unsigned interruptions;
    long owed_error;
    unsigned calls_followed;
    bool uses_same_socket; /* the call in progress does */
};

static bool resume(struct thread_stop *trace, int request)
{
    return ptrace(request, trace->tid, NULL, (long)EXCHANGE(trace->signal, 0)) == 0;
}

void completion_destroy(struct thread_stop *trace)
{
    AUTO_FREE struct completion *completion = TAKE(trace->completion);
    if (!completion) return;
    context_destroy(completion->context);
    transfer_deinit(&completion->transfer);
}

bool completion_needs_tracer(const struct completion *completion)
{
    return completion->context != NULL;
}

/* With an error still to deliver, the call has returned to the program, and only its next few calls are watched. */
bool thread_stop_is_finishing_call(const struct thread_stop *trace)
{
    return trace->completion && !trace->completion->owed_error;
}

/* Whether the thread has, or is about to get, a signal that would end a call with no tracer there too. */
static bool is_really_interrupted(const struct thread_stop *trace, const struct signal_state *signals)
{
    uint64_t coming = (signals->pending & ~signals->blocked) | (trace->signal ? SIGNAL_BIT(trace->signal) : 0);
    return trace->stop == STOP_JOB_CONTROL || coming & ~signals->ignored;
}

static bool aim_at_rest(const struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    struct return_path *path = &completion->path;
    byte_buffer scratch = {0};
    struct syscall_request call = transfer_rest(&completion->transfer, path->scratch, &scratch, &completion->asked);
    if (scratch.count && !return_path_write(trace->tid, path->scratch, &scratch)) {
        path->frame = path->scratch = 0; /* a frame stands for the whole rest */
        call = transfer_rest(&completion->transfer, 0, &scratch, &completion->asked);
    }
    VEC_FREE(&scratch);
    completion->phase = PHASE_BEFORE_CALL;
    return path->frame ? context_aim_at_syscall(completion->context, trace->tid, path->gadgets, path->frame,
                                                call.number, call.arguments)
                       : context_aim_in_place(completion->context, trace->tid, call.number, call.arguments);
}

static void give_result(const struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    if (!completion->context) return;
    context_set_result(completion->context, completion->transfer.done);
    context_restore(completion->context, trace->tid);
}

static void finish(struct thread_stop *trace)
{
    give_result(trace);
    completion_destroy(trace);
}

/* If the tracer dies, nobody adds up the results. The frame then returns the full count, which the call waits for. */
static bool prepare_transfer(struct thread_stop *trace, struct thread_stop_hints *hints)
{
    struct completion *completion = trace->completion;
    completion->context = context_save(trace->tid);
    if (!completion->context) return false;
    context_set_result(completion->context, completion->transfer.wanted);
    completion->path = return_path_plant(trace->tid, completion->context, trace->state.registers.values[REGISTER_SP],
                                         transfer_scratch_size(&completion->transfer), hints);
    return aim_at_rest(trace);
}

void completion_begin(struct thread_stop *trace, struct thread_stop_hints *hints)
{
    struct transfer transfer = {0};
    bool is_cut = transfer_init(&transfer, trace->pid, trace->tid, &trace->state);
    bool starts_over = cpu_was_waiting(&trace->state) && syscall_starts_over(trace->state.syscall);
    if (is_cut && transfer.peeks) {
        transfer_deinit(&transfer);
        starts_over = cpu_restart_syscall(trace->tid, &trace->state, trace->signal);
        is_cut = false;
    }
    thread_stop_restart_wait(trace);
    if (!is_cut && !starts_over) return;

    trace->completion = alloc_zeroed(1, sizeof *trace->completion);
    trace->completion->transfer = transfer;
    struct signal_state signals = proc_signal_state(trace->tid);
    /* Without the option, a stop at a system call would become a SIGTRAP if we died in it. */
    if (is_really_interrupted(trace, &signals) ||
        ptrace(PTRACE_SETOPTIONS, trace->tid, NULL, PTRACE_O_TRACESYSGOOD) != 0 ||
        (is_cut && !prepare_transfer(trace, hints)))
        completion_destroy(trace);
    else
        resume(trace, PTRACE_SYSCALL);
}

static bool raised_needless_signal(const struct thread_stop *trace, const struct signal_state *signals)
{
    int signal = trace->completion->transfer.needless_signal;
    return signal && trace->state.syscall_result == (signal == SIGPIPE ? -EPIPE : -EFBIG) &&
           signals->own_pending & ~signals->blocked & SIGNAL_BIT(signal);
}

/* Whether the call that has just returned should have gone on. */
static bool was_disturbed(const struct thread_stop *trace, const struct signal_state *signals)
{
    long result = trace->state.syscall_result;
    if (is_really_interrupted(trace, signals)) return false;
    if (syscall_result_restarts(result)) return true;
    bool has_ignored_signal = signals->pending & ~signals->blocked;
    if (!trace->completion->context) return result == -EINTR && has_ignored_signal;
    if (result == -EINTR)
        return has_ignored_signal || trace->completion->interruptions++ < MOST_UNEXPLAINED_INTERRUPTIONS;
    return result > 0 && (has_ignored_signal || result == trace->completion->asked);
}

/* A socket reports a reset only once. Undisturbed, the call would have returned its count and left the error to the
 * program's next call, so that call is given the error instead. */
static void owe_error(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    give_result(trace);
    context_destroy(TAKE(completion->context));
    completion->owed_error = trace->state.syscall_result;
    completion->phase = PHASE_OWING_BETWEEN_CALLS;
    resume(trace, PTRACE_SYSCALL);
}

static void deliver_owed_error(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    struct signal_state signals = proc_signal_state(trace->tid);
    bool drops_signal = raised_needless_signal(trace, &signals);
    struct context *context = context_save(trace->tid);
    if (context) {
        context_set_result(context, completion->owed_error);
        context_restore(context, trace->tid);
    }
    context_destroy(context);
    completion->phase = PHASE_DROPPING_SIGNAL;
    if (drops_signal)
        resume(trace, PTRACE_CONT);
    else
        completion_destroy(trace);
}

static void follow_call_while_owing(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    const struct cpu_state *state = &trace->state;
    bool is_leaving = completion->phase == PHASE_OWING_IN_CALL;
    if (!is_leaving) completion->uses_same_socket = transfer_shares_descriptor(&completion->transfer, state);
    completion->phase = is_leaving ? PHASE_OWING_BETWEEN_CALLS : PHASE_OWING_IN_CALL;
    if (is_leaving && completion->uses_same_socket && (!state->syscall_result || state->syscall_result == -EPIPE))
        deliver_owed_error(trace);
    else if ((is_leaving && completion->uses_same_socket) || ++completion->calls_followed > 2 * MOST_CALLS_TO_ERROR ||
             (!is_leaving && state->syscall == SYS_close &&
              state->syscall_arguments[0] == completion->transfer.original.arguments[0]))
        completion_destroy(trace);
    else
        resume(trace, PTRACE_SYSCALL);
}

static void leave_call(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    struct transfer *transfer = &completion->transfer;
    if (completion->context && trace->state.syscall_result > 0) transfer->done += trace->state.syscall_result;
    if (completion->context && transfer->done >= transfer->wanted) {
        finish(trace);
        return;
    }
    struct signal_state signals = proc_signal_state(trace->tid);
    if (raised_needless_signal(trace, &signals)) {
        give_result(trace);
        completion->phase = PHASE_DROPPING_SIGNAL;
        resume(trace, PTRACE_CONT);
    } else if (completion->context && transfer_used_up_error(transfer, trace->state.syscall_result)) {
        owe_error(trace);
    } else if (was_disturbed(trace, &signals) && (!completion->context || aim_at_rest(trace))) {
        completion->phase = PHASE_BEFORE_CALL;
        resume(trace, PTRACE_SYSCALL);
    } else {
        finish(trace);
    }
}

static void take_signal(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    struct signal_state signals = proc_signal_state(trace->tid);
    if (completion->phase == PHASE_DROPPING_SIGNAL) {
        if (trace->signal == completion->transfer.needless_signal) trace->signal = 0;
        completion_destroy(trace);
    } else if (is_really_interrupted(trace, &signals)) {
        finish(trace);
    } else {
        if (!completion->context) thread_stop_restart_wait(trace);
        resume(trace, PTRACE_SYSCALL);
    }
}

void completion_continue(struct thread_stop *trace)
{
    struct completion *completion = trace->completion;
    if (trace->stop != STOP_SYSCALL) {
        take_signal(trace);
    } else if (completion->owed_error) {
        follow_call_while_owing(trace);
    } else if (completion->phase == PHASE_IN_CALL) {
        leave_call(trace);
    } else {
        completion->phase = PHASE_IN_CALL;
        resume(trace, PTRACE_SYSCALL);
    }
}
