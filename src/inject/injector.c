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

struct stay {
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
    presences_init(&injector->presences);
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

static bool has_ended(const struct stay *stay)
{
    char byte;
    return pread(stay->claim, &byte, 1, 0) <= 0;
}

static struct stay *find(const struct injector *injector, pid_t pid)
{
    VEC_EACH (stay, &injector->stays)
        if ((*stay)->agent.pid == pid) return *stay;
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

static void fill_header(const struct injector *injector, const struct stay *stay)
{
    const struct agent_plan *plan = injector->options.plan;
    struct agent_header *header = stay->region;
    header->serial = stay->serial;
    header->body_size = plan->body_size;
    header->runtime = stay->agent.runtime;
    header->interpreter_code = stay->agent.interpreter_code;
    header->needs_gil = plan->needs_gil;
    header->follows_forks = injector->options.subprocesses;
    header->agent_socket = injector->agent_socket.key;
    if (plan->settings_size) memcpy(header->settings, plan->settings, plan->settings_size);
}

/* `draft` has what the caller knows. On success the stay owns the claim. */
static bool admit(struct injector *injector, struct stay draft, int *claim, int region_fd, struct error *error)
{
    const struct agent_plan *plan = injector->options.plan;
    draft.region = region_map(region_fd, plan->body_size, &injector->presences);
    if (!draft.region) return error_set(error, "cannot map the memory for its results: %m");
    struct stay *stay = alloc_zeroed(1, sizeof *stay);
    *stay = draft;
    stay->serial = ++injector->arrivals;
    stay->claim = TAKE_FD(*claim);
    struct agent_process *agent = &stay->agent;
    if (!agent->parent) agent->parent = nearest_guest_above(injector, agent->pid);
    agent->command = process_command_line(agent->pid);
    agent->body = (char *)stay->region + AGENT_BODY_OFFSET;
    agent->arrived_at = clock_now();
    fill_header(injector, stay);
    VEC_PUSH(&injector->stays, stay);
    injector->options.watch(injector->options.context, agent->pid, true);
    plan->arrived(plan->context, agent);
    return true;
}

static void dismiss(struct injector *injector, struct stay *stay)
{
    const struct agent_plan *plan = injector->options.plan;
    if (stay->region->state == AGENT_FAILED) {
        char cause[AGENT_MESSAGE_SIZE] = "";
        memcpy(cause, stay->region->message, sizeof cause - 1);
        injector->options.complain(stay->agent.pid, cause);
        injector->failures++;
    }
    injector->unfollowed += stay->region->unfollowed;
    stay->agent.ended = has_ended(stay);
    stay->agent.restarted = stay->region->restarted;
    if (stay->agent.ended && !injector->options.subprocesses && process_stack_start(stay->agent.pid))
        injector->options.remark(stay->agent.pid,
                                 "it has replaced itself by another program; --subprocesses follows that");
    region_withdraw(stay->region, &injector->presences);
    plan->gone(plan->context, &stay->agent);
    region_unmap(stay->region, plan->body_size);
    close(stay->claim);
    free((char *)stay->agent.command);
    free(stay);
}

/* Of one process, or of all if `pid` is 0. */
static void dismiss_finished(struct injector *injector, pid_t pid)
{
    size_t kept = 0;
    VEC_EACH (each, &injector->stays) {
        struct stay *stay = *each;
        if ((!pid || stay->agent.pid == pid) && (stay->region->state == AGENT_FAILED || has_ended(stay)))
            dismiss(injector, stay);
        else
            injector->stays.items[kept++] = stay;
    }
    injector->stays.count = kept;
}

static void await_start(const struct injector *injector, const struct stay *stay, int64_t patience)
{
    for (int64_t end = clock_now() + patience; stay->region->state == AGENT_WAITING && !has_ended(stay);
         usleep(STEP_US)) {
        if (clock_now() < end) continue;
        injector->options.remark(
            stay->agent.pid, "one thread keeps the GIL, or it is shutting down; the agent starts as soon as it can");
        break;
    }
    if (stay->region->state != AGENT_FAILED) injector->options.welcome(&stay->agent);
}

bool injector_inject(struct injector *injector, pid_t pid, const struct interpreter *interpreter, int64_t patience,
                     struct error *error)
{
    AUTO_CLOSE int claim = claim_process(pid, error);
    struct entry_request request = {pid,
                                    interpreter->code,
                                    injector->library,
                                    injector->options.plan->body_size,
                                    patience,
                                    injector->options.subprocesses,
                                    injector->options.ignores_seccomp};
    struct entry entry;
    if (claim < 0 || !entry_begin(&entry, &request, error)) return false;
    struct stay draft = {.agent = {.pid = pid, .runtime = interpreter->runtime, .interpreter_code = interpreter->code},
                         .has_thread = true};
    bool admitted = admit(injector, draft, &claim, entry.region_fd, error);
    if (admitted) {
        entry_confirm(&entry);
        await_start(injector, VEC_LAST(&injector->stays), patience);
    }
    entry_end(&entry);
    return admitted;
}

static bool identify(const struct injector *injector, const struct agent_socket_client *caller, struct stay *draft,
                     struct error *error)
{
    struct interpreter interpreter = {0};
    VEC_EACH (each, &injector->stays) {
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
    struct stay draft = {.agent.pid = caller->pid};
    if (claim < 0 || !identify(injector, caller, &draft, error)) return false;
    AUTO_CLOSE int region_fd = agent_region_create(injector->options.plan->body_size);
    if (region_fd < 0) return error_set(error, "cannot make room for its results: %m");
    if (!admit(injector, draft, &claim, region_fd, error)) return false;
    injector->options.welcome(&VEC_LAST(&injector->stays)->agent);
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
            injector->options.complain(caller.pid, error.message);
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
    VEC_EACH (stay, &injector->stays) {
        (*stay)->region->unanswered = false;
        injector->options.watch(injector->options.context, (*stay)->agent.pid, false);
        if (plan->tick) more |= plan->tick(plan->context, &(*stay)->agent);
    }
    return more;
}

void injector_finish_in_fork(struct injector *injector)
{
    const struct agent_plan *plan = injector->options.plan;
    cleanup_close(
        &injector->agent_socket.listener); /* if pyprof dies meanwhile, no agent is to wait for this process */
    VEC_EACH (stay, &injector->stays) {
        (*stay)->agent.ended = has_ended(*stay);
        close((*stay)->claim);
    }
    VEC_EACH (stay, &injector->stays) plan->gone(plan->context, &(*stay)->agent);
}

static void await_leaving(const struct injector *injector, const struct stay *stay, int64_t asked_at)
{
    int64_t end = asked_at + (stay->has_thread ? THREAD_PATIENCE : HOOK_PATIENCE);
    for (; stay->region->state <= AGENT_RUNNING && !has_ended(stay); usleep(STEP_US)) {
        if (clock_now() < end) continue;
        if (stay->has_thread)
            injector->options.remark(stay->agent.pid,
                                     "it is stopped, or one thread keeps the GIL; the agent records no "
                                     "more, and leaves as soon as it can");
        return;
    }
}

void injector_deinit(struct injector *injector)
{
    agent_socket_close(&injector->agent_socket);
    VEC_EACH (stay, &injector->stays) region_withdraw((*stay)->region, &injector->presences);
    int64_t asked_at = clock_now();
    VEC_EACH (stay, &injector->stays) await_leaving(injector, *stay, asked_at);
    VEC_EACH (stay, &injector->stays) dismiss(injector, *stay);
    VEC_FREE(&injector->stays);
    presences_deinit(&injector->presences);
    free(injector->library);
}
