#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "platform/self.h"
#include "session/exit_status.h"
#include "session/input_guard.h"
#include "session/output.h"
#include "tools/memtrace/reader.h"
#include "tools/memtrace/run.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/message.h"

static void note_gaps(const struct memtrace *trace)
{
    if (trace->ending.reason == TRACE_SIZE_REACHED) message_note(MEMTRACE_SIZE_REACHED_NOTE);
    if (trace->ending.cut_processes)
        message_note("%" PRIu64 " %s killed or still running, and the last accesses there are missing",
                     trace->ending.cut_processes, trace->ending.cut_processes == 1 ? "process was" : "processes were");
    if (trace->ending.untraced_processes)
        message_note("%" PRIu64 " of the command's programs could not be traced", trace->ending.untraced_processes);
}

/* Returns whether the trace is usable. One that is cut short is, with a warning. */
static bool report_status(const char *name, enum trace_status status, const struct memtrace *trace,
                          const struct error *error)
{
    if (status == TRACE_OK) note_gaps(trace);
    if (status == TRACE_CUT) message_note("warning: '%s' %s", name, error->message);
    if (status == TRACE_OK || status == TRACE_CONSUMER_STOPPED || status == TRACE_CUT) return true;
    message_error("'%s' %s", name, error->message);
    return false;
}

static bool print_summary(const struct memtrace_options *options, FILE *in)
{
    CLEANUP(trace_summary_deinit) struct trace_summary summary;
    trace_summary_init(&summary, &options->caches);
    struct trace_consumer consumer = trace_summary_consumer(&summary);
    struct trace_decoder *decoder = trace_decoder_create(&consumer);
    const struct memtrace *trace = trace_decoder_trace(decoder);
    struct error error;
    enum trace_status status = trace_read(in, decoder, &error);
    bool usable = report_status(options->input, status, trace, &error);
    struct memtrace shown = *trace;
    AUTO_FREE char *command = command_line_strip(trace->scope.command);
    if (!options->target.keeps_arguments) shown.scope.command = command;
    AUTO_FREE char *text = trace_summary_text(&summary, &shown, options->limit ? options->limit : SIZE_MAX);
    if (usable) fputs(text, stdout);
    trace_decoder_destroy(decoder);
    return usable;
}

static bool print_accesses(const struct memtrace_options *options, FILE *in)
{
    struct trace_printer *printer = trace_printer_create(options->format, stdout);
    struct trace_consumer consumer = trace_printer_consumer(printer);
    struct trace_decoder *decoder = trace_decoder_create(&consumer);
    struct error error;
    enum trace_status status = trace_read(in, decoder, &error);
    bool usable = fflush(stdout) != 0 || report_status(options->input, status, trace_decoder_trace(decoder), &error);
    trace_decoder_destroy(decoder);
    trace_printer_destroy(printer);
    return usable;
}

static bool print(const struct memtrace_options *options, FILE *in)
{
    const char *path = options->output ? options->output : "-";
    CLEANUP(input_guard_deinit) struct input_guard guard = {0};
    input_guard_add_input(&guard, options->input);
    struct error error;
    if (!input_guard_check(&guard, path, &error)) {
        message_error("%s", error.message);
        return false;
    }
    CLEANUP(atomic_file_deinit) struct atomic_file file;
    if (atomic_file_open(&file, path, (struct output_rules){0}, &error) &&
        (dup2(file.fd, STDOUT_FILENO) >= 0 || error_set(&error, "%m"))) {
        bool usable = options->format ? print_accesses(options, in) : print_summary(options, in);
        if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE)
            error_set(&error, "%m");
        else if (output_keep(&file, "", false, &error) == OUTPUT_KEPT)
            return usable;
    }
    message_error("cannot write '%s': %s", path, error.message);
    return false;
}

int memtrace_read(const struct memtrace_options *options)
{
    self_survive_closed_pipes();
    FILE *in = strcmp(options->input, "-") == 0 ? stdin : fopen(options->input, "re");
    if (!in) {
        message_error("cannot read '%s': %m", options->input);
        return STATUS_FAILED;
    }
    bool printed = print(options, in);
    fclose(in);
    return printed ? STATUS_OK : STATUS_FAILED;
}
