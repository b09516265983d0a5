#include "sampler/sampler.h"

#include <unistd.h>

#include "cpython/tasks.h"
#include "platform/access.h"
#include "platform/clock.h"
#include "platform/helper.h"
#include "platform/self.h"
#include "sampler/cpu_account.h"
#include "sampler/survivors.h"
#include "sampler/task_poller.h"
#include "util/alloc.h"
#include "util/macros.h"

/* A process that has only just started may still be a launcher, or be loading its interpreter. */
#define INTERPRETER_TIMEOUT (700 * MILLISECOND)
/* For a thread that is stuck in the kernel. When this process exits, the kernel withdraws the request to stop it. */
#define WIND_DOWN_TIMEOUT (500 * MILLISECOND)
#define WIND_DOWN_STEP (20 * MILLISECOND)

struct sampler {
    struct helper pyprof;
    struct capture_options options;
    struct sampler_status *status;
    struct process_tree tree;
    struct launch launch;
    process_id launch_session;
    pid_list roots; /* the named processes that have not ended */
    int64_t roots_ended_at;
    struct cpu_account account;
    const struct engine *engine; /* NULL with a job */
    struct sampler_job job;      /* with an engine, it holds that engine's functions for winding down */
    void *job_settings;
    void *state; /* the engine's or the job's */
    struct task_poller *tasks;
    struct event_source children, alarm;
    bool stop_requested;
    int64_t abandoned_at; /* when the channel closed */
};

static void enter_phase(struct sampler *sampler, enum sampler_phase phase)
{
    sampler->status->phase = phase;
    helper_send(&sampler->pyprof, "", 1);
}

static void wait_until(struct sampler *sampler, int64_t deadline)
{
    struct event_source channel = sampler->abandoned_at ? (struct event_source){0} : sampler->pyprof.channel;
    EVENTS_WAIT(deadline, &channel, &sampler->children, &sampler->alarm);
    if (!channel.ready) return;
    sampler->stop_requested = true;
    if (!helper_receive(&sampler->pyprof, &(char){0}, 1)) sampler->abandoned_at = clock_now();
}

static bool command_ended(struct sampler *sampler)
{
    if (sampler->status->command_status >= 0) return true;
    int status = launch_status(&sampler->launch);
    if (status < 0) return false;
    sampler->status->command_status = status;
    helper_send(&sampler->pyprof, "", 1);
    return true;
}

/* Whether a process in the root's tree runs Python. A root of 0 stands for all. */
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
    if (!sampler->options.tasks) return false;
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

/* If the user names both a Python process and its launcher, both are roots, and both count as running Python. */
static process_id root_without_python(const struct sampler *sampler)
{
    VEC_EACH (root, &sampler->roots) {
        bool has_python = has_interpreter(&sampler->tree, *root);
        VEC_EACH (target, &sampler->tree.targets) {
            struct process_info info;
            has_python =
                has_python || (!(*target)->parent && process_read_info((*target)->pid, &info) && info.parent == *root);
        }
        if (!has_python) return *root;
    }
    return 0;
}

static bool attach(struct sampler *sampler, struct error *error)
{
    struct process_tree *tree = &sampler->tree;
    if (!add_root(sampler, sampler->options.pid, error)) return false;
    VEC_EACH (pid, &sampler->options.more_pids)
        if (!add_root(sampler, *pid, error)) return false;
    for (int64_t now = clock_now(), deadline = now + INTERPRETER_TIMEOUT;; now = clock_now()) {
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
    if (!launch_prepare(&sampler->launch, &sampler->options.launch, error)) return false;
    sampler->status->pid = sampler->tree.launched = sampler->launch.pid;
    sampler->launch_session = process_session(process_own_id());
    VEC_PUSH(&sampler->roots, sampler->launch.pid);
    if (!access_check_child(sampler->launch.pid, error)) return false;
    return process_tree_add(&sampler->tree, sampler->launch.pid, 0, true) ||
           error_set(error, "cannot examine process %d: %m", sampler->launch.pid);
}

static struct engine_facts facts_of(const struct engine *engine)
{
    struct engine_facts facts = {.exact = engine->exact, .polls = engine->polls};
    snprintf(facts.name, sizeof facts.name, "%s", engine->name);
    return facts;
}

static bool create_engine(struct sampler *sampler, const struct engine_context *context, struct error *error)
{
    struct capture_counts *counts = context->counts;
    const struct engine *engine = sampler->options.engine;
    sampler->state = engine->create(context, error);
    if (!sampler->state && sampler->options.fallback) {
        counts->passed_over = *error;
        counts->passed_over_engine = facts_of(EXCHANGE(engine, sampler->options.fallback));
        if (engine == &engine_ptrace && !engine_ptrace_check(context->tree, &counts->passed_over))
            counts->passed_over_engine = facts_of(EXCHANGE(engine, &engine_read));
        sampler->state = engine->create(context, error);
    }
    counts->engine = facts_of(engine);
    sampler->engine = engine;
    sampler->job = (struct sampler_job){
        .wind_down = engine->wind_down, .must_hold_on = engine->must_hold_on, .destroy = engine->destroy};
    if (sampler->state && engine->alarm) sampler->alarm = engine->alarm(sampler->state);
    return sampler->state != NULL;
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

static bool find_targets(struct sampler *sampler, struct error *error)
{
    /* First, so that the command inherits the session and the limits that pyprof was started with. */
    if (!sampler->options.pid && !prepare_launch(sampler, error)) return false;
    self_detach(SAMPLER_PROCESS_NAME);
    self_prepare_to_sample();
    return !sampler->options.pid || attach(sampler, error);
}

static bool start_sampling(struct sampler *sampler, const struct engine_context *context, struct error *error)
{
    const struct capture_options *options = &sampler->options;
    if (!create_engine(sampler, context, error)) return false;
    if (options->tasks) sampler->tasks = task_poller_create(context);
    if (sampler->engine->polls) prepare_polling(sampler);
    sampler->status->started_at = clock_now();
    cpu_account_init(&sampler->account, context, sampler->status->started_at);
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

/* Finds the descendants that were created in the last moments. */
static void find_new_descendants(struct sampler *sampler, int64_t now)
{
    if (sampler->tree.seeks_orphans) process_tree_scan(&sampler->tree);
    if (sampler->engine->polls)
        process_tree_update(&sampler->tree, now, false);
    else
        sampler->engine->step(sampler->state, now);
}

static bool has_descendants_to_follow(const struct sampler *sampler, int64_t now)
{
    if (!sampler->launch.pid) return survivors_of_attach(&sampler->tree, now);
    return sampler->options.subprocesses && sampler->status->command_status < LAUNCH_STATUS_SIGNALLED &&
           survivors_of_command(&sampler->tree, sampler->launch_session, now);
}

static bool has_nothing_left(struct sampler *sampler)
{
    enum {
        SEARCHES = 2 /* during one search, a daemon's first fork can create the second and end */
    };
    int64_t now = clock_now();
    note_ended_roots(sampler, now);
    if (sampler->roots.count) return false;
    if (!sampler->roots_ended_at) sampler->roots_ended_at = now;
    for (int searches = 0; !has_descendants_to_follow(sampler, now); searches++) {
        if (searches == SEARCHES) return true;
        find_new_descendants(sampler, now);
    }
    if (now - sampler->roots_ended_at > SURVIVOR_GRACE) sampler->status->follows_survivors = true;
    return false;
}

static enum sampler_end sample(struct sampler *sampler)
{
    const struct capture_options *options = &sampler->options;
    struct sampler_status *status = sampler->status;
    int64_t end = options->duration ? status->started_at + options->duration : INT64_MAX;
    for (;;) {
        int64_t now = clock_now();
        if (sampler->stop_requested) return END_REQUESTED;
        if (now >= end) return END_DURATION;
        int64_t next = sampler->engine->step(sampler->state, now);
        if (sampler->tasks) {
            int64_t next_tasks = task_poller_step(sampler->tasks, now);
            next = MIN(next, next_tasks);
        }
        cpu_account_update(&sampler->account, sampler->engine, sampler->state, now);
        if (has_nothing_left(sampler)) return END_TARGET_EXITED;
        if (is_refused(&sampler->tree, 0, &status->error) || lacks_tasks(sampler, &status->error)) return END_FAILED;
        wait_until(sampler, MIN(next, end));
    }
}

static void finish_sampling(struct sampler *sampler)
{
    sampler->status->finished_at = clock_now();
    sampler->alarm = (struct event_source){0};
    cpu_account_stop(&sampler->account);
    if (sampler->engine->wind_down) sampler->engine->wind_down(sampler->state);
    cpu_account_finish(&sampler->account, sampler->status->finished_at);
    self_adopt_orphans(false);
}

static void measure(struct sampler *sampler)
{
    struct sampler_status *status = sampler->status;
    status->end = END_FAILED;
    if (!find_targets(sampler, &status->error)) return;
    struct engine_context context = {&sampler->options, &sampler->tree, &status->counts, sampler->launch.pid};
    if (sampler->job.run) {
        sampler->state = sampler->job.run(&context, sampler->job_settings);
        status->end = END_DURATION;
    } else if (start_sampling(sampler, &context, &status->error)) {
        enter_phase(sampler, SAMPLER_SAMPLING);
        status->end = sample(sampler);
        finish_sampling(sampler);
    }
}

/* pyprof may still need the command's status. Once it has ended, wait briefly for any thread that is yet to stop. */
static void wait_for_pyprof_to_end(struct sampler *sampler)
{
    for (;;) {
        bool holding = sampler->state && sampler->job.wind_down && sampler->job.wind_down(sampler->state);
        command_ended(sampler);
        if (sampler->tree.is_subreaper) self_reap_children(sampler->launch.pid);
        int64_t now = clock_now();
        if (sampler->abandoned_at && (!holding || now - sampler->abandoned_at > WIND_DOWN_TIMEOUT)) return;
        wait_until(sampler, now + (holding ? WIND_DOWN_STEP : SECOND));
    }
}

static bool must_hold_on(const struct sampler *sampler)
{
    return sampler->state && sampler->job.must_hold_on && sampler->job.must_hold_on(sampler->state);
}

/* A thread that is finishing a transfer can wait for its peer for any time. pyprof must not wait that long. */
static void outlive_pyprof(struct sampler *sampler)
{
    sampler->status->outlives_pyprof = true;
    self_close_files();
    for (; must_hold_on(sampler); sampler->job.wind_down(sampler->state)) events_wait_for_child(SECOND);
}

static bool receive_request(struct sampler *sampler)
{
    const struct helper *pyprof = &sampler->pyprof;
    struct sampler_request request;
    if (!helper_receive(pyprof, &request, sizeof request)) return false;
    struct capture_options *options = &sampler->options;
    *options = request.options;
    options->engine = engine_from_number(request.engine);
    options->fallback = engine_from_number(request.fallback);
    options->launch = (struct launch_options){
        .argv = pyprof->options.words, .output = pyprof->options.file, .inherited = options->launch.inherited};
    size_t count = options->more_pids.count;
    options->more_pids = (pid_list){alloc_zeroed(count, sizeof(process_id)), count, count};
    sampler->job_settings = alloc_zeroed(1, sampler->job.settings_size);
    return helper_receive(pyprof, options->more_pids.items, count * sizeof(process_id)) &&
           helper_receive(pyprof, sampler->job_settings, sampler->job.settings_size);
}

void sampler_main(char *const *argv, const struct sampler_job *job)
{
    struct sampler sampler = {.job = job ? *job : (struct sampler_job){0}, .children = events_open_children()};
    if (!helper_connect(&sampler.pyprof, argv, sizeof(struct sampler_memory)) || !receive_request(&sampler))
        _exit(EXIT_FAILURE);
    struct sampler_memory *memory = sampler.pyprof.shared;
    sampler.status = &memory->status;
    sampler.tree.stream = stream_create_in(memory->stream, sizeof memory->stream);
    sampler.tree.subprocesses = sampler.options.subprocesses;
    measure(&sampler);
    enter_phase(&sampler, SAMPLER_FINISHED);

    wait_for_pyprof_to_end(&sampler);
    if (must_hold_on(&sampler)) {
        outlive_pyprof(&sampler);
    } else {
        if (sampler.state) sampler.job.destroy(sampler.state);
        if (sampler.tasks) task_poller_destroy(sampler.tasks);
        process_tree_deinit(&sampler.tree);
        launch_deinit(&sampler.launch);
    }
    _exit(EXIT_SUCCESS);
}
