#include "inject/injector.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "inject/entry.h"
#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/self.h"
#include "util/alloc.h"

/* For an agent with a thread of its own, which may have to wait for the GIL; and for one that must notice by itself. */
#define THREAD_PATIENCE (2 * SECOND)
#define HOOK_PATIENCE (10 * MILLISECOND)
#define CLAIM_PATIENCE (500 * MILLISECOND)

enum {
    STEP_US = 500,
    MOST_CALLERS = 64, /* at one go */
};

struct injected {
    struct agent_process agent;
    struct agent_header *region;
    uint32_t serial;
    bool has_thread;
    int claim;
};

bool injector_init(struct injector *injector, struct injector_options options, struct error *error)
{
    AUTO_FREE char *name = alloc_printf("pyprof-%s.so", options.plan->agent);
    AUTO_FREE char *library = self_companion(name);
    if (!library) return error_set(error, "cannot find the agent, %s; install pyprof again", name);
    *injector = (struct injector){.options = options};
    if (!agent_socket_open(&injector->agent_socket, error)) return false;
    injector->library = TAKE(library);
    region_futexes_init(&injector->futexes);
    return true;
}

/* Tries for a moment, as the helper of a pyprof that was killed still has to finish. */
static bool is_locked_by_another(int claim)
{
    for (int64_t end = clock_now() + CLAIM_PATIENCE; flock(claim, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         usleep(STEP_US))
        if (clock_now() >= end) return true;
    return false;
}

/* The lock keeps a second pyprof out, whatever its agent. And the file reads as empty after an exit or an exec. */
static int claim_process(pid_t pid, struct error *error)
{
    AUTO_CLOSE int claim = proc_open(pid, "maps", O_RDONLY);
    if (claim < 0)
        error_set(error, "cannot read its mappings: %m");
    else if (is_locked_by_another(claim))
        error_set(error, "another pyprof has its agent in it; wait until that one has finished");
    else
        return TAKE_FD(claim);
    return -1;
}

static bool has_ended(const struct injected *injected)
{
    char byte;
    return pread(injected->claim, &byte, 1, 0) <= 0;
}

static struct injected *find(const struct injector *injector, pid_t pid)
{
    VEC_EACH (injected, &injector->agents)
        if ((*injected)->agent.pid == pid) return *injected;
    return NULL;
}

bool injector_has(const struct injector *injector, pid_t pid)
{
    return find(injector, pid) != NULL;
}

static pid_t nearest_guest_above(const struct injector *injector, pid_t pid)
{
    long above = pid;
    while (proc_status_number((pid_t)above, "PPid", &above) && above > 1)
        if (find(injector, (pid_t)above)) return (pid_t)above;
    return 0;
}

static void fill_header(const struct injector *injector, const struct injected *injected)
{
    const struct agent_plan *plan = injector->options.plan;
    struct agent_header *header = injected->region;
    header->serial = injected->serial;
    header->body_size = plan->body_size;
    header->runtime = injected->agent.runtime;
    header->interpreter_code = injected->agent.interpreter_code;
    header->needs_gil = plan->needs_gil;
    header->follows_forks = injector->options.subprocesses;
    header->agent_socket = injector->agent_socket.key;
    if (plan->settings_size) memcpy(header->settings, plan->settings, plan->settings_size);
}

/* `draft` has what the caller knows. On success the stay owns the claim. */
static bool admit(struct injector *injector, struct injected draft, int *claim, int region_fd, struct error *error)
{
    const struct agent_plan *plan = injector->options.plan;
    draft.region = region_map(region_fd, plan->body_size, &injector->futexes);
    if (!draft.region) return error_set(error, "cannot map the memory for its results: %m");
    struct injected *injected = alloc_zeroed(1, sizeof *injected);
    *injected = draft;
    injected->serial = ++injector->agent_count;
    injected->claim = TAKE_FD(*claim);
    struct agent_process *agent = &injected->agent;
    if (!agent->parent) agent->parent = nearest_guest_above(injector, agent->pid);
    agent->command = process_command_line(agent->pid);
    agent->body = (char *)injected->region + AGENT_BODY_OFFSET;
    agent->added_at = clock_now();
    fill_header(injector, injected);
    VEC_PUSH(&injector->agents, injected);
    injector->options.track_process(injector->options.context, agent->pid, true);
    plan->process_added(plan->context, agent);
    return true;
}

static void dismiss(struct injector *injector, struct injected *injected)
{
    const struct agent_plan *plan = injector->options.plan;
    if (injected->region->state == AGENT_FAILED) {
        char cause[AGENT_MESSAGE_SIZE] = "";
        memcpy(cause, injected->region->message, sizeof cause - 1);
        injector->options.report_error(injected->agent.pid, cause);
        injector->failures++;
    }
    injector->unfollowed += injected->region->unfollowed;
    injected->agent.ended = has_ended(injected);
    injected->agent.restarted = injected->region->restarted;
    if (injected->agent.ended && !injector->options.subprocesses && process_stack_start(injected->agent.pid))
        injector->options.report_note(injected->agent.pid,
                                      "it has replaced itself by another program; --subprocesses follows that");
    region_withdraw(injected->region, &injector->futexes);
    plan->process_removed(plan->context, &injected->agent);
    region_unmap(injected->region, plan->body_size);
    close(injected->claim);
    free((char *)injected->agent.command);
    free(injected);
}

/* Of one process, or of all if `pid` is 0. */
static void dismiss_finished(struct injector *injector, pid_t pid)
{
    size_t kept = 0;
    VEC_EACH (each, &injector->agents) {
        struct injected *injected = *each;
        if ((!pid || injected->agent.pid == pid) && (injected->region->state == AGENT_FAILED || has_ended(injected)))
            dismiss(injector, injected);
        else
            injector->agents.items[kept++] = injected;
    }
    injector->agents.count = kept;
}

static void await_start(const struct injector *injector, const struct injected *injected, int64_t timeout)
{
    for (int64_t end = clock_now() + timeout; injected->region->state == AGENT_WAITING && !has_ended(injected);
         usleep(STEP_US)) {
        if (clock_now() < end) continue;
        injector->options.report_note(
            injected->agent.pid,
            "one thread keeps the GIL, or it is shutting down; the agent starts as soon as it can");
        break;
    }
    if (injected->region->state != AGENT_FAILED) injector->options.report_start(&injected->agent);
}

bool injector_inject(struct injector *injector, pid_t pid, const struct interpreter *interpreter, int64_t timeout,
                     struct error *error)
{
    AUTO_CLOSE int claim = claim_process(pid, error);
    struct entry_request request = {pid,
                                    interpreter->code,
                                    injector->library,
                                    injector->options.plan->body_size,
                                    timeout,
                                    injector->options.subprocesses,
                                    injector->options.ignores_seccomp};
    struct entry entry;
    if (claim < 0 || !entry_begin(&entry, &request, error)) return false;
    struct injected draft = {
        .agent = {.pid = pid, .runtime = interpreter->runtime, .interpreter_code = interpreter->code},
        .has_thread = true};
    bool admitted = admit(injector, draft, &claim, entry.region_fd, error);
    if (admitted) {
        entry_confirm(&entry);
        await_start(injector, VEC_LAST(&injector->agents), timeout);
    }
    entry_end(&entry);
    return admitted;
}

static bool identify(const struct injector *injector, const struct agent_socket_client *caller, struct injected *draft,
                     struct error *error)
{
    struct interpreter interpreter = {0};
    VEC_EACH (each, &injector->agents) {
        if ((*each)->serial != caller->knock.forked_from) continue;
        draft->agent.parent = (*each)->agent.pid;
        interpreter = (struct interpreter){(*each)->agent.runtime, (*each)->agent.interpreter_code};
    }
    error_set(error, "cannot read its interpreter");
    if (!interpreter.code &&
        interpreter_find(&interpreter, caller->pid, caller->knock.interpreter_code, error) != RUNTIME_FOUND)
        return false;
    draft->agent.runtime = interpreter.runtime;
    draft->agent.interpreter_code = interpreter.code;
    return true;
}

static bool receive(struct injector *injector, const struct agent_socket_client *caller, struct error *error)
{
    dismiss_finished(injector, caller->pid);
    AUTO_CLOSE int claim = claim_process(caller->pid, error);
    struct injected draft = {.agent.pid = caller->pid};
    if (claim < 0 || !identify(injector, caller, &draft, error)) return false;
    AUTO_CLOSE int region_fd = agent_region_create(injector->options.plan->body_size);
    if (region_fd < 0) return error_set(error, "cannot make room for its results: %m");
    if (!admit(injector, draft, &claim, region_fd, error)) return false;
    injector->options.report_start(&VEC_LAST(&injector->agents)->agent);
    agent_socket_send_region(caller, region_fd);
    return true;
}

void injector_serve_socket(struct injector *injector)
{
    struct agent_socket_client caller;
    for (int answered = 0; answered < MOST_CALLERS && agent_socket_next_client(&injector->agent_socket, &caller);
         answered++) {
        struct error error;
        if (*caller.knock.left_out) {
            if (!injector->left_out++)
                memcpy(injector->first_left_out, caller.knock.left_out, AGENT_SOCKET_NAME_SIZE - 1);
        } else if (!receive(injector, &caller, &error) && process_stack_start(caller.pid)) {
            injector->options.report_error(caller.pid, error.message);
            injector->refusals++;
        }
        close(caller.connection);
    }
}

bool injector_tick(struct injector *injector)
{
    const struct agent_plan *plan = injector->options.plan;
    dismiss_finished(injector, 0);
    bool more = false;
    VEC_EACH (injected, &injector->agents) {
        (*injected)->region->unanswered = false;
        injector->options.track_process(injector->options.context, (*injected)->agent.pid, false);
        if (plan->tick) more |= plan->tick(plan->context, &(*injected)->agent);
    }
    return more;
}

void injector_finish_in_fork(struct injector *injector)
{
    const struct agent_plan *plan = injector->options.plan;
    cleanup_close(
        &injector->agent_socket.listener); /* if pyprof dies meanwhile, no agent is to wait for this process */
    VEC_EACH (injected, &injector->agents) {
        (*injected)->agent.ended = has_ended(*injected);
        close((*injected)->claim);
    }
    VEC_EACH (injected, &injector->agents) plan->process_removed(plan->context, &(*injected)->agent);
}

static void await_leaving(const struct injector *injector, const struct injected *injected, int64_t asked_at)
{
    int64_t end = asked_at + (injected->has_thread ? THREAD_PATIENCE : HOOK_PATIENCE);
    for (; injected->region->state <= AGENT_RUNNING && !has_ended(injected); usleep(STEP_US)) {
        if (clock_now() < end) continue;
        if (injected->has_thread)
            injector->options.report_note(injected->agent.pid,
                                          "it is stopped, or one thread keeps the GIL; the agent records no "
                                          "more, and leaves as soon as it can");
        return;
    }
}

void injector_deinit(struct injector *injector)
{
    agent_socket_close(&injector->agent_socket);
    VEC_EACH (injected, &injector->agents) region_withdraw((*injected)->region, &injector->futexes);
    int64_t asked_at = clock_now();
    VEC_EACH (injected, &injector->agents) await_leaving(injector, *injected, asked_at);
    VEC_EACH (injected, &injector->agents) dismiss(injector, *injected);
    VEC_FREE(&injector->agents);
    region_futexes_deinit(&injector->futexes);
    free(injector->library);
}
