#include "sampler/sampler.h"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cpython/tasks.h"
#include "platform/access.h"
#include "platform/clock.h"
#include "platform/linux/signals.h"
#include "platform/self.h"
#include "platform/thread_stop.h"
#include "sampler/cpu_account.h"
#include "sampler/survivors.h"
#include "sampler/task_poller.h"
#include "util/alloc.h"
#include "util/macros.h"

/* A process that has only just started may still be a launcher, or be loading its interpreter. */
#define INTERPRETER_PATIENCE (700 * MILLISECOND)
/* For a thread that is stuck in the kernel. When we exit, the kernel withdraws our request to stop it. */
#define WIND_DOWN_PATIENCE (500 * MILLISECOND)
#define IDLE_STEP (20 * MILLISECOND)

struct sampler {
    const struct capture_options *options;
    struct sampler_status *status;
    struct process_tree tree;
    struct launch launch;
    process_id launch_session;
    pid_list roots; /* the named processes that have not ended */
    int64_t roots_ended_at;
    struct cpu_account account;
    void *engine;
    struct task_poller *tasks;
    int channel, child_events, alarm;
    bool stop_requested;
    int64_t abandoned_at; /* when the channel closed */
};

static void announce(const struct sampler *sampler)
{
    send(sampler->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void enter_phase(struct sampler *sampler, enum sampler_phase phase)
{
    sampler->status->phase = phase;
    announce(sampler);
}

static void wait_until(struct sampler *sampler, int64_t deadline)
{
    struct pollfd fds[] = {{sampler->abandoned_at ? -1 : sampler->channel, POLLIN, 0},
                           {sampler->child_events, POLLIN, 0},
                           {sampler->alarm, POLLIN, 0}};
    struct timespec timeout = clock_timespec(deadline - clock_now());
    if (ppoll(fds, ARRAY_LENGTH(fds), &timeout, NULL) <= 0) return;
    if (fds[1].revents) thread_stop_acknowledge();
    if (fds[0].revents) {
        char request;
        sampler->stop_requested = true;
        if (recv(sampler->channel, &request, 1, 0) <= 0) sampler->abandoned_at = clock_now();
    }
}

static bool command_ended(struct sampler *sampler)
{
    int status;
    if (sampler->status->command_status >= 0) return true;
    if (!sampler->launch.pid || !launch_ended(&sampler->launch, &status)) return false;
    sampler->status->command_status = status;
    announce(sampler);
    return true;
}

/* With a root of 0, in any process. */
static bool has_interpreter(const struct process_tree *tree, process_id root)
{
    VEC_EACH (target, &tree->targets)
        if ((*target)->runtimes.count && (!root || (*target)->root == root)) return true;
    return false;
}

/* An unreadable interpreter ends the recording unless there is another to profile. */
static bool is_refused(const struct process_tree *tree, process_id root, struct error *error)
{
    VEC_EACH (target, &tree->targets) {
        if (!(*target)->refused || (root && (*target)->root != root) || has_interpreter(tree, root)) continue;
        *error = (*target)->refusal;
        return true;
    }
    return false;
}

static bool lacks_tasks(const struct sampler *sampler, struct error *error)
{
    const struct target *too_old = NULL;
    if (!sampler->options->tasks) return false;
    VEC_EACH (target, &sampler->tree.targets) {
        VEC_EACH (each, &(*target)->runtimes) {
            if (tasks_supported(&each->runtime.layout)) return false;
            too_old = *target;
        }
    }
    return too_old &&
           !error_set(error,
                      "--async needs CPython 3.8 or later, and process %d runs an older one; leave the option out",
                      too_old->pid);
}

static bool add_root(struct sampler *sampler, process_id pid, struct error *error)
{
    if (!access_check(&pid, error)) return false;
    if (process_tree_find(&sampler->tree, pid)) return true;
    if (!sampler->roots.count) sampler->status->pid = pid;
    VEC_PUSH(&sampler->roots, pid);
    process_tree_add(&sampler->tree, pid, 0, false);
    return true;
}

/* One that is named together with its launcher has its own tree, and the launcher then needs no other. */
static process_id root_without_python(const struct sampler *sampler)
{
    VEC_EACH (root, &sampler->roots) {
        bool has_python = has_interpreter(&sampler->tree, *root);
        VEC_EACH (target, &sampler->tree.targets) {
            struct process_info stat;
            has_python =
                has_python || (!(*target)->parent && process_read_info((*target)->pid, &stat) && stat.parent == *root);
        }
        if (!has_python) return *root;
    }
    return 0;
}

static bool attach(struct sampler *sampler, struct error *error)
{
    struct process_tree *tree = &sampler->tree;
    if (!add_root(sampler, sampler->options->pid, error)) return false;
    VEC_EACH (pid, &sampler->options->more_pids)
        if (!add_root(sampler, *pid, error)) return false;
    for (int64_t now = clock_now(), deadline = now + INTERPRETER_PATIENCE;; now = clock_now()) {
        process_tree_update(tree, now, false);
        VEC_EACH (root, &sampler->roots)
            if (!process_tree_find(tree, *root)) return error_set(error, "process %d has ended", *root);
        process_id lacking = root_without_python(sampler);
        if (!lacking) return !lacks_tasks(sampler, error);
        if (is_refused(tree, lacking, error)) return false;
        if (now > deadline || sampler->stop_requested) return access_explain_no_python(lacking, error);
        wait_until(sampler, now + 5 * MILLISECOND);
    }
}

static bool prepare_launch(struct sampler *sampler, struct error *error)
{
    if (!launch_prepare(&sampler->launch, &sampler->options->launch, error)) return false;
    sampler->status->pid = sampler->tree.launched = sampler->launch.pid;
    sampler->launch_session = getsid(0);
    VEC_PUSH(&sampler->roots, sampler->launch.pid);
    if (!access_check_child(sampler->launch.pid, error)) return false;
    return process_tree_add(&sampler->tree, sampler->launch.pid, 0, true) ||
           error_set(error, "cannot read /proc/%d: %m", sampler->launch.pid);
}

static bool create_engine(struct sampler *sampler, const struct engine_context *context, struct error *error)
{
    struct capture_counts *counts = context->counts;
    counts->engine = sampler->options->engine;
    sampler->engine = counts->engine->create(context, error);
    if (!sampler->engine && sampler->options->fallback) {
        counts->passed_over = *error;
        counts->passed_over_engine = EXCHANGE(counts->engine, sampler->options->fallback);
        if (counts->engine == &engine_ptrace && !engine_ptrace_check(context->tree, &counts->passed_over))
            counts->passed_over_engine = EXCHANGE(counts->engine, &engine_read);
        sampler->engine = counts->engine->create(context, error);
    }
    if (sampler->engine && counts->engine->alarm) sampler->alarm = counts->engine->alarm(sampler->engine);
    return sampler->engine != NULL;
}

/* Under Yama only a descendant may be traced, and an orphan stays one only if it becomes our child. */
static void prepare_polling(struct sampler *sampler)
{
    struct process_tree *tree = &sampler->tree;
    tree->seeks_orphans = tree->subprocesses;
    if (!tree->launched) {
        process_tree_restart(tree, clock_now());
        return;
    }
    tree->is_subreaper = tree->subprocesses && self_adopt_orphans(true);
    tree->last_search = clock_now();
    if (tree->seeks_orphans) process_tree_scan(tree);
}

static bool start(struct sampler *sampler, struct error *error)
{
    const struct capture_options *options = sampler->options;
    /* The command inherits the session and the limits that pyprof was started with. */
    if (!options->pid && !prepare_launch(sampler, error)) return false;
    self_detach(SAMPLER_PROCESS_NAME);
    self_prepare_to_sample();
    if (options->pid && !attach(sampler, error)) return false;

    struct engine_context context = {options, &sampler->tree, &sampler->status->counts, sampler->launch.pid};
    if (!create_engine(sampler, &context, error)) return false;
    if (options->tasks) sampler->tasks = task_poller_create(&context);
    if (context.counts->engine->polls) prepare_polling(sampler);
    sampler->status->started_at = clock_now();
    cpu_account_init(&sampler->account, &context, sampler->status->started_at);
    return options->pid || launch_release(&sampler->launch, options->launch.argv[0], error);
}

static void note_ended_roots(struct sampler *sampler, int64_t now)
{
    struct sampler_status *status = sampler->status;
    size_t kept = 0;
    VEC_EACH (root, &sampler->roots) {
        if (sampler->launch.pid ? !command_ended(sampler) : process_tree_find(&sampler->tree, *root) != NULL)
            sampler->roots.items[kept++] = *root;
        else if (status->end_count < SAMPLER_LISTED_ENDS)
            status->ends[status->end_count++] = (struct process_end){*root, now};
    }
    sampler->roots.count = kept;
}

/* For the descendants that were made in the last moments. */
static void catch_up(struct sampler *sampler, int64_t now)
{
    const struct engine *engine = sampler->status->counts.engine;
    if (sampler->tree.seeks_orphans) process_tree_scan(&sampler->tree);
    if (engine->polls)
        process_tree_update(&sampler->tree, now, false);
    else
        engine->step(sampler->engine, now);
}

static bool has_survivors(const struct sampler *sampler, int64_t now)
{
    enum {
        STATUS_SIGNAL_BASE = 128
    };
    if (!sampler->launch.pid) return survivors_of_attach(&sampler->tree, now);
    return sampler->options->subprocesses && sampler->status->command_status < STATUS_SIGNAL_BASE &&
           survivors_of_command(&sampler->tree, sampler->launch_session, now);
}

static bool has_nothing_left(struct sampler *sampler)
{
    enum {
        LOOKS = 2 /* a daemon's first fork can make the second, and end, during one */
    };
    int64_t now = clock_now();
    note_ended_roots(sampler, now);
    if (sampler->roots.count) return false;
    if (!sampler->roots_ended_at) sampler->roots_ended_at = now;
    for (int looks = 0; !has_survivors(sampler, now); looks++) {
        if (looks == LOOKS) return true;
        catch_up(sampler, now);
    }
    if (now - sampler->roots_ended_at > SURVIVOR_GRACE) sampler->status->follows_survivors = true;
    return false;
}

static enum sampler_end sample(struct sampler *sampler)
{
    const struct capture_options *options = sampler->options;
    struct sampler_status *status = sampler->status;
    int64_t end = options->duration ? status->started_at + options->duration : INT64_MAX;
    for (;;) {
        int64_t now = clock_now();
        if (sampler->stop_requested) return END_REQUESTED;
        if (now >= end) return END_DURATION;
        int64_t next = status->counts.engine->step(sampler->engine, now);
        if (sampler->tasks) {
            int64_t next_tasks = task_poller_step(sampler->tasks, now);
            next = MIN(next, next_tasks);
        }
        cpu_account_update(&sampler->account, sampler->engine, now);
        if (has_nothing_left(sampler)) return END_TARGET_EXITED;
        if (is_refused(&sampler->tree, 0, &status->error) || lacks_tasks(sampler, &status->error)) return END_FAILED;
        wait_until(sampler, MIN(next, end));
    }
}

static void finish(struct sampler *sampler)
{
    struct sampler_status *status = sampler->status;
    const struct engine *engine = status->counts.engine;
    status->finished_at = clock_now();
    sampler->alarm = -1;
    if (!engine->one_shot) cpu_account_stop(&sampler->account);
    engine->wind_down(sampler->engine);
    if (!engine->one_shot) cpu_account_finish(&sampler->account, status->finished_at);
    self_adopt_orphans(false);
}

/* Stays as long as pyprof does, for the command's status, and a little longer while a thread is still to stop. */
static void linger(struct sampler *sampler)
{
    for (;;) {
        bool holding = sampler->engine && sampler->status->counts.engine->wind_down(sampler->engine);
        command_ended(sampler);
        if (sampler->tree.is_subreaper) self_reap_children(sampler->launch.pid);
        int64_t now = clock_now();
        if (sampler->abandoned_at && (!holding || now - sampler->abandoned_at > WIND_DOWN_PATIENCE)) return;
        wait_until(sampler, now + (holding ? IDLE_STEP : SECOND));
    }
}

static bool must_hold_on(const struct sampler *sampler)
{
    const struct engine *engine = sampler->status->counts.engine;
    return sampler->engine && engine->must_hold_on && engine->must_hold_on(sampler->engine);
}

/* A thread that is finishing a transfer can wait for as long as its peer likes. pyprof does not wait with it. */
static _Noreturn void outlive_pyprof(struct sampler *sampler)
{
    sampler->status->outlives_pyprof = true;
    self_close_files();
    for (; must_hold_on(sampler); sampler->status->counts.engine->wind_down(sampler->engine))
        signals_take(SIGCHLD, SECOND);
    _exit(0);
}

void sampler_run(const struct capture_options *options, struct stream *stream, struct sampler_status *status,
                 int channel)
{
    sigset_t child = signals_only(SIGCHLD);
    AUTO_CLOSE int child_events = signalfd(-1, &child, SFD_CLOEXEC);
    struct sampler sampler = {.options = options,
                              .status = status,
                              .tree = {.stream = stream, .subprocesses = options->subprocesses},
                              .channel = channel,
                              .child_events = child_events,
                              .alarm = -1};
    status->end = END_FAILED;
    if (start(&sampler, &status->error)) {
        enter_phase(&sampler, SAMPLER_SAMPLING);
        status->end = sample(&sampler);
        finish(&sampler);
    }
    enter_phase(&sampler, SAMPLER_FINISHED);

    linger(&sampler);
    if (must_hold_on(&sampler)) outlive_pyprof(&sampler);
    if (sampler.engine) status->counts.engine->destroy(sampler.engine);
    if (sampler.tasks) task_poller_destroy(sampler.tasks);
    process_tree_deinit(&sampler.tree);
    VEC_FREE(&sampler.roots);
    if (sampler.launch.pid) launch_deinit(&sampler.launch);
}
