#include "session/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/message.h"

#define JOURNAL_DELAY (2 * SECOND)

static const struct export_format *recording_format(void)
{
    return export_format_named("pyprof");
}

static void fail(struct recorder *recorder, struct live_file *live, const struct error *cause)
{
    live->failed = recorder->failed = true;
    message_error("cannot write '%s': %s%s", live->file.path, cause->message,
                  live->is_readable ? "; what it holds so far still opens" : "");
    if (!live->is_readable) atomic_file_remove(&live->file);
}

static void open_recording(struct recorder *recorder, const struct output *output)
{
    AUTO_FREE char *path = output_name_expand(output->pattern, recorder->facts);
    struct live_file live = {0};
    struct error cause;
    struct output_rules rules = output_set_rules_for(recorder->outputs, output, path);
    if (!atomic_file_open(&live.file, path, rules, &cause)) fail(recorder, &live, &cause);
    VEC_PUSH(&recorder->live, live);
}

static bool keep_in_place(struct recorder *recorder, struct live_file *live, struct error *cause)
{
    struct output_set *outputs = recorder->outputs;
    enum output_keeping keeping =
        output_keep(&live->file, recording_format()->extension, outputs->spills < OUTPUT_SET_MOST_SPILLS, cause);
    if (keeping == OUTPUT_MOVED) {
        live->was_moved = recorder->failed = true;
        outputs->spills++;
    }
    if (keeping == OUTPUT_LOST) live->is_readable = false;
    return keeping != OUTPUT_LOST;
}

static void extend_recording(struct recorder *recorder, struct live_file *live)
{
    struct error cause;
    if (live->failed) return;
    if (keep_in_place(recorder, live, &cause) &&
        atomic_file_write(&live->file, recorder->buffered, recorder->buffered_size, &cause))
        live->is_readable = recorder->has_samples;
    else
        fail(recorder, live, &cause);
}

static bool append_to_journal(struct recorder *recorder, struct error *cause)
{
    struct atomic_file *file = &recorder->journal.file;
    if (!file->path && !output_set_open_partial(recorder->outputs, recorder->facts, file, cause)) return false;
    if (atomic_file_examine(file) == ATOMIC_FILE_REMOVED) {
        AUTO_FREE char *path = output_name_temporary(OUTPUT_SET_PARTIAL_EXTENSION);
        if (!atomic_file_restore(file, path, cause)) return false;
    }
    return atomic_file_write(file, recorder->buffered, recorder->buffered_size, cause);
}

/* A journal that cannot be written is removed, to leave its disk space to the outputs. */
static void extend_journal(struct recorder *recorder)
{
    struct live_file *journal = &recorder->journal;
    struct error cause;
    if (journal->failed || append_to_journal(recorder, &cause)) return;
    message_note("warning: cannot write '%s': %s; if pyprof is killed now, the samples are lost", journal->file.path,
                 cause.message);
    atomic_file_remove(&journal->file);
    atomic_file_deinit(&journal->file);
    journal->failed = true;
}

static void write_buffer(struct recorder *recorder)
{
    if (ferror(recorder->buffer) | fflush(recorder->buffer)) alloc_check(NULL);
    bool has_journal = !recorder->live.count;
    if (has_journal && recorder->profile->duration < (uint64_t)JOURNAL_DELAY) return;
    if (has_journal) extend_journal(recorder);
    VEC_EACH (live, &recorder->live) extend_recording(recorder, live);
    rewind(recorder->buffer);
}

void recorder_add(struct recorder *recorder, uint64_t time, const struct profile_entry *sample)
{
    recording_writer_add(recorder->writer, time, sample);
    recorder->has_samples = true;
}

void recorder_begin(struct recorder *recorder)
{
    recorder->begun = true;
    recorder->has_samples = false;
    output_set_release_descriptors(recorder->outputs);
    VEC_EACH (output, &recorder->outputs->files)
        if (output->format->grows) open_recording(recorder, output);
    recorder->buffer = alloc_check(open_memstream(&recorder->buffered, &recorder->buffered_size));
    recorder->writer = recording_writer_create(recorder->buffer, recorder->profile, !recorder->outputs->without_source);
    recorder_flush(recorder);
}

void recorder_flush(struct recorder *recorder)
{
    output_set_release_descriptors(recorder->outputs);
    recording_writer_flush(recorder->writer);
    write_buffer(recorder);
    output_set_reserve_descriptors(recorder->outputs);
}

void recorder_release_stacks(struct recorder *recorder)
{
    recording_writer_forget_stacks(recorder->writer);
    recorder->partial = true;
}

static void rescue(struct recorder *recorder, struct live_file *live)
{
    struct export_options export = {.title = recorder->profile->title};
    bool rescued = output_set_rescue(recorder->outputs,
                                     &(struct document){recording_format(), recorder->profile, .options = &export});
    const char *path = live->file.path;
    if (rescued && live->is_readable && recorder->partial)
        message_note("keep '%s': the earlier samples are only there, though the two files can overlap", path);
    else if (rescued && live->is_readable)
        message_note("that has every sample, but not their times; '%s' has the first ones again", path);
    else if (rescued && recorder->partial)
        message_note("that has only the later samples; the earlier ones were in '%s'", path);
}

static void end_recording(struct recorder *recorder, struct live_file *live)
{
    struct error cause;
    if (!live->failed && !atomic_file_close(&live->file, &cause)) fail(recorder, live, &cause);
    if (live->failed)
        rescue(recorder, live);
    else if (live->was_moved)
        message_note("wrote %s instead", live->file.path);
    else
        output_announce(live->file.path, recording_format());
    atomic_file_deinit(&live->file);
}

static void end_journal(struct recorder *recorder, bool is_needed)
{
    struct atomic_file *file = &recorder->journal.file;
    if (file->path && is_needed && atomic_file_examine(file) == ATOMIC_FILE_INTACT)
        message_note("the samples are in '%s'; `pyprof report` writes them in any format", file->path);
    else if (file->path)
        atomic_file_remove(file);
    atomic_file_deinit(file);
    recorder->journal = (struct live_file){0};
}

void recorder_finish(struct recorder *recorder)
{
    struct output_set *outputs = recorder->outputs;
    output_set_release_descriptors(outputs);
    recording_writer_finish(TAKE(recorder->writer));
    if (recorder->live.count || recorder->journal.file.path) write_buffer(recorder);
    VEC_EACH (live, &recorder->live) end_recording(recorder, live);
    VEC_FREE(&recorder->live);
    unsigned losses = outputs->losses;
    recorder->failed |= !output_set_write(outputs, recorder->facts, recorder->profile);
    /* The journal is kept if an output was lost, except at a rotation: one for each period would pile up. */
    end_journal(recorder, outputs->losses > losses && !outputs->is_rotating);
    recorder_deinit(recorder);
}

bool recorder_period_has_ended(struct recorder *recorder, int64_t elapsed, int64_t period, int64_t limit)
{
    if (!period) return false;
    int64_t due = EXCHANGE(recorder->period_end, (elapsed / period + 1) * period);
    return due && elapsed >= due && (!limit || elapsed < limit);
}

void recorder_rotate(struct recorder *recorder)
{
    struct profile *profile = recorder->profile;
    recorder->outputs->is_rotating = true;
    recorder_finish(recorder);
    recorder->outputs->is_rotating = false;
    profile->start += (int64_t)EXCHANGE(profile->duration, 0);
    memset(profile->split, 0, sizeof profile->split);
    recorder->partial = false;
    recorder->facts.previous_start = EXCHANGE(recorder->facts.start, profile->start / SECOND);
    recorder->facts.rotations++;
    recorder_begin(recorder);
}

void recorder_deinit(struct recorder *recorder)
{
    if (recorder->writer) recording_writer_finish(TAKE(recorder->writer));
    if (recorder->buffer) fclose(TAKE(recorder->buffer));
    free(TAKE(recorder->buffered));
    end_journal(recorder, false);
}
