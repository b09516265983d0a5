/*
 * Dumping a live process. It is a capture whose engine takes each thread once, so finding the interpreter, and keeping
 * the tracer out of the terminal's reach, are the sampler's work.
 */
#include <poll.h>

#include "cpython/thread_names.h"
#include "platform/clock.h"
#include "platform/linux/proc.h"
#include "platform/linux/signals.h"
#include "platform/thread_stop.h"
#include "sampler/capture.h"
#include "sampler/engine_read.h"
#include "tools/dump/dump.h"
#include "tools/dump/sender.h"
#include "util/alloc.h"

/* A thread stops once it has a CPU and leaves the kernel. */
#define STOP_PATIENCE (2 * SECOND)
#define SILENCE_PATIENCE (15 * SECOND)

struct request {
    struct capture_options capture; /* first: the engine is handed this */
    const struct dump_options *options;
};

struct stop {
    struct thread_stop trace;
    struct thread *thread; /* NULL once it is only to be let go */
};

struct dumper {
    struct poller *reader; /* the read engine, for running threads that may not or cannot be stopped */
    struct sender sender;
    struct target *target;
    bool may_stop; /* the target's threads */
    VEC(struct stop) pending;
    page_list likely_pages;
    struct page_cache name_pages; /* kept for a whole process: all names lie on much the same pages */
    uint64_t named_interp, name_registry;
};

/* A short cut. Where it fails, copier_send() looks for a name afresh. */
static void send_name(struct dumper *dumper, struct thread *thread)
{
    struct copier *copier = dumper->sender.copier;
    if (!copier->runtime) return;
    const struct tstate *state = &copier->python.tstate;
    struct object_reader reader = {&copier->runtime->runtime.layout, &dumper->name_pages.memory};
    if (EXCHANGE(dumper->named_interp, state->interp) != state->interp) {
        page_cache_begin(&dumper->name_pages, thread->task.tid, NULL);
        dumper->name_registry = thread_names_registry(reader, state->interp);
    }
    copier->name.count = 0;
    if (!dumper->name_registry || !thread_names_append(reader, dumper->name_registry, state->pthread, &copier->name))
        return;
    struct record_task task = {dumper->target->pid, thread->task.tid};
    STREAM_WRITE(dumper->target->stream, RECORD_NAME, STREAM_PART(task), {copier->name.items, copier->name.count});
    thread->next_naming = INT64_MAX;
}

static void send_thread(struct dumper *dumper, struct thread *thread, struct wait_reason wait)
{
    send_name(dumper, thread);
    copier_send(dumper->sender.copier, dumper->target, thread, clock_now());
    sender_finish_thread(&dumper->sender, dumper->target, thread, wait);
}

/* Its variables are left out: the frames may be gone by the time they are read. */
static void read_running(struct dumper *dumper, struct thread *thread)
{
    engine_read_copy(dumper->reader, dumper->target, thread);
    copier_send(dumper->sender.copier, dumper->target, thread, clock_now());
    sender_finish_thread(&dumper->sender, dumper->target, thread, (struct wait_reason){.kind = WAIT_NONE});
}

/* Returns false if the thread moved meanwhile. */
static bool dump_sleeper(struct dumper *dumper, struct thread *thread)
{
    /* Threads mostly wait in the same code, so the pages that the last one needed are fetched in one go. */
    thread->pages = EXCHANGE(dumper->likely_pages, thread->pages);
    bool still = copier_copy_sleeper(dumper->sender.copier, dumper->target, thread);
    thread->pages = EXCHANGE(dumper->likely_pages, thread->pages);
    if (!still) return false;
    sender_inspect(&dumper->sender);
    if (dumper->sender.options->repr_budget && activity_has_run(thread)) {
        sender_forget(&dumper->sender);
        return false;
    }
    send_thread(dumper, thread, thread->wait);
    return true;
}

static void request_stop(struct dumper *dumper, struct thread *thread)
{
    struct stop stop = {{.pid = dumper->target->pid, .tid = thread->task.tid}, thread};
    if (dumper->may_stop && !thread->task.is_kernel_worker &&
        thread_stop_request(&stop.trace, dumper->pending.count > 0) == THREAD_STOP_REQUESTED)
        VEC_PUSH(&dumper->pending, stop);
}

/* Returns whether the stop is over and done with. */
static bool attend(struct dumper *dumper, struct stop *stop)
{
    enum thread_stop_event event = thread_stop_poll(&stop->trace, true);
    if (event != THREAD_STOP_STOPPED) return event == THREAD_STOP_GONE;
    struct thread *thread = TAKE(stop->thread);
    if (!thread || thread->task.tid != stop->trace.tid) return thread_stop_release(&stop->trace, NULL);
    const struct cpu_state *state = &stop->trace.state;
    copier_copy_all(dumper->sender.copier, dumper->target, thread, &state->registers, state->pthread);
    sender_inspect(&dumper->sender);
    bool released = thread_stop_release(&stop->trace, NULL);
    /* Frames contradict each other for a few instructions of a call. */
    enum {
        MOST_BROKEN_STOPS = 3
    };
    if (released && dumper->sender.copier->snapshot.flags & SNAPSHOT_FRAMES_BROKEN &&
        ++thread->broken_copies < MOST_BROKEN_STOPS) {
        sender_forget(&dumper->sender);
        return true;
    }
    send_thread(dumper, thread, (struct wait_reason){.kind = WAIT_NONE});
    thread->moved = false;
    return released;
}

/* Returns whether some thread is still to be copied. */
static bool attend_pending(struct dumper *dumper)
{
    size_t kept = 0;
    bool awaited = false;
    VEC_EACH (stop, &dumper->pending) {
        if (attend(dumper, stop)) continue;
        awaited = awaited || stop->thread;
        dumper->pending.items[kept++] = *stop;
    }
    dumper->pending.count = kept;
    return awaited;
}

static void await_stops(struct dumper *dumper)
{
    for (int64_t deadline = clock_now() + STOP_PATIENCE; attend_pending(dumper) && clock_now() < deadline;)
        signals_take(SIGCHLD, 10 * MILLISECOND);
    VEC_EACH (stop, &dumper->pending) stop->thread = NULL;
}

static void try_thread(struct dumper *dumper, struct thread *thread)
{
    struct activity *activity = &dumper->target->activity;
    if (thread->state == OS_THREAD_RUNNING) activity_refresh(activity, thread, clock_now());
    if (thread->state == OS_THREAD_RUNNING)
        request_stop(dumper, thread);
    else if (thread->state == OS_THREAD_DEAD || dump_sleeper(dumper, thread))
        thread->moved = false;
    else
        activity_refresh(activity, thread, clock_now());
}

/* One try at each thread that is still to be sent, which is what `moved` says here. */
static void dump_threads(struct dumper *dumper)
{
    VEC_EACH (thread, &dumper->target->activity.threads) {
        if ((*thread)->moved) try_thread(dumper, *thread);
        if (dumper->pending.count) thread_stop_acknowledge();
        attend_pending(dumper);
    }
    await_stops(dumper);
}

static void dump_process(struct dumper *dumper, struct target *target)
{
    enum {
        ATTEMPTS = 5
    };
    AUTO_FREE char *executable = proc_link(target->pid, "exe");
    dumper->target = target;
    dumper->named_interp = 0;
    struct error unsafe;
    dumper->may_stop = !dumper->sender.options->nonblocking && thread_stop_check_kernel(&unsafe) &&
                       thread_stop_check_process(target->pid, &unsafe);
    sender_begin_process(&dumper->sender, target, executable ? executable : "");
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) dump_threads(dumper);

    process_id living = target->pid;
    VEC_EACH (thread, &target->activity.threads) {
        if ((*thread)->state == OS_THREAD_DEAD) continue;
        if ((*thread)->moved) read_running(dumper, *thread);
        if (!activity_thread(&target->activity, living)) living = (*thread)->task.tid;
    }
    sender_end_process(&dumper->sender, target, living);
}

static void *create(const struct engine_context *context, struct error *error)
{
    (void)error;
    struct poller *reader = engine_read_create(context);
    struct dumper *dumper = alloc_zeroed(1, sizeof *dumper);
    const struct request *request = (const struct request *)context->options;
    *dumper = (struct dumper){.reader = reader, .sender = {.options = request->options, .copier = &reader->copier}};
    page_cache_init(&dumper->name_pages);
    VEC_EACH (target, &context->tree->targets)
        if ((*target)->runtimes.count) dump_process(dumper, *target);
    context->counts->overflowed = dumper->sender.lost;
    return dumper;
}

static int64_t step(void *state, int64_t now)
{
    (void)state;
    return now;
}

static bool wind_down(void *state)
{
    struct dumper *dumper = state;
    attend_pending(dumper);
    return dumper->pending.count > 0;
}

static bool must_hold_on(void *state)
{
    struct dumper *dumper = state;
    VEC_EACH (stop, &dumper->pending)
        if (thread_stop_needs_tracer(&stop->trace)) return true;
    return false;
}

static void destroy(void *state)
{
    struct dumper *dumper = state;
    sender_deinit(&dumper->sender);
    engine_read_destroy(dumper->reader);
    VEC_FREE(&dumper->pending);
    VEC_FREE(&dumper->likely_pages);
    page_cache_deinit(&dumper->name_pages);
    free(dumper);
}

static const struct engine engine_dump = {.name = "dump",
                                          .one_shot = true,
                                          .create = create,
                                          .step = step,
                                          .wind_down = wind_down,
                                          .must_hold_on = must_hold_on,
                                          .destroy = destroy};

/* Naming goes on here while the sampler copies. */
static void receive(struct dump *dump, struct capture *capture)
{
    for (int64_t heard_at = clock_now(); capture->status->phase != SAMPLER_FINISHED;) {
        if (dump_take_records(dump, capture->stream))
            heard_at = clock_now();
        else if (clock_now() - heard_at > SILENCE_PATIENCE)
            capture_abandon(capture);
        else if (poll(&(struct pollfd){capture->channel, POLLIN, 0}, 1, 1) == 1)
            capture_acknowledge(capture);
    }
    dump_take_records(dump, capture->stream);
}

bool dump_live(struct dump *dump, process_id pid, const struct dump_options *options, struct error *error)
{
    struct request request = {sender_capture_options(options), options};
    request.capture.pid = pid;
    request.capture.engine = &engine_dump;
    request.capture.duration = 1; /* all is done once the engine exists */
    signal(SIGCHLD, SIG_DFL);     /* were it ignored, no stop would be announced */
    struct capture capture;
    if (!capture_init(&capture, &request.capture, error)) return false;
    size_t earlier = dump->processes.count;
    receive(dump, &capture);
    dump_finish(dump, capture.status->counts.overflowed);
    bool failed = capture.status->end == END_FAILED;
    if (failed) *error = capture.status->error;
    capture_deinit(&capture);
    return !failed && (dump->processes.count > earlier ||
                       error_set(error, "process %d has no Python thread: it is starting or has ended", pid));
}
