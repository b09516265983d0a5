#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "platform/clock.h"
#include "profile/amount.h"
#include "session/exit_status.h"
#include "session/output_set.h"
#include "tools/memtrace/decoder.h"
#include "tools/memtrace/run.h"
#include "tools/memtrace/source.h"
#include "tools/valgrind_host/valgrind_run.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/message.h"

#define EXTENSION ".memtrace"
#define READER_TIMEOUT (2 * SECOND)

enum {
    FUNCTIONS_SHOWN = 10
};

struct tracing {
    struct receiver receiver; /* first, so that a pointer to it points to this struct too */
    const struct memtrace_options *options;
    struct valgrind_run run;
    struct atomic_file file;
    bool reported_stall;
    struct trace_writer *writer;
    struct trace_ending ending;
    /* The summary is of what reached the file, and so the same as a reader's. */
    struct trace_decoder *decoder;
    struct trace_summary summary;
};

static bool take(struct receiver *receiver, struct program *program, const struct record *record)
{
    struct tracing *tracing = (struct tracing *)receiver;
    if (!program->state) {
        AUTO_FREE char *command = command_line_text(program->command, tracing->options->target.keeps_arguments);
        program->state =
            trace_source_create(tracing->writer, &tracing->run.emulation.names.frames, (uint32_t)program->pid, command);
    }
    bool understood = trace_source_take(program->state, record->type, record->body, record->size);
    receiver->has_enough = !trace_writer_is_open(tracing->writer);
    return understood;
}

static void finish_program(struct receiver *receiver, struct program *program)
{
    if (program->state) trace_source_finish(TAKE(program->state), &((struct tracing *)receiver)->ending);
}

static void tick(struct receiver *receiver)
{
    struct trace_writer *writer = ((struct tracing *)receiver)->writer;
    trace_writer_flush(writer);
    receiver->has_enough = !trace_writer_is_open(writer);
}

static void summarize(void *tracing, const void *chunk, size_t size)
{
    trace_decoder_feed(((struct tracing *)tracing)->decoder, chunk, size);
}

/* The program waits for a slow reader, as in any pipeline. But the user is told, and a signal ends the wait. */
static bool await_room(void *context)
{
    struct tracing *tracing = context;
    struct event_loop *loop = &tracing->run.loop;
    struct event_source room = {.kind = EVENT_ROOM, .handle = tracing->file.fd};
    for (;;) {
        bool ready = EVENTS_WAIT(clock_now() + READER_TIMEOUT, &room, &loop->interrupts.source);
        if (room.ready) return true;
        if (ready) {
            event_loop_take_interrupt(loop);
            continue;
        }
        if (loop->signalled) break;
        if (!EXCHANGE(tracing->reported_stall, true))
            message_note("the program is waiting for the trace's reader; end the reader, and it runs on");
    }
    errno = ECANCELED;
    return false;
}

static void begin(struct tracing *tracing)
{
    const struct memtrace_options *options = tracing->options;
    trace_summary_init(&tracing->summary, &options->caches);
    struct trace_consumer consumer = trace_summary_consumer(&tracing->summary);
    tracing->decoder = trace_decoder_create(&consumer);
    AUTO_FREE char *packed = command_line_pack(options->target.command);
    AUTO_FREE char *command = command_line_text(packed, options->target.keeps_arguments);
    struct file_info info;
    bool may_stall = !file_info_of(tracing->file.fd, &info) || info.kind == FILE_KIND_PIPE;
    tracing->writer =
        trace_writer_create(&(struct trace_writer_options){tracing->file.fd, options->max_size, summarize, tracing,
                                                           may_stall ? await_room : NULL},
                            &(struct trace_scope){command, options->target.only ? options->target.only : "",
                                                  options->target.whole_process, options->fetches});
    tracing->receiver = (struct receiver){.take = take, .finish = finish_program, .tick = tick};
}

static void print_summary(const struct tracing *tracing)
{
    const struct memtrace *trace = trace_decoder_trace(tracing->decoder);
    size_t limit = tracing->options->limit;
    AUTO_FREE char *text = trace_summary_text(&tracing->summary, trace, limit ? limit : FUNCTIONS_SHOWN);
    for (char *rest = text; *rest;) message_note("%s", strsep(&rest, "\n"));
    if (trace->ending.reason == TRACE_SIZE_REACHED) message_note(MEMTRACE_SIZE_REACHED_NOTE);

    CLEANUP(profile_deinit) struct profile notes;
    profile_init(&notes);
    valgrind_run_add_notes(&tracing->run.emulation, &notes);
    VEC_EACH (note, &notes.notes) message_note("%s", *note);
}

static void print_size(const struct tracing *tracing, const char *path)
{
    uint64_t size = trace_writer_size(tracing->writer);
    uint64_t accesses = trace_summary_total(&tracing->summary).counts[SUMMARY_ACCESSES];
    message_note("wrote %s (%s, %.3g bytes an access)", strcmp(path, "-") == 0 ? "to stdout" : path,
                 amount_in(UNIT_BYTES, size).text, accesses ? (double)size / (double)accesses : 0);
}

/* Returns whether the trace is where it was asked for. */
static bool close_file(struct tracing *tracing)
{
    struct error cause;
    enum output_keeping keeping = output_keep(&tracing->file, EXTENSION, true, &cause);
    bool is_there = keeping != OUTPUT_LOST && atomic_file_close(&tracing->file, &cause);
    if (is_there)
        print_size(tracing, tracing->file.path);
    else
        message_error("cannot write '%s': %s", tracing->file.path, cause.message);
    return is_there && keeping == OUTPUT_KEPT;
}

static bool report(struct tracing *tracing)
{
    const struct emulation_outcome *outcome = &tracing->run.emulation.outcome;
    tracing->ending.cut_processes = outcome->killed + outcome->unfinished;
    tracing->ending.untraced_processes = outcome->refused + emulation_unfollowed(&tracing->run.emulation);
    if (!trace_writer_finish(tracing->writer, tracing->ending)) {
        if (errno == EPIPE) return true; /* the reader has seen enough */
        message_error("cannot write '%s': %s; the trace can be read up to there", tracing->file.path,
                      errno == ECANCELED ? "its reader takes no more" : strerror(errno));
        return false;
    }
    struct error error;
    if (!valgrind_run_check(&tracing->run.emulation, &error)) {
        message_error("%s", error.message);
        if (tracing->file.is_new) atomic_file_remove(&tracing->file);
        return false;
    }
    print_summary(tracing);
    return close_file(tracing);
}

static int trace_into(struct tracing *tracing)
{
    begin(tracing);
    valgrind_run_serve(&tracing->run, &tracing->receiver);
    bool succeeded = report(tracing);
    atomic_file_deinit(&tracing->file);
    trace_writer_destroy(tracing->writer);
    trace_decoder_destroy(tracing->decoder);
    trace_summary_deinit(&tracing->summary);
    return valgrind_run_finish(&tracing->run, succeeded);
}

/*
 * Opens a pipe or a device now, while Ctrl-C can still end the wait for its reader. A file stays unopened: an old trace
 * is replaced only once the command has started.
 */
static bool prepare_file(struct tracing *tracing, const char *path, struct output_rules *rules, struct error *error)
{
    CLEANUP(input_guard_deinit) struct input_guard guard = {0};
    input_guard_add_command(&guard, tracing->options->target.command);
    if (!input_guard_check(&guard, path, error) || !atomic_file_check(path, rules, error)) return false;
    if (!output_name_is_stream(path)) return true;
    struct error cause;
    if (!atomic_file_open(&tracing->file, path, *rules, &cause))
        return error_set(error, "cannot write '%s': %s", path, cause.message);
    return !isatty(tracing->file.fd) ||
           error_set(error, "a trace is binary, and '%s' is a terminal; choose a file with -o", path);
}

int memtrace_run(const struct memtrace_options *options)
{
    const char *tool_arguments[] = {options->fetches ? TRACE_OPTION_FETCHES : NULL, NULL};
    struct emulation_options run = {
        options->target.command,       TRACE_MODE,    tool_arguments,       options->target.only,
        options->target.whole_process, .lines = true, .native = NATIVE_NONE};
    AUTO_FREE char *stem = output_name_default_stem(0, run.command);
    AUTO_FREE char *pattern = options->output ? alloc_string(options->output) : alloc_printf("%s" EXTENSION, stem);
    struct output_facts facts = {.start = time(NULL)};
    AUTO_FREE char *path = output_name_expand(pattern, facts);
    struct output_rules rules = {.replacement = options->output ? REPLACES_OLD : REPLACES_NONE};

    struct tracing tracing = {.options = options};
    struct error error;
    bool prepared = prepare_file(&tracing, path, &rules, &error);
    if (!prepared) message_error("%s", error.message);
    int failure = prepared ? valgrind_run_start(&tracing.run, &run) : STATUS_FAILED;
    if (failure) {
        atomic_file_deinit(&tracing.file);
        return failure;
    }
    facts.pid = tracing.run.loop.launch.pid;
    free(EXCHANGE(path, output_name_expand(pattern, facts)));
    if (tracing.file.path || atomic_file_open(&tracing.file, path, rules, &error)) return trace_into(&tracing);
    message_error("cannot write '%s': %s", path, error.message);
    atomic_file_deinit(&tracing.file);
    valgrind_run_serve(&tracing.run, &(struct receiver){.has_enough = true});
    return valgrind_run_finish(&tracing.run, false);
}
