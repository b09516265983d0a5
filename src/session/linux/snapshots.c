#include "session/snapshots.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/message.h"

#define SHORTEST_PERIOD (5 * SECOND)

enum {
    PERIOD_PER_WRITING_TIME = 50 /* so that snapshots take at most 2% of a CPU */
};

static bool write_snapshot(struct snapshots *snapshots)
{
    int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO);
    dup2(nowhere, STDERR_FILENO);
    struct profile *profile = snapshots->finish(snapshots->context);
    profile_add_note(profile, "The run was cut short. This is its last snapshot, and the end is that moment.");
    output_set_default_title(profile, snapshots->outputs->invocation);
    AUTO_FREE char *bytes = NULL;
    size_t size;
    FILE *buffer = alloc_check(open_memstream(&bytes, &size));
    export_format_named("pyprof")->write(buffer, profile, &(struct export_options){.title = profile->title});
    struct atomic_file *file = &snapshots->file;
    struct error cause;
    return fclose(buffer) == 0 && lseek(file->fd, 0, SEEK_SET) == 0 && atomic_file_write(file, bytes, size, &cause) &&
           ftruncate(file->fd, (off_t)size) == 0;
}

/* A writer that was killed leaves the offset anywhere, which would look as if another program had changed the file. */
static void remove_file(struct snapshots *snapshots)
{
    lseek(snapshots->file.fd, 0, SEEK_END);
    atomic_file_remove(&snapshots->file);
}

/* The file is removed, to leave its disk space to the outputs. */
static void fail(struct snapshots *snapshots)
{
    message_note("warning: cannot write '%s'; if pyprof is killed now, the run is lost", snapshots->file.path);
    remove_file(snapshots);
    snapshots->failed = true;
}

static void collect_writer(struct snapshots *snapshots, int64_t elapsed)
{
    int status = 0;
    if (waitpid(snapshots->writer, &status, WNOHANG) == 0) return;
    snapshots->writer = 0;
    snapshots->due_at =
        snapshots->begun_at + MAX(SHORTEST_PERIOD, (elapsed - snapshots->begun_at) * PERIOD_PER_WRITING_TIME);
    if (status) fail(snapshots);
}

static void start_writer(struct snapshots *snapshots, struct output_facts facts)
{
    struct error cause;
    if (!snapshots->file.path && !output_set_open_partial(snapshots->outputs, facts, &snapshots->file, &cause)) {
        fail(snapshots);
        return;
    }
    process_id writer = fork();
    if (!writer) _exit(!write_snapshot(snapshots));
    snapshots->writer = MAX(writer, 0);
}

void snapshots_tick(struct snapshots *snapshots, struct output_facts facts, int64_t elapsed)
{
    if (snapshots->writer) collect_writer(snapshots, elapsed);
    if (snapshots->writer || snapshots->failed || elapsed < MAX(snapshots->due_at, SHORTEST_PERIOD)) return;
    snapshots->begun_at = elapsed;
    snapshots->due_at = elapsed + SHORTEST_PERIOD;
    start_writer(snapshots, facts);
}

void snapshots_deinit(struct snapshots *snapshots)
{
    if (!snapshots->file.path) return;
    bool is_needed = snapshots->outputs->losses && !snapshots->failed;
    if (snapshots->writer && !is_needed) kill(snapshots->writer, SIGKILL);
    if (snapshots->writer) waitpid(snapshots->writer, NULL, 0);
    if (is_needed)
        message_note("the last snapshot is in '%s'; `pyprof report` writes it in any format", snapshots->file.path);
    else if (!snapshots->failed)
        remove_file(snapshots);
    atomic_file_deinit(&snapshots->file);
}
