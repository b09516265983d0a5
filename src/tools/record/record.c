#include "tools/record/record.h"

#include <inttypes.h>
#include <unistd.h>

#include "cpython/layout.h"
#include "platform/clock.h"
#include "session/control.h"
#include "session/exit_status.h"
#include "session/recorder.h"
#include "session/session.h"
#include "tools/record/summary.h"
#include "util/alloc.h"
#include "util/message.h"

#define PROGRESS_PERIOD (200 * MILLISECOND)
#define FLUSH_PERIOD (500 * MILLISECOND)
#define ERASE_LINE "\r\033[K"

/* Stacks that are written can be freed. They are freed in large batches, as one that recurs is written again. */
enum {
    MOST_SPARE_STACKS = 1 << 14
};

struct recording {
    struct record_options *options;
    struct recorder recorder;
    int64_t next_flush;
    struct run_summary summary;  /* of the samples that the profile no longer holds */
    size_t stacks_kept;          /* how many stacks the profile had after the last batch was freed */
    struct event_source control; /* with --control */
    struct profile profile;
    struct resolver resolver;
    struct session session;
};

static void announce(const struct recording *recording)
{
    const struct resolver *resolver = &recording->resolver;
    const struct capture_options *options = &recording->options->sampling.capture;
    process_id root = recording->session.capture.status->pid;
    char version[LAYOUT_NAME_SIZE];
    layout_name(resolver->version, resolver->free_threaded, version);
    AUTO_FREE char *descent = resolver->pythons[0] == root ? alloc_string("") : alloc_printf(", started by %d", root);
    message_note("sampling process %d (CPython %s%s) %" PRIu32 " times a second; Ctrl-C stops", resolver->pythons[0],
                 version, descent, options->rate);
}

/* Names the other Python processes, unless --subprocesses makes the profile itself name them. */
static void announce_others(const struct recording *recording, size_t *announced, bool progress)
{
    const struct resolver *resolver = &recording->resolver;
    if (recording->options->sampling.shows_processes) return;
    while (*announced < resolver->python_count) {
        if (progress) fputs(ERASE_LINE, stderr);
        process_id pid = resolver->pythons[(*announced)++];
        message_note("also sampling process %d%s", pid,
                     *announced == RESOLVER_LISTED_PYTHONS ? ", and any more; --subprocesses tells them apart" : "");
    }
}

static void announce_orphans(const struct recording *recording, bool *announced, bool progress)
{
    const struct sampler_status *status = recording->session.capture.status;
    if (!status->follows_survivors || EXCHANGE(*announced, true)) return;
    if (progress) fputs(ERASE_LINE, stderr);
    message_note("process %d has ended; sampling the Python processes that it left running; Ctrl-C stops", status->pid);
}

static void show_progress(const struct recording *recording, int64_t now)
{
    int64_t elapsed = now - recording->session.capture.status->started_at,
            limit = recording->options->sampling.capture.duration;
    AUTO_FREE char *of_limit = limit ? alloc_printf(" of %g", (double)limit / (double)SECOND) : alloc_string("");
    fprintf(stderr, ERASE_LINE "pyprof: %" PRIu64 " samples, %.1f%s s",
            recording->summary.samples + profile_total(&recording->profile, WEIGHT_SAMPLES),
            (double)elapsed / (double)SECOND, of_limit);
}

static void update_duration(struct recording *recording, int64_t now)
{
    int64_t origin = recording->resolver.origin;
    recording->profile.duration = now > origin ? (uint64_t)(now - origin) : 0;
}

/*
 * If the command handles SIGUSR1, the signal may have been meant for the command alone. It then rotates only a
 * recording, or files that --rotate splits anyway: a lone flame graph stays whole.
 */
static bool rotation_is_due(struct recording *recording, int64_t now)
{
    const struct record_options *options = recording->options;
    struct session *session = &recording->session;
    if (EXCHANGE(session->loop.got_sigusr1, false) && options->can_rotate &&
        (!session->loop.passed_on_sigusr1 || options->rotation || output_set_has_recording(options->outputs)))
        return true;
    return recorder_period_has_ended(&recording->recorder, now - session->capture.status->started_at, options->rotation,
                                     options->sampling.capture.duration);
}

static bool has_stacks_to_drop(const struct recording *recording)
{
    return recording->options->only_records && !recording->recorder.failed &&
           recording->profile.stacks.count >= 2 * recording->stacks_kept + MOST_SPARE_STACKS;
}

static void forget_what_is_written(struct recording *recording)
{
    struct profile *profile = &recording->profile;
    resolver_recycle_threads(&recording->resolver, recording->resolver.ended_threads.count);
    if (!has_stacks_to_drop(recording)) return;
    recorder_release_stacks(&recording->recorder);
    run_summary_add_entries(&recording->summary, profile);
    resolver_drop_stacks(&recording->resolver);
    recording->stacks_kept = profile->stacks.count;
}

static void rotate_or_flush(struct recording *recording, int64_t now, bool progress)
{
    struct recorder *recorder = &recording->recorder;
    struct resolver *resolver = &recording->resolver;
    if (rotation_is_due(recording, now)) {
        if (progress) fputs(ERASE_LINE, stderr);
        update_duration(recording, now);
        run_summary_add_all(&recording->summary, &recording->profile);
        recorder_rotate(recorder);
        resolver_drop_stacks(resolver);
        resolver_recycle_threads(resolver, resolver->ended_threads.count);
        resolver->origin = now;
    } else if (now >= recording->next_flush || has_stacks_to_drop(recording)) {
        update_duration(recording, now);
        recorder_flush(recorder);
        if (recording->options->only_records) forget_what_is_written(recording);
        recording->next_flush = now + FLUSH_PERIOD;
    }
}

/* Call before the first sample, but only once there is a target, so that a failed start replaces no old file. */
static void begin_files(struct recording *recording, int64_t now)
{
    output_set_default_title(&recording->profile, recording->options->outputs->invocation);
    recording->recorder.facts.pid = recording->session.capture.status->pid;
    update_duration(recording, now);
    recorder_begin(&recording->recorder);
}

static void take_sample(void *context, uint64_t time, const struct profile_entry *sample)
{
    struct recording *recording = context;
    if (!recording->recorder.begun) begin_files(recording, clock_now());
    recorder_add(&recording->recorder, time, sample);
}

static void sample(struct recording *recording)
{
    const struct record_options *options = recording->options;
    /* A command that shares the terminal would write over the progress line. */
    bool progress = !options->hides_progress && isatty(STDERR_FILENO) &&
                    (options->sampling.capture.pid || options->captures_output);
    int64_t next_progress = 0;
    size_t announced = 1;
    bool announced_orphans = false;
    for (bool more = true; more;) {
        more = session_pump(&recording->session);
        if (!recording->resolver.version) continue;
        if (!recording->recorder.begun) begin_files(recording, clock_now());
        if (!next_progress) announce(recording);
        if (!next_progress && options->controlled) control_tell("sampling");
        if (options->controlled) control_serve(&recording->control, &recording->session);
        announce_others(recording, &announced, progress);
        announce_orphans(recording, &announced_orphans, progress);
        int64_t now = clock_now();
        if (more) rotate_or_flush(recording, now, progress);
        if (now < next_progress) continue;
        next_progress = now + PROGRESS_PERIOD;
        if (progress) show_progress(recording, now);
    }
    if (progress && next_progress) fputs(ERASE_LINE, stderr);
}

static void explain_emptiness(const struct recording *recording)
{
    const struct capture_options *options = &recording->options->sampling.capture;
    enum {
        FEW_PERIODS = 10
    };
    bool brief = recording->profile.duration < (uint64_t)(FEW_PERIODS * SECOND / options->rate);
    if (brief)
        message_note("no samples: the run was too short to sample; give it more work, or raise --rate");
    else if (!recording->resolver.version)
        message_note("no samples: %s ran no CPython", options->launch.argv[0]);
    else if (options->gil)
        message_note("no samples: no thread held the GIL");
    else if (!options->idle)
        message_note("no samples: the target hardly used the CPU; --idle shows where it waits");
}

static bool report(struct recording *recording)
{
    const struct sampler_status *status = recording->session.capture.status;
    bool failed = status->end == END_FAILED;
    if (failed) message_error("%s", status->error.message);
    struct recorder *recorder = &recording->recorder;
    struct profile *profile = &recording->profile;
    if (failed && !profile->entries.count && !recorder->live.count) return false;

    update_duration(recording, status->finished_at);
    run_summary_add_all(&recording->summary, profile);
    summary_print_ends(status, &recording->options->sampling.capture);
    if (recording->summary.samples == recording->summary.unsampled) explain_emptiness(recording);
    events_close(&recording->control); /* so that a late request from the target fails at once */
    summary_print_hottest(profile, &recording->summary);
    if (!recorder->begun) begin_files(recording, status->finished_at);
    recorder_finish(recorder);
    summary_print_quality(&recording->summary, &recording->options->sampling.capture, &status->counts,
                          status->finished_at - status->started_at);
    return !recorder->failed && !failed;
}

static bool prepare(struct recording *recording, struct error *error)
{
    struct record_options *options = recording->options;
    struct output_facts facts = {.pid = options->sampling.capture.pid, .start = time(NULL)};
    recording->recorder =
        (struct recorder){.outputs = options->outputs, .profile = &recording->profile, .facts = facts};
    VEC_EACH (pid, &options->sampling.capture.more_pids) input_guard_add_process(&options->outputs->guard, *pid);
    return output_set_check(options->outputs, facts, error) &&
           session_init(&recording->session, &options->sampling.capture, options->captures_output, &recording->resolver,
                        error);
}

static int run(struct recording *recording)
{
    const struct record_options *options = recording->options;
    struct profile *profile = &recording->profile;
    profile_init(profile);
    profile->rate = options->sampling.capture.rate;
    profile->cost = options->sampling.capture.idle || options->sampling.capture.gil ? WEIGHT_WALL : WEIGHT_CPU;
    profile->keeps_timeline = options->outputs->needs_timeline;
    profile->keeps_arguments = options->outputs->keeps_arguments;
    profile->weights = options->weights;
    profile->pools_threads = options->only_records;
    profile->listener = take_sample;
    profile->listener_context = recording;
    resolver_init(&recording->resolver, profile, options->sampling.native, options->sampling.capture.thread_names);
    recording->resolver.pauses_together = !options->sampling.shows_processes;
    recording->resolver.copies_source = !options->outputs->without_source;

    struct error error;
    int status = STATUS_FAILED;
    if (prepare(recording, &error)) {
        output_set_reserve_descriptors(recording->options->outputs);
        recording->session.loop.uses_sigusr1 = true;
        recording->session.watched = recording->control;
        sample(recording);
        bool succeeded = report(recording);
        recorder_deinit(&recording->recorder);
        bool ends_command = recording->session.capture.status->end == END_DURATION && !options->keep_running;
        status =
            session_finish(&recording->session, ends_command ? EXIT_POLICY_TERMINATE : EXIT_POLICY_WAIT, succeeded);
        session_deinit(&recording->session);
    } else {
        message_error("%s", error.message);
    }
    run_summary_deinit(&recording->summary);
    resolver_deinit(&recording->resolver);
    profile_deinit(profile);
    return status;
}

int record_run(struct record_options *options)
{
    struct recording recording = {.options = options};
    if (!options->controlled) return run(&recording);
    struct error error;
    bool opened = control_open(&recording.control, &error);
    if (!opened) message_error("%s", error.message);
    int status = opened ? run(&recording) : STATUS_FAILED;
    events_close(&recording.control);
    AUTO_FREE char *line = alloc_printf("status %d", status);
    control_tell(line);
    return status;
}
