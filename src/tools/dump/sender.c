#include "tools/dump/sender.h"

#include <string.h>

#include "cpython/tasks.h"

#define WRITE_NOTE(stream, type, ...) STREAM_WRITE(stream, (enum record_type)(type), __VA_ARGS__)

void sender_forget(struct sender *sender)
{
    VEC_EACH (notes, &sender->frames) locals_free(&notes->locals);
    sender->frames.count = 0;
}

void sender_deinit(struct sender *sender)
{
    sender_forget(sender);
    VEC_FREE(&sender->frames);
    map_deinit(&sender->tids);
}

struct capture_options sender_capture_options(const struct dump_options *options)
{
    return (struct capture_options){.rate = 1,
                                    .native = options->native != NATIVE_NONE,
                                    .subprocesses = options->subprocesses,
                                    .thread_names = true};
}

void sender_begin_process(struct sender *sender, struct target *target, const char *executable)
{
    const struct layout *layout = &target->runtimes.items[0].runtime.layout;
    struct note_process note = {(uint32_t)layout->version, (uint32_t)layout->free_threaded};
    WRITE_NOTE(target->stream, NOTE_PROCESS, STREAM_PART(note), {executable, strlen(executable)});
    map_clear(&sender->tids);
}

static void inspect(struct sender *sender, struct object_reader reader, const struct python_stack *stack)
{
    const struct snapshot_entry *entries = stack->entries.items;
    bool one_call_each = reader.layout->eval_style == EVAL_UNMARKED || reader.layout->eval_style == EVAL_CFRAME_LIST;
    struct repr_style style = {sender->options->repr_budget, sender->options->shows_secrets};
    for (size_t i = stack->entries.count; i--;) {
        if (entries[i].kind == ENTRY_MARKER || !entries[i].value) continue;
        bool follows_marker = i + 1 < stack->entries.count && entries[i + 1].kind == ENTRY_MARKER;
        bool with_locals =
            style.budget && entries[i].kind != ENTRY_COMPILED_FRAME; /* Nuitka keeps them in C variables */
        struct frame_notes notes = {.frame = {one_call_each || follows_marker, with_locals}};
        if (with_locals) locals_read(reader, stack->addresses.items[i], style, &notes.locals);
        VEC_PUSH(&sender->frames, notes);
    }
}

void sender_inspect(struct sender *sender)
{
    struct copier *copier = sender->copier;
    if (copier->runtime)
        inspect(sender, (struct object_reader){&copier->runtime->runtime.layout, &copier->pages.memory},
                &copier->python);
}

static bool send_frame(struct stream *stream, const struct frame_notes *notes)
{
    if (!WRITE_NOTE(stream, NOTE_FRAME, STREAM_PART(notes->frame))) return false;
    VEC_EACH (local, &notes->locals) {
        struct note_local note = {local->address, local->is_argument, (uint32_t)strlen(local->name)};
        if (!WRITE_NOTE(stream, NOTE_LOCAL, STREAM_PART(note), {local->name, note.name_size},
                        {local->repr, strlen(local->repr)}))
            return false;
    }
    return true;
}

static bool send_frames(const struct sender *sender, struct stream *stream)
{
    VEC_EACH (notes, &sender->frames)
        if (!send_frame(stream, notes)) return false;
    return true;
}

void sender_finish_thread(struct sender *sender, struct target *target, const struct thread *thread,
                          struct wait_reason wait)
{
    const struct copier *copier = sender->copier;
    struct record_sample sample = {.task = {target->pid, thread->task.tid}, .weights.samples = 1, .wait = wait};
    struct note_thread note = {copier->runtime ? copier->python.tstate.pthread : 0, wait.kind == WAIT_NONE,
                               (copier->snapshot.flags & SNAPSHOT_HOLDS_GIL) != 0};
    bool sent = thread->wanted && STREAM_WRITE(target->stream, RECORD_SAMPLE, STREAM_PART(sample)) &&
                WRITE_NOTE(target->stream, NOTE_THREAD, STREAM_PART(note)) && send_frames(sender, target->stream);
    if (!sent && (copier->runtime || copier->options->native)) sender->lost++;
    if (note.pthread) map_put(&sender->tids, note.pthread, (uintptr_t)thread->task.tid);
    sender_forget(sender);
}

static void send_task(struct sender *sender, struct target *target, struct object_reader reader,
                      struct async_task *task)
{
    entry_list *entries = &task->chain.entries;
    code_sender_translate(&sender->copier->code, target, reader, entries);
    if (sender->options->repr_budget) inspect(sender, reader, &task->chain);
    struct record_async_task record = {.task = {target->pid, (int32_t)map_get(&sender->tids, task->pthread)},
                                       .flags = task->chain.flags,
                                       .entry_count = (uint32_t)entries->count};
    if (!STREAM_WRITE(target->stream, RECORD_TASK, STREAM_PART(record),
                      {entries->items, entries->count * sizeof *entries->items},
                      {task->name.items, task->name.count}) ||
        !send_frames(sender, target->stream))
        sender->lost++;
    sender_forget(sender);
}

void sender_end_process(struct sender *sender, struct target *target, thread_id reader)
{
    if (!sender->options->tasks) return;
    struct memory *memory = page_cache_begin(&sender->copier->pages, reader, NULL);
    VEC_EACH (each, &target->runtimes) {
        struct task_finder *finder = task_finder_create();
        task_finder_refresh_with(finder, page_cache_refresh);
        task_list tasks = {0};
        task_finder_list(finder, &each->runtime, memory, &tasks);
        VEC_EACH (task, &tasks) send_task(sender, target, (struct object_reader){&each->runtime.layout, memory}, task);
        task_list_free(&tasks);
        task_finder_destroy(finder);
    }
}
