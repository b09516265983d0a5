#include "inject/injector.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "inject/handshake.h"
#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/self.h"
#include "util/alloc.h"

/* How long to wait for an agent to stop: one whose control thread may need the GIL, and one that has only hooks. */
#define CONTROL_THREAD_TIMEOUT (2 * SECOND)
#define HOOK_TIMEOUT (10 * MILLISECOND)
#define LOCK_TIMEOUT (500 * MILLISECOND)

enum {
    STEP_US = 500,
    MOST_CLIENTS = 64, /* served by one injector_serve_socket() */
};

struct injected {
    struct agent_process agent;
    struct agent_header *region;
    uint32_t serial;
    bool has_control_thread;
    int maps_fd;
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

/* Retries briefly, because the helper process of a pyprof that was killed may still hold the lock. */
static bool is_locked_by_another(int maps_fd)
{
    for (int64_t end = clock_now() + LOCK_TIMEOUT; flock(maps_fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
         usleep(STEP_US))
        if (clock_now() >= end) return true;
    return false;
}

/* Opens and locks /proc/PID/maps, to keep other pyprofs out. The file also reads as empty after an exit or exec. */
static int lock_process(pid_t pid, struct error *error)
{
    AUTO_CLOSE int maps_fd = proc_open(pid, "maps", O_RDONLY);
    if (maps_fd < 0)
        error_set(error, "cannot read its mappings: %m");
    else if (is_locked_by_another(maps_fd))
        error_set(error, "another pyprof has its agent in it; wait until that one has finished");
    else
        return TAKE_FD(maps_fd);
    return -1;
}

static bool has_ended(const struct injected *injected)
{
    char byte;
    return pread(injected->maps_fd, &byte, 1, 0) <= 0;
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

static pid_t nearest_ancestor_with_agent(const struct injector *injector, pid_t pid)
{
    long ancestor = pid;
    while (proc_status_number((pid_t)ancestor, "PPid", &ancestor) && ancestor > 1)
        if (find(injector, (pid_t)ancestor)) return (pid_t)ancestor;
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

/* `draft` holds what the caller knows of the process. On success this takes over `*maps_fd`. */
static bool add_process(struct injector *injector, struct injected draft, int *maps_fd, int region_fd,
                        struct error *error)
{
    const struct agent_plan *plan = injector->options.plan;
    draft.region = region_map(region_fd, plan->body_size, &injector->futexes);
    if (!draft.region) return error_set(error, "cannot map the memory for its results: %m");
    struct injected *injected = alloc_zeroed(1, sizeof *injected);
    *injected = draft;
    injected->serial = ++injector->agent_count;
    injected->maps_fd = TAKE_FD(*maps_fd);
    struct agent_process *agent = &injected->agent;
    if (!agent->parent) agent->parent = nearest_ancestor_with_agent(injector, agent->pid);
    agent->command = process_command_line(agent->pid);
    agent->body = (char *)injected->region + AGENT_BODY_OFFSET;
    agent->added_at = clock_now();
    fill_header(injector, injected);
    VEC_PUSH(&injector->agents, injected);
    injector->options.track_process(injector->options.context, agent->pid, true);
    plan->process_added(plan->context, agent);
    return true;
}

static void remove_process(struct injector *injector, struct injected *injected)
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
    region_detach(injected->region, &injector->futexes);
    plan->process_removed(plan->context, &injected->agent);
    region_unmap(injected->region, plan->body_size);
    close(injected->maps_fd);
    free((char *)injected->agent.command);
    free(injected);
}

/* Removes the process `pid`, or every process if that is 0, if it has ended or its agent has failed. */
static void remove_finished(struct injector *injector, pid_t pid)
{
    size_t kept = 0;
    VEC_EACH (each, &injector->agents) {
        struct injected *injected = *each;
        if ((!pid || injected->agent.pid == pid) && (injected->region->state == AGENT_FAILED || has_ended(injected)))
            remove_process(injector, injected);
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
    AUTO_CLOSE int maps_fd = lock_process(pid, error);
    struct injection_request request = {pid,
                                        interpreter->code,
                                        injector->library,
                                        injector->options.plan->body_size,
                                        timeout,
                                        injector->options.subprocesses,
                                        injector->options.ignores_seccomp};
    struct handshake handshake;
    if (maps_fd < 0 || !handshake_begin(&handshake, &request, error)) return false;
    struct injected draft = {
        .agent = {.pid = pid, .runtime = interpreter->runtime, .interpreter_code = interpreter->code},
        .has_control_thread = true};
    bool added = add_process(injector, draft, &maps_fd, handshake.region_fd, error);
    if (added) {
        handshake_confirm(&handshake);
        await_start(injector, VEC_LAST(&injector->agents), timeout);
    }
    handshake_end(&handshake);
    return added;
}

static bool identify(const struct injector *injector, const struct agent_socket_client *client, struct injected *draft,
                     struct error *error)
{
    struct interpreter interpreter = {0};
    VEC_EACH (each, &injector->agents) {
        if ((*each)->serial != client->request.forked_from) continue;
        draft->agent.parent = (*each)->agent.pid;
        interpreter = (struct interpreter){(*each)->agent.runtime, (*each)->agent.interpreter_code};
    }
    error_set(error, "cannot read its interpreter");
    if (!interpreter.code &&
        interpreter_find(&interpreter, client->pid, client->request.interpreter_code, error) != RUNTIME_FOUND)
        return false;
    draft->agent.runtime = interpreter.runtime;
    draft->agent.interpreter_code = interpreter.code;
    return true;
}

static bool serve_client(struct injector *injector, const struct agent_socket_client *client, struct error *error)
{
    remove_finished(injector, client->pid);
    AUTO_CLOSE int maps_fd = lock_process(client->pid, error);
    struct injected draft = {.agent.pid = client->pid};
    if (maps_fd < 0 || !identify(injector, client, &draft, error)) return false;
    AUTO_CLOSE int region_fd = agent_region_create(injector->options.plan->body_size);
    if (region_fd < 0) return error_set(error, "cannot make room for its results: %m");
    if (!add_process(injector, draft, &maps_fd, region_fd, error)) return false;
    injector->options.report_start(&VEC_LAST(&injector->agents)->agent);
    agent_socket_send_region(client, region_fd);
    return true;
}

void injector_serve_socket(struct injector *injector)
{
    struct agent_socket_client client;
    for (int answered = 0; answered < MOST_CLIENTS && agent_socket_next_client(&injector->agent_socket, &client);
         answered++) {
        struct error error;
        if (*client.request.left_out) {
            if (!injector->left_out++)
                memcpy(injector->first_left_out, client.request.left_out, AGENT_SOCKET_NAME_SIZE - 1);
        } else if (!serve_client(injector, &client, &error) && process_stack_start(client.pid)) {
            injector->options.report_error(client.pid, error.message);
            injector->refusals++;
        }
        close(client.connection);
    }
}

bool injector_tick(struct injector *injector)
{
    const struct agent_plan *plan = injector->options.plan;
    remove_finished(injector, 0);
    bool more = false;
    VEC_EACH (injected, &injector->agents) {
        (*injected)->region->request_timed_out = false;
        injector->options.track_process(injector->options.context, (*injected)->agent.pid, false);
        if (plan->tick) more |= plan->tick(plan->context, &(*injected)->agent);
    }
    return more;
}

void injector_finish_in_fork(struct injector *injector)
{
    const struct agent_plan *plan = injector->options.plan;
    /* If pyprof dies meanwhile, no agent must be left waiting for an answer from this process. */
    cleanup_close(&injector->agent_socket.listener);
    VEC_EACH (injected, &injector->agents) {
        (*injected)->agent.ended = has_ended(*injected);
        close((*injected)->maps_fd);
    }
    VEC_EACH (injected, &injector->agents) plan->process_removed(plan->context, &(*injected)->agent);
}

static void await_stop(const struct injector *injector, const struct injected *injected, int64_t asked_at)
{
    int64_t end = asked_at + (injected->has_control_thread ? CONTROL_THREAD_TIMEOUT : HOOK_TIMEOUT);
    for (; injected->region->state <= AGENT_RUNNING && !has_ended(injected); usleep(STEP_US)) {
        if (clock_now() < end) continue;
        if (injected->has_control_thread)
            injector->options.report_note(injected->agent.pid,
                                          "it is stopped, or one thread keeps the GIL; the agent records no "
                                          "more, and removes its hooks as soon as it can");
        return;
    }
}

void injector_deinit(struct injector *injector)
{
    agent_socket_close(&injector->agent_socket);
    VEC_EACH (injected, &injector->agents) region_detach((*injected)->region, &injector->futexes);
    int64_t asked_at = clock_now();
    VEC_EACH (injected, &injector->agents) await_stop(injector, *injected, asked_at);
    VEC_EACH (injected, &injector->agents) remove_process(injector, *injected);
    VEC_FREE(&injector->agents);
    region_futexes_deinit(&injector->futexes);
    free(injector->library);
}
