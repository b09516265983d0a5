#include "inject/injection.h"

#include <poll.h>
#include <string.h>
#include <sys/syscall.h>

#include "inject/payload.h"
#include "inject/remote_call.h"
#include "inject/safe_point.h"
#include "inject/seccomp.h"
#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/linux/transfer.h"

#define STOP_TIMEOUT (3 * SECOND)
#define HOLD_TIMEOUT (200 * MILLISECOND)
#define FINISH_TIMEOUT (10 * MILLISECOND)

enum {
    PASS_GAP_MS = 2,
    HOLD_STEP_US = 100,
    LARGEST_ERRNO = 4095,
};

enum outcome {
    OUTCOME_TRY_ANOTHER,
    OUTCOME_INJECTED,
    OUTCOME_FAILED,
};

struct injection {
    const struct injection_request *request;
    struct target_libraries libraries;
    struct payload payload;
    struct error *error;
    uint64_t handshake;
    bool saw_stopped, was_denied;
    VEC(struct thread_stop) finishing; /* threads that stay traced until their system call returns */
};

static bool is_failure(long result)
{
    return result < 0 && result >= -LARGEST_ERRNO;
}

/* The code gets a fresh mapping that is never writable: the process may forbid making written pages executable. */
static uint64_t map_payload(struct injection *injection, struct remote_call *remote)
{
    const uint64_t size = injection->payload.size, flags = MAP_PRIVATE | MAP_ANONYMOUS;
    long base = remote_call_syscall(remote, SYS_mmap, (uint64_t[6]){0, size, PROT_READ | PROT_WRITE, flags, -1UL});
    long code = is_failure(base) ? base
                                 : remote_call_syscall(remote, SYS_mmap,
                                                       (uint64_t[6]){(uint64_t)base, PAYLOAD_CODE_SIZE,
                                                                     PROT_READ | PROT_EXEC, flags | MAP_FIXED, -1UL});
    if (!is_failure(code)) return (uint64_t)base;
    if (!is_failure(base)) remote_call_syscall(remote, SYS_munmap, (uint64_t[6]){(uint64_t)base, size});
    error_set(injection->error, "it cannot map memory for the agent: %s", strerror((int)-code));
    return 0;
}

/* Keeps the thread stopped while the agent loads. It is the likeliest to fork, which would copy a busy loader. */
static void hold_while_loading(const struct injection *injection)
{
    for (int64_t deadline = clock_now() + HOLD_TIMEOUT; clock_now() < deadline; usleep(HOLD_STEP_US))
        if (injection_read_stage(injection->libraries.memory, injection->handshake) != STAGE_LOADING) return;
}

static bool start_bootstrap(struct injection *injection, struct remote_call *remote, uint64_t base)
{
    int memory = injection->libraries.memory, failure = 0;
    uint64_t spawn = payload_write(&injection->payload, memory, base);
    if (!spawn) return error_set(injection->error, "cannot write to its memory: %m");
    injection->handshake = base + PAYLOAD_CODE_SIZE;
    if (!remote_call_function(remote, spawn, injection->handshake))
        return error_set(injection->error, "it was interrupted");
    off_t place = (off_t)(injection->handshake + offsetof(struct bootstrap, spawn_error));
    if (pread(memory, &failure, sizeof failure, place) == sizeof failure && failure)
        return error_set(injection->error, "it cannot start a thread: %s", strerror(failure));
    hold_while_loading(injection);
    return true;
}

static enum outcome make_remote_calls(struct injection *injection, struct thread_stop *stop,
                                      const struct context *context)
{
    struct remote_call remote;
    if (!remote_call_begin(&remote, stop, context, injection->libraries.memory, injection->libraries.gadgets))
        return OUTCOME_TRY_ANOTHER;
    uint64_t base = map_payload(injection, &remote);
    bool started = base && start_bootstrap(injection, &remote, base);
    if (base && !started) remote_call_syscall(&remote, SYS_munmap, (uint64_t[6]){base, injection->payload.size});
    if (remote.phase == REMOTE_CALL_LOST)
        error_set(injection->error, "a signal stopped or ended it while the agent was being loaded; try again");
    remote_call_end(&remote);
    return started ? OUTCOME_INJECTED : OUTCOME_FAILED;
}

static bool check_confinement(const struct injection *injection, pid_t tid)
{
    if (context_has_shadow_stack(tid))
        return error_set(
            injection->error,
            "it runs with a shadow stack, so none of its threads can be made to load the agent; launch the "
            "program with pyprof, or use `pyprof record`");
    return injection->request->ignores_seccomp ||
           seccomp_check(tid, injection->request->follows_forks, injection->error);
}

/* Whether the stop cut an I/O call short. Releasing the thread finishes that, from the registers of this stop. */
static bool is_in_transfer(struct thread_stop *stop)
{
    struct transfer transfer;
    if (!transfer_init(&transfer, stop->pid, stop->tid, &stop->state)) return false;
    transfer_deinit(&transfer);
    return true;
}

static enum outcome use_stopped_thread(struct injection *injection, struct thread_stop *stop)
{
    if (stop->signal || is_in_transfer(stop) ||
        (thread_stop_restart_wait(stop) && !cpu_read_state(stop->tid, &stop->state)))
        return OUTCOME_TRY_ANOTHER;
    struct context *context = context_save(stop->tid);
    enum outcome outcome = OUTCOME_TRY_ANOTHER;
    if (context && safe_point_holds(&injection->libraries, stop, context_frame_room(context)))
        outcome =
            check_confinement(injection, stop->tid) ? make_remote_calls(injection, stop, context) : OUTCOME_FAILED;
    context_destroy(context);
    return outcome;
}

/* Lets each go on from its latest stop. Returns whether `tid` is still among them. */
static bool poll_finishing_threads(struct injection *injection, pid_t tid)
{
    size_t kept = 0;
    bool is_listed = false;
    VEC_EACH (stop, &injection->finishing) {
        if (thread_stop_poll(stop, false) == THREAD_STOP_GONE) continue;
        is_listed |= stop->tid == tid;
        injection->finishing.items[kept++] = *stop;
    }
    injection->finishing.count = kept;
    return is_listed;
}

static void release_thread(struct injection *injection, struct thread_stop *stop)
{
    if (thread_stop_release(stop, NULL)) return;
    if (thread_stop_needs_tracer(stop))
        remote_call_await_stop(stop, INT64_MAX);
    else if (stop->completion && remote_call_await_stop(stop, clock_now() + FINISH_TIMEOUT) == THREAD_STOP_PENDING)
        VEC_PUSH(&injection->finishing, *stop);
}

static enum outcome try_thread(struct injection *injection, pid_t tid)
{
    if (poll_finishing_threads(injection, tid)) return OUTCOME_TRY_ANOTHER;
    struct thread_stop stop = {.pid = injection->request->pid, .tid = tid};
    enum thread_stop_outcome request = thread_stop_request(&stop, false);
    injection->was_denied |= request == THREAD_STOP_DENIED;
    if (request != THREAD_STOP_REQUESTED) return OUTCOME_TRY_ANOTHER;
    switch (remote_call_await_stop(&stop, clock_now() + STOP_TIMEOUT)) {
    case THREAD_STOP_GONE: return OUTCOME_TRY_ANOTHER;
    case THREAD_STOP_PENDING:
        error_set(injection->error, "thread %d is stuck in the kernel; nothing was changed", tid);
        return OUTCOME_FAILED;
    case THREAD_STOP_STOPPED: break;
    }
    enum outcome outcome = use_stopped_thread(injection, &stop);
    release_thread(injection, &stop);
    return outcome;
}

static enum outcome try_each_thread(struct injection *injection)
{
    if (!target_libraries_refresh(&injection->libraries)) {
        error_set(injection->error, "it has ended");
        return OUTCOME_FAILED;
    }
    injection->was_denied = false;
    poll_finishing_threads(injection, 0);
    pid_list threads = {0};
    safe_point_candidates(&injection->libraries, &threads, &injection->saw_stopped);
    enum outcome outcome = OUTCOME_TRY_ANOTHER;
    for (size_t i = 0; i < threads.count && outcome == OUTCOME_TRY_ANOTHER; i++)
        outcome = try_thread(injection, threads.items[i]);
    VEC_FREE(&threads);
    return outcome;
}

static void explain_no_safe_point(const struct injection *injection)
{
    long tracer = 0;
    proc_status_number(injection->request->pid, "TracerPid", &tracer);
    if (tracer && tracer != getpid())
        error_set(injection->error, "it is being traced by process %ld; detach that debugger", tracer);
    else if (injection->was_denied)
        error_set(injection->error, "ptrace is not allowed here; `pyprof doctor -p %d` says why",
                  injection->request->pid);
    else if (injection->saw_stopped)
        error_set(injection->error, "it is stopped; continue it with `kill -CONT %d`", injection->request->pid);
    else
        error_set(injection->error,
                  "no thread came to a point where the agent can safely enter, so nothing was changed; `pyprof dump -p "
                  "%d` shows what they are doing; try again, or launch the program with pyprof",
                  injection->request->pid);
}

static bool search(struct injection *injection, int cancel_fd)
{
    int64_t deadline = clock_now() + injection->request->timeout;
    do {
        enum outcome outcome = try_each_thread(injection);
        if (outcome != OUTCOME_TRY_ANOTHER) return outcome == OUTCOME_INJECTED;
    } while (clock_now() < deadline && poll(&(struct pollfd){cancel_fd, POLLIN, 0}, 1, PASS_GAP_MS) == 0);
    explain_no_safe_point(injection);
    return false;
}

uint64_t injection_run(const struct injection_request *request, int memory, int cancel_fd, struct error *error)
{
    struct injection injection = {.request = request, .error = error};
    bool injected =
        target_libraries_init(&injection.libraries, request->pid, memory, request->interpreter_code, error) &&
        payload_init(&injection.payload, request->library, request->body_size, &injection.libraries, error) &&
        search(&injection, cancel_fd);
    VEC_FREE(&injection.finishing); /* the helper's exit releases them */
    payload_deinit(&injection.payload);
    target_libraries_deinit(&injection.libraries);
    return injected ? injection.handshake : 0;
}
