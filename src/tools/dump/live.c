/*
 * Dumping a live process. It is a job of the sampler process, so that neither Ctrl-Z nor the death of pyprof can
 * leave a thread stopped.
 */
#include "platform/clock.h"
#include "sampler/capture.h"
#include "sampler/engine_read.h"
#include "sampler/stopper.h"
#include "tools/dump/dump.h"
#include "tools/dump/sender.h"
#include "util/alloc.h"

/* A thread stops once it has a CPU and leaves the kernel. */
#define STOP_TIMEOUT (2 * SECOND)
#define SILENCE_TIMEOUT (15 * SECOND) /* without a record, after which the sampler process counts as stuck */

struct dumper {
    struct poller *reader; /* the read engine, for running threads that may not or cannot be stopped */
    struct sender sender;
    struct target *target;
    bool may_stop; /* the target's threads */
    struct stopper stopper;
    page_list likely_pages;
    struct page_cache name_pages; /* kept for a whole process: all names lie on much the same pages */
};

static void send_thread(struct dumper *dumper, struct thread *thread, struct wait_reason wait)
{
    copier_send(dumper->sender.copier, dumper->target, thread, clock_now());
    sender_finish_thread(&dumper->sender, dumper->target, thread, wait);
}

/* Its variables are left out: the frames may be gone by the time they are read. */
static void read_running(struct dumper *dumper, struct thread *thread)
{
    engine_read_copy(dumper->reader, dumper->target, thread);
    send_thread(dumper, thread, (struct wait_reason){.kind = WAIT_NONE});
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

static void inspect_stopped(void *dumper)
{
    sender_inspect(&((struct dumper *)dumper)->sender);
}

static void send_stopped(void *context, struct target *target, struct thread *thread, const struct cpu_state *state,
                         int64_t pause)
{
    /* Frames contradict each other for a few instructions of a call. */
    enum {
        MOST_BROKEN_STOPS = 3
    };
    (void)target, (void)state, (void)pause;
    struct dumper *dumper = context;
    if (!thread->finishing && dumper->sender.copier->snapshot.flags & SNAPSHOT_FRAMES_BROKEN &&
        ++thread->broken_copies < MOST_BROKEN_STOPS) {
        sender_forget(&dumper->sender);
        return;
    }
    send_thread(dumper, thread, (struct wait_reason){.kind = WAIT_NONE});
    thread->moved = false;
}

static void try_thread(struct dumper *dumper, struct thread *thread)
{
    struct activity *activity = &dumper->target->activity;
    if (thread->state == OS_THREAD_RUNNING) activity_refresh(activity, thread, clock_now());
    if (thread->state == OS_THREAD_RUNNING) {
        if (dumper->may_stop && !thread->task.is_kernel_worker)
            stopper_request(&dumper->stopper, dumper->target, thread);
    } else if (thread->state == OS_THREAD_DEAD || dump_sleeper(dumper, thread)) {
        thread->moved = false;
    } else {
        activity_refresh(activity, thread, clock_now());
    }
}

/* One try at each thread that is still to be sent, which is what `moved` says here. */
static void dump_threads(struct dumper *dumper)
{
    VEC_EACH (thread, &dumper->target->activity.threads) {
        if ((*thread)->moved) try_thread(dumper, *thread);
        stopper_poll(&dumper->stopper);
    }
    stopper_finish(&dumper->stopper, clock_now() + STOP_TIMEOUT);
}

static void dump_process(struct dumper *dumper, struct target *target)
{
    enum {
        ATTEMPTS = 5
    };
    AUTO_FREE char *executable = process_executable(target->pid);
    dumper->target = target;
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

static void *run(const struct engine_context *context, const void *options)
{
    struct poller *reader = engine_read_create(context, NULL);
    struct dumper *dumper = alloc_zeroed(1, sizeof *dumper);
    *dumper = (struct dumper){.reader = reader, .sender = {.options = options, .copier = &reader->copier}};
    dumper->stopper =
        (struct stopper){context->tree, &reader->copier, inspect_stopped, send_stopped, .context = dumper};
    page_cache_init(&dumper->name_pages);
    reader->copier.naming.kept_pages = &dumper->name_pages;
    VEC_EACH (target, &context->tree->targets)
        if ((*target)->runtimes.count) dump_process(dumper, *target);
    context->counts->overflowed = dumper->sender.lost;
    return dumper;
}

static bool wind_down(void *state)
{
    struct dumper *dumper = state;
    return stopper_finish(&dumper->stopper, 0);
}

static bool must_hold_on(void *state)
{
    struct dumper *dumper = state;
    return stopper_must_stay(&dumper->stopper);
}

static void destroy(void *state)
{
    struct dumper *dumper = state;
    sender_deinit(&dumper->sender);
    engine_read_destroy(dumper->reader);
    stopper_deinit(&dumper->stopper);
    VEC_FREE(&dumper->likely_pages);
    page_cache_deinit(&dumper->name_pages);
    free(dumper);
}

const struct sampler_job dump_job = {
    "--internal-dump", sizeof(struct dump_options), run, wind_down, must_hold_on, destroy};

/* Resolves the records while the sampler process goes on copying. */
static void receive(struct dump *dump, struct capture *capture)
{
    for (int64_t heard_at = clock_now(); capture->status->phase != SAMPLER_FINISHED;) {
        if (dump_take_records(dump, capture->stream))
            heard_at = clock_now();
        else if (clock_now() - heard_at > SILENCE_TIMEOUT)
            capture_abandon(capture);
        else if (EVENTS_WAIT(clock_now() + MILLISECOND, &capture->sampler.channel))
            capture_acknowledge(capture);
    }
    dump_take_records(dump, capture->stream);
}

bool dump_live(struct dump *dump, process_id pid, const struct dump_options *options, struct error *error)
{
    struct capture_options capture_options = sender_capture_options(options);
    capture_options.pid = pid;
    struct capture capture;
    if (!capture_init(&capture, &capture_options, &dump_job, options, error)) return false;
    size_t earlier = dump->processes.count;
    receive(dump, &capture);
    dump_finish(dump, capture.status->counts.overflowed);
    bool failed = capture.status->end == END_FAILED;
    if (failed) *error = capture.status->error;
    capture_deinit(&capture);
    return !failed && (dump->processes.count > earlier ||
                       error_set(error, "process %d has no Python thread: it is starting or has ended", pid));
}
