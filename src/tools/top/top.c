#include "tools/top/top.h"

#include <errno.h>
#include <unistd.h>

#include "cpython/layout.h"
#include "platform/clock.h"
#include "session/exit_status.h"
#include "session/session.h"
#include "tools/top/pages.h"
#include "tools/top/plain.h"
#include "tools/top/screen.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

/* So that a new screen, or one just reset, does not stay empty for a whole delay. */
#define FIRST_PERIOD (250 * MILLISECOND)

enum {
    PLAIN_ROWS = 40,
    MOST_ENDED_THREADS = 256,
    FINAL_ROWS = 15,
    FEWEST_ATTEMPTS = 100 /* with fewer, no error rate is shown */
};

struct top {
    struct top_options options;
    struct profile profile;
    struct resolver resolver;
    struct session session;
    struct view view;
    struct output_set outputs; /* only for their reserve of descriptors */
    char version[LAYOUT_NAME_SIZE];
    int64_t next_refresh;
    size_t long_ended; /* how many of the resolver's ended threads had ended by the last refresh */
    bool output_failed;
};

static void update_target_facts(struct top *top)
{
    const struct resolver *resolver = &top->resolver;
    struct view_facts *facts = &top->view.facts;
    process_id pid =
        resolver->version && !facts->subprocesses ? resolver->pythons[0] : top->session.capture.status->pid;
    if (!top->options.sampling.capture.pid)
        facts->command = profile_string(&top->profile, *top->options.sampling.capture.launch.argv);
    VEC_EACH (process, &top->profile.processes)
        if (process->pid == pid) facts->command = process->command;
    if (resolver->version) layout_name(resolver->version, resolver->free_threaded, top->version);
    facts->version = top->version;
}

static double share_of(uint64_t lost, double attempts)
{
    return attempts >= FEWEST_ATTEMPTS ? (double)lost / attempts : 0;
}

/* Names the greatest loss. A tick is missed for all threads at once, so its share is of the ticks. */
static void update_loss_facts(struct top *top, int64_t elapsed)
{
    const struct capture_counts *counts = &top->session.capture.status->counts;
    double ticks = (double)elapsed / (double)SECOND * top->profile.rate;
    double samples = (double)(profile_total(&top->profile, WEIGHT_SAMPLES) + counts->overflowed + counts->denied);
    const struct loss losses[] = {{share_of(counts->missed_ticks, ticks), "ticks missed"},
                                  {share_of(counts->overflowed, samples), "pyprof fell behind"},
                                  {share_of(counts->denied, samples), "threads could not be stopped"}};
    struct view_facts *facts = &top->view.facts;
    facts->approximate = *counts->engine.name && !counts->engine.exact;
    facts->loss = losses[0];
    for (size_t i = 1; i < ARRAY_LENGTH(losses); i++)
        if (losses[i].share > facts->loss.share) facts->loss = losses[i];
}

static void end_period(struct top *top)
{
    const struct sampler_status *status = top->session.capture.status;
    int64_t now = status->phase == SAMPLER_FINISHED ? status->finished_at : clock_now();
    update_target_facts(top);
    update_loss_facts(top, now - status->started_at);
    tally_advance(&top->view.tally, (uint64_t)(now - status->started_at));
}

/* Merges ended threads, as a server may start one for each request. The thread that the user has picked stays. */
static void pool_ended_threads(struct top *top)
{
    uint32_t *ended = top->resolver.ended_threads.items;
    size_t count = top->long_ended;
    if (count > MOST_ENDED_THREADS) {
        for (size_t i = 0; i < count && top->view.scope.kind == SCOPE_THREAD; i++) {
            if (ended[i] != top->view.scope.id) continue;
            ended[i] = ended[--count];
            ended[count] = top->view.scope.id;
        }
        tally_pool(&top->view.tally, &top->profile, ended, count);
        resolver_recycle_threads(&top->resolver, count);
    }
    top->long_ended = top->resolver.ended_threads.count;
}

static bool refresh_if_due(struct top *top)
{
    int64_t start = clock_now();
    if (top->view.paused || top->session.stop_requested_at || start < top->next_refresh) return false;
    pool_ended_threads(top);
    end_period(top);
    pages_rebuild(&top->view);
    /* However large the profile, refreshing leaves most of the time to the keys and the samples. */
    top->next_refresh = start + MAX(top->options.delay, 4 * (clock_now() - start));
    return true;
}

static void start_afresh(struct top *top)
{
    top->view.paused = false;
    top->next_refresh = clock_now() + MIN(top->options.delay, FIRST_PERIOD);
    pages_rebuild(&top->view);
}

static void reset(struct top *top)
{
    end_period(top);
    tally_reset(&top->view.tally);
    start_afresh(top);
}

static char *write_file(const char *path, struct output_rules rules, const struct profile *excerpt,
                        const struct export_options *options)
{
    struct document document = {export_format_for_path(path), excerpt, .options = options};
    char *written = output_write(path, rules, &document);
    if (!written) output_rescue(&document);
    return written;
}

/* Returns the notice for the footer. Messages on stderr stay on the terminal, and show once the screen is closed. */
static char *write_excerpt(const struct top *top, const struct profile *excerpt)
{
    struct output_facts facts = {.pid = top->session.capture.status->pid, .start = time(NULL)};
    AUTO_FREE char *graph = output_name_expand("%p-%t.svg", facts);
    AUTO_FREE char *recording = output_name_expand("%p-%t.pyprof", facts);
    struct output_rules rules = {.replacement = REPLACES_NONE};
    struct error error;
    if (!excerpt->entries.count) return alloc_string("Nothing to save yet");
    if (!atomic_file_check(graph, &rules, &error))
        return alloc_printf("Not saved: cannot write in the current folder: %m");

    struct export_options options = {.labels.full_filenames = top->options.full_filenames,
                                     .processes = top->options.sampling.shows_processes,
                                     .title = excerpt->title};
    screen_leave();
    AUTO_FREE char *saved_graph = write_file(graph, rules, excerpt, &options);
    AUTO_FREE char *saved_recording = write_file(recording, rules, excerpt, &options);
    const char *remark = excerpt->source.count ? ", which holds source code" : "";
    return saved_graph && saved_recording ? alloc_printf("Saved %s and %s%s", saved_graph, saved_recording, remark)
                                          : alloc_string("Not saved: quit to see why");
}

static void save(struct top *top)
{
    output_set_release_descriptors(&top->outputs);
    struct profile excerpt = tally_excerpt(&top->view.tally, top->view.scope, top->view.counting);
    view_notify(&top->view, write_excerpt(top, &excerpt));
    VEC_FREE(&excerpt.entries);
    output_set_reserve_descriptors(&top->outputs);
}

static void handle_request(struct top *top, enum request request)
{
    switch (request) {
    case REQUEST_NONE: break;
    case REQUEST_REFRESH: top->next_refresh = MIN(top->next_refresh, clock_now() + FIRST_PERIOD); break;
    case REQUEST_RESET: reset(top); break;
    case REQUEST_SAVE: save(top); break;
    case REQUEST_QUIT: session_stop(&top->session); break;
    }
}

static void show_screen(struct top *top, struct top_screen *screen)
{
    top->session.watched = events_of_file(screen->keyboard, EVENT_INPUT);
    update_target_facts(top);
    start_afresh(top);
    do {
        handle_request(top, screen_take_keys(screen, &top->view));
        screen->stale |= refresh_if_due(top);
        screen_update(screen, &top->view);
    } while (!top->session.stop_requested_at && session_pump(&top->session));
    top->session.watched = (struct event_source){0};
}

static void print_table(struct top *top, size_t rows)
{
    AUTO_FREE char *table = plain_table(&top->view, rows);
    if (session_print(&top->session, table)) return;
    top->output_failed = errno != EPIPE; /* or else the reader has seen enough */
    if (top->output_failed) message_error("cannot write the table: %m");
    session_stop(&top->session);
}

static void show_tables(struct top *top)
{
    top->session.watched = events_of_file(stdout, EVENT_HANGUP);
    top->next_refresh = clock_now() + top->options.delay;
    while (session_pump(&top->session))
        if (refresh_if_due(top)) print_table(top, PLAIN_ROWS);
}

/* The screen closes when the target ends. Without this table, a short program would leave nothing to read. */
static void print_whole_run(struct top *top, size_t rows)
{
    end_period(top);
    tally_widen(&top->view.tally);
    top->view.here = (struct position){.page = PAGE_TABLE};
    *top->view.filter = '\0';
    pages_rebuild(&top->view);
    if (top->resolver.version) print_table(top, rows);
}

static void show(struct top *top)
{
    const struct sampler_status *status = top->session.capture.status;
    while (status->phase == SAMPLER_STARTING) session_pump(&top->session);
    struct top_screen screen;
    if (status->phase == SAMPLER_SAMPLING && screen_init(&screen)) {
        output_set_reserve_descriptors(&top->outputs);
        show_screen(top, &screen);
        screen_deinit(&screen);
        while (session_pump(&top->session)) continue;
    } else {
        show_tables(top);
    }
    if (status->end == END_FAILED) message_error("%s", status->error.message);
    if (status->end != END_TARGET_EXITED || top->session.stop_requested_at) return;
    print_whole_run(top, isatty(STDOUT_FILENO) ? FINAL_ROWS : PLAIN_ROWS);
    message_note("process %d ended%s", status->pid,
                 top->resolver.version ? "; the last table covers the whole run" : "; no CPython was seen in it");
}

/* The header needs every thread's waits, so all is sampled, and --idle and --gil only choose what the table counts. */
static void prepare(struct top *top)
{
    struct capture_options *capture = &top->options.sampling.capture;
    profile_init(&top->profile);
    top->profile.keeps_arguments = top->options.keeps_arguments;
    output_set_default_title(&top->profile, top->options.invocation);
    top->profile.rate = capture->rate;
    top->profile.cost = WEIGHT_WALL;
    resolver_init(&top->resolver, &top->profile, top->options.sampling.native, true);
    top->resolver.copies_source = true;
    view_init(&top->view, &top->profile);
    top->view.counting = capture->gil ? COUNT_GIL : capture->idle ? COUNT_ALL : COUNT_ON_CPU;
    top->view.full_filenames = top->options.full_filenames;
    top->view.facts.subprocesses = top->options.sampling.shows_processes;
    capture->idle = capture->thread_names = true;
    capture->gil = false;
}

int top_run(const struct top_options *options)
{
    struct top *top = &(struct top){.options = *options};
    struct session *session = &top->session;
    struct error error;
    int status = STATUS_FAILED;
    prepare(top);
    if (session_init(session, &top->options.sampling.capture, true, &top->resolver, &error)) {
        show(top);
        bool succeeded = session->capture.status->end != END_FAILED && !top->output_failed;
        bool user_quit = session->stop_requested_at && !session->loop.signalled;
        status = session_finish(session, user_quit ? EXIT_POLICY_TERMINATE : EXIT_POLICY_WAIT_BRIEFLY, succeeded);
        session_deinit(session);
    } else {
        message_error("%s", error.message);
    }
    output_set_deinit(&top->outputs);
    view_deinit(&top->view);
    resolver_deinit(&top->resolver);
    profile_deinit(&top->profile);
    return status;
}
