#include "cli/recorder.h"

#include <errno.h>
#include <string.h>

#include "cli/message.h"
#include "os/clock.h"
#include "resolve/sources.h"
#include "util/alloc.h"

static void check(struct recorder *recorder, struct live_file *file)
{
    if (file->fault || (file->out && !ferror(file->out))) return;
    file->fault = errno ? errno : EIO;
    recorder->failed = true;
    message_error("cannot write '%s': %s%s", file->path, strerror(file->fault),
                  file->out ? "; what it holds so far still opens" : "");
}

void recorder_add(struct recorder *recorder, uint64_t time, const struct profile_entry *sample)
{
    VEC_EACH (file, &recorder->live)
        if (!file->fault) recording_writer_add(file->writer, time, sample);
}

void recorder_begin(struct recorder *recorder)
{
    recorder->begun = true;
    VEC_EACH (output, &recorder->outputs->files) {
        if (!output->format->grows) continue;
        struct live_file file = {.path = output_path(output->pattern, recorder->facts), .format = output->format};
        file.out = output_open(file.path);
        check(recorder, &file);
        if (file.out)
            file.writer = recording_writer_create(file.out, recorder->profile, !recorder->outputs->without_source);
        VEC_PUSH(&recorder->live, file);
    }
    recorder_flush(recorder);
}

static void collect_source(struct recorder *recorder)
{
    if (!recorder->outputs->without_source)
        recorder->frames_with_source =
            sources_collect(recorder->profile, recorder->frames_with_source, recorder->source_pid);
}

void recorder_flush(struct recorder *recorder)
{
    collect_source(recorder);
    VEC_EACH (file, &recorder->live) {
        if (!file->fault) recording_writer_flush(file->writer);
        check(recorder, file);
    }
}

void recorder_release_stacks(struct recorder *recorder)
{
    VEC_EACH (file, &recorder->live) recording_writer_forget_stacks(file->writer);
    recorder->partial = true;
}

static void rescue(const struct recorder *recorder, const struct live_file *file)
{
    struct export_options export = {.title = recorder->profile->title};
    output_rescue(&(struct document){file->format, recorder->profile, .options = &export});
    if (recorder->partial) message_note("keep '%s': the earlier samples are only there", file->path);
}

/* Returns whether the file is whole. */
static bool end_file(struct recorder *recorder, struct live_file *file)
{
    if (!file->out) return false;
    recording_writer_finish(file->writer);
    check(recorder, file);
    if (fclose(TAKE(file->out)) != 0) check(recorder, file);
    return !file->fault;
}

void recorder_finish(struct recorder *recorder)
{
    collect_source(recorder);
    VEC_EACH (file, &recorder->live) {
        if (end_file(recorder, file))
            output_announce(file->path, file->format);
        else
            rescue(recorder, file);
        free(file->path);
    }
    VEC_FREE(&recorder->live);
    recorder->failed |= !outputs_write(recorder->outputs, recorder->facts, recorder->profile);
}

void recorder_rotate(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    recorder_finish(recorder);
    profile->start += (int64_t)EXCHANGE(profile->duration, 0);
    memset(profile->split, 0, sizeof profile->split);
    recorder->partial = false;
    recorder->facts.previous_start = EXCHANGE(recorder->facts.start, profile->start / SECOND);
    recorder->facts.rotations++;
    recorder_begin(recorder);
}
