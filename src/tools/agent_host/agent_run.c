#include "tools/agent_host/agent_run.h"

#include "cpython/layout.h"
#include "inject/descendants.h"
#include "inject/preload.h"
#include "platform/access.h"
#include "platform/clock.h"
#include "session/exit_status.h"
#include "session/snapshots.h"
#include "session/supervisor.h"
#include "util/alloc.h"
#include "util/message.h"
#include "util/text.h"

#define TICK (20 * MILLISECOND)

/* A process that the user has not named gets an agent only with -s, or if it descends from the launched command. */
static bool takes_descendants(const struct target_options *options)
{
    return options->first_pid ? options->subprocesses : !options->no_subprocesses;
}

struct run {
    const struct target_options *options;
    struct agent_run_result result;
    struct event_loop loop;
    struct injector injector;
    struct sources sources;
    struct snapshots snapshots;
    struct profile *(*finish)(void *context, const struct agent_run_result *result);
    VEC(struct descendants) trees; /* one for each -p */
    struct launch_options launch_options;
    bool duration_is_over;
};

static void report_start(const struct agent_process *agent)
{
    if (agent->parent) return;
    char version[LAYOUT_NAME_SIZE];
    layout_name((uint32_t)agent->runtime.layout.version, agent->runtime.layout.free_threaded, version);
    message_note("measuring process %d (CPython %s); Ctrl-C stops", agent->pid, version);
}

static void report_error(process_id pid, const char *cause)
{
    message_error("process %d: %s", pid, cause);
}

static void report_note(process_id pid, const char *text)
{
    message_note("process %d: %s", pid, text);
}

static void track_process(void *context, process_id pid, bool is_new)
{
    struct run *run = context;
    if (is_new) sources_add_process(&run->sources, pid, NULL, NULL);
    sources_refresh_process(&run->sources, pid);
}

static bool launch(struct run *run, struct error *error)
{
    const char *program = run->options->command[0];
    CLEANUP(preload_deinit) struct preload preload;
    if (!preload_init(&preload, run->injector.library, program, run->injector.agent_socket.key,
                      takes_descendants(run->options), error))
        return false;
    struct launch_options options = run->launch_options;
    options.variables = preload.variables;
    if (!launch_prepare(&run->loop.launch, &options, error)) return false;
    run->result.pid = run->loop.launch.pid;
    return launch_release(&run->loop.launch, program, error);
}

static bool attach(struct run *run, struct error *error)
{
    /* Check every id first, so that a mistyped one ends the run before any process has an agent. */
    VEC_EACH (pid, &run->options->pids) {
        VEC_PUSH(&run->trees, (struct descendants){.root = *pid, .duration = run->options->duration});
        if (!access_check(&VEC_LAST(&run->trees).root, error)) return false;
    }
    VEC_EACH (tree, &run->trees) {
        if (!descendants_inject(tree, &run->injector, error)) return false;
        if (!run->result.pid) run->result.pid = tree->root;
    }
    return true;
}

static bool is_over(struct run *run, int64_t now)
{
    run->duration_is_over = run->options->duration && now - run->result.started_at >= run->options->duration;
    return run->duration_is_over || run->loop.signalled ||
           (run->loop.launch.pid ? !event_loop_running_command(&run->loop) : !run->injector.agents.count);
}

static struct output_facts facts_of(const struct run *run)
{
    return (struct output_facts){.pid = run->result.pid, .start = run->result.start};
}

static struct profile *finish_in_fork(void *context)
{
    struct run *run = context;
    run->result.duration = clock_now() - run->result.started_at;
    injector_finish_in_fork(&run->injector);
    return run->finish(run->injector.options.plan->context, &run->result);
}

static void measure(struct run *run)
{
    struct event_source socket = {.kind = EVENT_INPUT, .handle = run->injector.agent_socket.events};
    run->result.start = time(NULL);
    int64_t now = run->result.started_at = clock_now();
    for (int64_t next_tick = now; !is_over(run, now); now = clock_now()) {
        if (now >= next_tick) next_tick = injector_tick(&run->injector) ? now : now + TICK;
        VEC_EACH (tree, &run->trees)
            if (run->options->subprocesses) descendants_catch_up(tree, &run->injector);
        if (run->injector.agent_count) snapshots_tick(&run->snapshots, facts_of(run), now - run->result.started_at);
        event_loop_add(&run->loop, &socket);
        event_loop_wait(&run->loop, next_tick);
        if (socket.ready) injector_serve_socket(&run->injector);
    }
    run->result.duration = now - run->result.started_at;
    /* A report of a program that ran without the agent may still be waiting. */
    if (run->loop.launch.pid) injector_serve_socket(&run->injector);
}

static void add_notes(const struct agent_run_result *result, struct profile *profile)
{
    const struct injector *injector = result->injector;
    if (injector->unfollowed) {
        AUTO_FREE char *note = alloc_printf("%" PRIu64 " forked processes could not reach pyprof, and are left out.",
                                            injector->unfollowed);
        profile_add_note(profile, note);
    }
    if (injector->left_out) {
        AUTO_FREE char *name = text_from_bytes(injector->first_left_out, strlen(injector->first_left_out));
        AUTO_FREE char *others =
            injector->left_out > 1 ? alloc_printf(" and %" PRIu64 " more", injector->left_out - 1) : NULL;
        AUTO_FREE char *note = alloc_printf(
            "The program %s%s ran without the agent, so any Python code in there is left out. That happens to one that "
            "is static, setuid, 32-bit, built for musl or with ASan, cannot read the agent, or is given no LD_PRELOAD.",
            name, others ? others : "");
        profile_add_note(profile, note);
    }
}

void agent_run_complete(const struct agent_run_result *result, struct profile *profile)
{
    profile->start = clock_date(result->started_at);
    profile->duration = (uint64_t)result->duration;
    add_notes(result, profile);
    if (!result->outputs->without_source) sources_copy_all(result->sources, profile);
}

static bool check_results(const struct run *run)
{
    const struct injector *injector = &run->injector;
    if (!injector->agent_count && !injector->refusals)
        message_error("%s started no CPython that loaded the agent; a static or setuid program does not, nor one whose "
                      "launcher clears LD_PRELOAD: attach to that with -p",
                      run->options->command[0]);
    return injector->agent_count > injector->failures;
}

/* Returns whether the target was launched or found. */
static bool start_and_measure(struct run *run, const struct agent_plan *plan, struct error *error)
{
    const struct target_options *options = run->options;
    struct injector_options injection = {plan,
                                         takes_descendants(options),
                                         options->ignores_seccomp,
                                         report_start,
                                         report_error,
                                         report_note,
                                         track_process,
                                         run};
    if (!injector_init(&run->injector, injection, error)) return false;
    bool begun = options->first_pid ? attach(run, error) : launch(run, error);
    if (begun) measure(run);
    injector_deinit(&run->injector);
    VEC_EACH (tree, &run->trees) descendants_deinit(tree);
    VEC_FREE(&run->trees);
    return begun;
}

int agent_run(const struct target_options *options, const struct agent_plan *plan, struct output_set *outputs,
              struct profile *(*finish)(void *context, const struct agent_run_result *result))
{
    struct run run = {.options = options,
                      .result = {.sources = &run.sources, .outputs = outputs, .injector = &run.injector},
                      .sources.copies_late = true,
                      .snapshots = {.outputs = outputs, .finish = finish_in_fork, .context = &run},
                      .finish = finish,
                      .launch_options.argv = options->command};
    struct error error;
    VEC_EACH (pid, &options->pids) input_guard_add_process(&outputs->guard, *pid);
    if (!output_set_check(outputs, (struct output_facts){.pid = options->first_pid, .start = time(NULL)}, &error) ||
        !event_loop_init(&run.loop, options->first_pid ? NULL : &run.launch_options, NULL, &error)) {
        message_error("%s", error.message);
        return STATUS_FAILED;
    }
    bool begun = start_and_measure(&run, plan, &error);
    if (!begun) message_error("%s", error.message);
    bool succeeded =
        begun && check_results(&run) && output_set_write(outputs, facts_of(&run), finish(plan->context, &run.result));
    snapshots_deinit(&run.snapshots);
    sources_deinit(&run.sources);
    bool ends_command = run.duration_is_over && !options->keep_running;
    int status = supervisor_finish(&run.loop, ends_command ? EXIT_POLICY_TERMINATE : EXIT_POLICY_WAIT, succeeded, NULL);
    event_loop_deinit(&run.loop);
    return status;
}
