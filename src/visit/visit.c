#include "visit/visit.h"

#include <errno.h>
#include <string.h>
#include <sys/file.h>

#include "os/clock.h"
#include "os/proc.h"
#include "os/self.h"
#include "util/alloc.h"
#include "visit/entry.h"

/* For an agent with a thread of its own, which may have to wait for the GIL; and for one that must notice by itself. */
#define THREAD_PATIENCE (2 * SECOND)
#define HOOK_PATIENCE (10 * MILLISECOND)
#define CLAIM_PATIENCE (500 * MILLISECOND)

enum {
    STEP_US = 500,
    MOST_CALLERS = 64, /* at one go */
};

struct stay {
    struct guest guest;
    struct agent_header *region;
    uint32_t serial;
    bool has_thread;
    int claim;
};

bool visit_init(struct visit *visit, struct visit_options options, struct error *error)
{
    AUTO_FREE char *name = alloc_printf("pyprof-%s.so", options.plan->agent);
    AUTO_FREE char *library = self_companion(name);
    if (!library) return error_set(error, "cannot find the agent, %s; install pyprof again", name);
    *visit = (struct visit){.options = options};
    if (!door_open(&visit->door, error)) return false;
    visit->library = TAKE(library);
    presences_init(&visit->presences);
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

static struct stay *find(const struct visit *visit, pid_t pid)
{
    VEC_EACH (stay, &visit->stays)
        if ((*stay)->guest.pid == pid) return *stay;
    return NULL;
}

bool visit_has(const struct visit *visit, pid_t pid)
{
    return find(visit, pid) != NULL;
}

static pid_t nearest_guest_above(const struct visit *visit, pid_t pid)
{
    long above = pid;
    while (proc_status_number((pid_t)above, "PPid", &above) && above > 1)
        if (find(visit, (pid_t)above)) return (pid_t)above;
    return 0;
}

static void fill_header(const struct visit *visit, const struct stay *stay)
{
    const struct visit_plan *plan = visit->options.plan;
    struct agent_header *header = stay->region;
    header->serial = stay->serial;
    header->body_size = plan->body_size;
    header->runtime = stay->guest.runtime;
    header->interpreter_code = stay->guest.interpreter_code;
    header->needs_gil = plan->needs_gil;
    header->follows_forks = visit->options.subprocesses;
    header->door = visit->door.key;
    if (plan->settings_size) memcpy(header->settings, plan->settings, plan->settings_size);
}

/* `draft` has what the caller knows. On success the stay owns the claim. */
static bool admit(struct visit *visit, struct stay draft, int *claim, int region_fd, struct error *error)
{
    const struct visit_plan *plan = visit->options.plan;
    draft.region = region_map(region_fd, plan->body_size, &visit->presences);
    if (!draft.region) return error_set(error, "cannot map the memory for its results: %m");
    struct stay *stay = alloc_zeroed(1, sizeof *stay);
    *stay = draft;
    stay->serial = ++visit->arrivals;
    stay->claim = TAKE_FD(*claim);
    struct guest *guest = &stay->guest;
    if (!guest->parent) guest->parent = nearest_guest_above(visit, guest->pid);
    guest->command = proc_command_line(guest->pid);
    guest->body = (char *)stay->region + AGENT_BODY_OFFSET;
    guest->arrived_at = clock_now();
    fill_header(visit, stay);
    VEC_PUSH(&visit->stays, stay);
    visit->options.watch(visit->options.context, guest->pid, true);
    plan->arrived(plan->context, guest);
    return true;
}

static void dismiss(struct visit *visit, struct stay *stay)
{
    const struct visit_plan *plan = visit->options.plan;
    if (stay->region->state == AGENT_FAILED) {
        char cause[AGENT_MESSAGE_SIZE] = "";
        memcpy(cause, stay->region->message, sizeof cause - 1);
        visit->options.complain(stay->guest.pid, cause);
        visit->failures++;
    }
    visit->unfollowed += stay->region->unfollowed;
    stay->guest.ended = has_ended(stay);
    stay->guest.restarted = stay->region->restarted;
    if (stay->guest.ended && !visit->options.subprocesses && proc_main_stack_start(stay->guest.pid))
        visit->options.remark(stay->guest.pid,
                              "it has replaced itself by another program; --subprocesses follows that");
    region_withdraw(stay->region, &visit->presences);
    plan->gone(plan->context, &stay->guest);
    region_unmap(stay->region, plan->body_size);
    close(stay->claim);
    free((char *)stay->guest.command);
    free(stay);
}

/* Of one process, or of all if `pid` is 0. */
static void dismiss_finished(struct visit *visit, pid_t pid)
{
    size_t kept = 0;
    VEC_EACH (each, &visit->stays) {
        struct stay *stay = *each;
        if ((!pid || stay->guest.pid == pid) && (stay->region->state == AGENT_FAILED || has_ended(stay)))
            dismiss(visit, stay);
        else
            visit->stays.items[kept++] = stay;
    }
    visit->stays.count = kept;
}

static void await_start(const struct visit *visit, const struct stay *stay, int64_t patience)
{
    for (int64_t end = clock_now() + patience; stay->region->state == AGENT_WAITING && !has_ended(stay);
         usleep(STEP_US)) {
        if (clock_now() < end) continue;
        visit->options.remark(stay->guest.pid,
                              "one thread keeps the GIL, or it is shutting down; the agent starts as soon as it can");
        break;
    }
    if (stay->region->state != AGENT_FAILED) visit->options.welcome(&stay->guest);
}

bool visit_enter(struct visit *visit, pid_t pid, const struct interpreter *interpreter, int64_t patience,
                 struct error *error)
{
    AUTO_CLOSE int claim = claim_process(pid, error);
    struct entry_request request = {pid,
                                    interpreter->code,
                                    visit->library,
                                    visit->options.plan->body_size,
                                    patience,
                                    visit->options.subprocesses,
                                    visit->options.ignores_seccomp};
    struct entry entry;
    if (claim < 0 || !entry_begin(&entry, &request, error)) return false;
    struct stay draft = {.guest = {.pid = pid, .runtime = interpreter->runtime, .interpreter_code = interpreter->code},
                         .has_thread = true};
    bool admitted = admit(visit, draft, &claim, entry.region_fd, error);
    if (admitted) {
        entry_confirm(&entry);
        await_start(visit, VEC_LAST(&visit->stays), patience);
    }
    entry_end(&entry);
    return admitted;
}

static bool identify(const struct visit *visit, const struct door_caller *caller, struct stay *draft,
                     struct error *error)
{
    struct interpreter interpreter = {0};
    VEC_EACH (each, &visit->stays) {
        if ((*each)->serial != caller->knock.forked_from) continue;
        draft->guest.parent = (*each)->guest.pid;
        interpreter = (struct interpreter){(*each)->guest.runtime, (*each)->guest.interpreter_code};
    }
    error_set(error, "cannot read its interpreter");
    if (!interpreter.code &&
        interpreter_find(&interpreter, caller->pid, caller->knock.interpreter_code, error) != RUNTIME_FOUND)
        return false;
    draft->guest.runtime = interpreter.runtime;
    draft->guest.interpreter_code = interpreter.code;
    return true;
}

static bool receive(struct visit *visit, const struct door_caller *caller, struct error *error)
{
    dismiss_finished(visit, caller->pid);
    AUTO_CLOSE int claim = claim_process(caller->pid, error);
    struct stay draft = {.guest.pid = caller->pid};
    if (claim < 0 || !identify(visit, caller, &draft, error)) return false;
    AUTO_CLOSE int region_fd = agent_region_create(visit->options.plan->body_size);
    if (region_fd < 0) return error_set(error, "cannot make room for its results: %m");
    if (!admit(visit, draft, &claim, region_fd, error)) return false;
    visit->options.welcome(&VEC_LAST(&visit->stays)->guest);
    door_answer(caller, region_fd);
    return true;
}

void visit_answer_door(struct visit *visit)
{
    struct door_caller caller;
    for (int answered = 0; answered < MOST_CALLERS && door_next_caller(&visit->door, &caller); answered++) {
        struct error error;
        if (*caller.knock.left_out) {
            if (!visit->left_out++) memcpy(visit->first_left_out, caller.knock.left_out, DOOR_NAME_SIZE - 1);
        } else if (!receive(visit, &caller, &error) && proc_main_stack_start(caller.pid)) {
            visit->options.complain(caller.pid, error.message);
            visit->refusals++;
        }
        close(caller.connection);
    }
}

bool visit_tick(struct visit *visit)
{
    const struct visit_plan *plan = visit->options.plan;
    dismiss_finished(visit, 0);
    bool more = false;
    VEC_EACH (stay, &visit->stays) {
        (*stay)->region->unanswered = false;
        visit->options.watch(visit->options.context, (*stay)->guest.pid, false);
        if (plan->tick) more |= plan->tick(plan->context, &(*stay)->guest);
    }
    return more;
}

void visit_finish_in_fork(struct visit *visit)
{
    const struct visit_plan *plan = visit->options.plan;
    cleanup_close(&visit->door.listener); /* if pyprof dies meanwhile, no agent is to wait for this process */
    VEC_EACH (stay, &visit->stays) {
        (*stay)->guest.ended = has_ended(*stay);
        close((*stay)->claim);
    }
    VEC_EACH (stay, &visit->stays) plan->gone(plan->context, &(*stay)->guest);
}

static void await_leaving(const struct visit *visit, const struct stay *stay, int64_t asked_at)
{
    int64_t end = asked_at + (stay->has_thread ? THREAD_PATIENCE : HOOK_PATIENCE);
    for (; stay->region->state <= AGENT_RUNNING && !has_ended(stay); usleep(STEP_US)) {
        if (clock_now() < end) continue;
        if (stay->has_thread)
            visit->options.remark(stay->guest.pid, "it is stopped, or one thread keeps the GIL; the agent records no "
                                                   "more, and leaves as soon as it can");
        return;
    }
}

void visit_deinit(struct visit *visit)
{
    door_close(&visit->door);
    VEC_EACH (stay, &visit->stays) region_withdraw((*stay)->region, &visit->presences);
    int64_t asked_at = clock_now();
    VEC_EACH (stay, &visit->stays) await_leaving(visit, *stay, asked_at);
    VEC_EACH (stay, &visit->stays) dismiss(visit, *stay);
    VEC_FREE(&visit->stays);
    presences_deinit(&visit->presences);
    free(visit->library);
}
