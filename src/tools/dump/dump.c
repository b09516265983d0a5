#include "tools/dump/dump.h"

#include "util/alloc.h"

void dump_init(struct dump *dump, const struct dump_options *options)
{
    *dump = (struct dump){0};
    profile_init(&dump->profile);
    dump->profile.keeps_arguments = options->arguments;
    resolver_init(&dump->resolver, &dump->profile, options->native, true);
}

static void free_stack(dump_stack *stack)
{
    VEC_EACH (frame, stack) VEC_FREE(&frame->locals);
    VEC_FREE(stack);
}

static void free_process(struct dump_process *process)
{
    VEC_EACH (thread, &process->threads) {
        free_stack(&thread->stack);
        VEC_EACH (task, &thread->tasks) free_stack(&task->stack);
        VEC_FREE(&thread->tasks);
    }
    VEC_FREE(&process->threads);
}

void dump_deinit(struct dump *dump)
{
    VEC_EACH (process, &dump->processes) free_process(process);
    VEC_FREE(&dump->processes);
    VEC_FREE(&dump->warnings);
    resolver_deinit(&dump->resolver);
    profile_deinit(&dump->profile);
}

/* The text from `start` to the end of the record. */
static const char *tail_of(struct dump *dump, const struct record *record, const void *start)
{
    return profile_text(&dump->profile, start,
                        (size_t)((const char *)record->body + record->size - (const char *)start));
}

static void take_process(struct dump *dump, const struct record *record)
{
    const struct note_process *note = (const void *)record->body;
    struct dump_process process = {.executable = tail_of(dump, record, note + 1), .version = note->version};
    layout_name(note->version, note->free_threaded, process.version_name);
    VEC_PUSH(&dump->processes, process);
}

static void identify(struct dump_process *process, const struct profile *profile, uint32_t id)
{
    const struct profile_process *known = &profile->processes.items[id];
    process->pid = known->pid;
    process->command = known->command;
    if (known->parent == PROCESS_NONE) return;
    process->parent = profile->processes.items[known->parent].pid;
    process->parent_command = profile->processes.items[known->parent].command;
}

static void open_stack(struct dump *dump, dump_stack *stack, uint32_t id)
{
    for (const struct stack *stacks = dump->profile.stacks.items; id != STACK_EMPTY; id = stacks[id].parent)
        VEC_PUSH(stack, (struct dump_frame){.id = stacks[id].frame});
    dump->open_stack = stack;
    dump->open_frame = stack->count;
}

static void take_thread(struct dump *dump, const struct note_thread *note)
{
    const struct profile *profile = &dump->profile;
    const struct profile_entry *sample = &VEC_LAST(&profile->entries);
    const struct profile_thread *known = &profile->threads.items[sample->thread];
    const struct stack *leaf = &profile->stacks.items[sample->stack];
    struct dump_process *process = &VEC_LAST(&dump->processes);
    identify(process, profile, known->process);
    VEC_PUSH(&process->threads,
             (struct dump_thread){.tid = known->tid,
                                  .pthread = note->pthread,
                                  .name = known->name,
                                  .wait = note->active ? NULL : profile->frames.items[leaf->frame].name,
                                  .active = note->active,
                                  .owns_gil = note->owns_gil});
    open_stack(dump, &VEC_LAST(&process->threads).stack, note->active ? sample->stack : leaf->parent);
}

/* If the task's own thread is not in the dump, it is listed under the main thread, or else under the first. */
static struct dump_thread *thread_of_task(struct dump_process *process, thread_id tid)
{
    struct dump_thread *fallback = process->threads.items;
    VEC_EACH (thread, &process->threads) {
        if (thread->tid == tid) return thread;
        if (thread->tid == process->pid) fallback = thread;
    }
    return fallback;
}

static void take_task(struct dump *dump, const struct record *record)
{
    const struct record_async_task *task = (const void *)record->body;
    struct dump_thread *thread = thread_of_task(&VEC_LAST(&dump->processes), task->task.tid);
    dump->open_stack = NULL;
    if (!thread) return;
    const char *name = tail_of(dump, record, (const struct snapshot_entry *)(task + 1) + task->entry_count);
    VEC_PUSH(&thread->tasks, (struct dump_task){.name = name});
    open_stack(dump, &VEC_LAST(&thread->tasks).stack, stack_builder_build_task(&dump->resolver.builder, record));
    dump->open_frame = --dump->open_stack->count; /* the root only repeats the name */
}

/* Notes are matched to frames from the oldest, as the stack builder may drop new ones that are starting or ending. */
static void take_frame(struct dump *dump, const struct note_frame *note)
{
    while (dump->open_stack && dump->open_frame) {
        struct dump_frame *frame = &dump->open_stack->items[--dump->open_frame];
        if (dump->profile.frames.items[frame->id].kind != FRAME_PYTHON) continue;
        frame->called_from_c = note->called_from_c;
        frame->has_locals = note->has_locals;
        return;
    }
    dump->open_stack = NULL;
}

static void take_local(struct dump *dump, const struct record *record)
{
    if (!dump->open_stack) return;
    const struct note_local *note = (const void *)record->body;
    const char *name = (const char *)(note + 1);
    VEC_PUSH(&dump->open_stack->items[dump->open_frame].locals,
             (struct dump_local){profile_text(&dump->profile, name, note->name_size),
                                 tail_of(dump, record, name + note->name_size), note->address, note->is_argument});
}

static void take(struct dump *dump, const struct record *record)
{
    switch (record->type) {
    case NOTE_PROCESS: take_process(dump, record); break;
    case NOTE_THREAD: take_thread(dump, (const void *)record->body); break;
    case NOTE_FRAME: take_frame(dump, (const void *)record->body); break;
    case NOTE_LOCAL: take_local(dump, record); break;
    case RECORD_TASK: take_task(dump, record); break;
    default: resolver_take(&dump->resolver, record); break;
    }
}

bool dump_take_records(struct dump *dump, struct stream *stream)
{
    bool any = false;
    for (const struct record *record; (record = stream_peek(stream)); any = true) {
        take(dump, record);
        stream_consume(stream, record);
    }
    return any;
}

/* Oldest first: thread ids rise from the process's own id, and wrap around. */
static int compare_ages(const void *first, const void *second, void *pid)
{
    uint32_t a = (uint32_t)(((const struct dump_thread *)first)->tid - *(process_id *)pid);
    uint32_t b = (uint32_t)(((const struct dump_thread *)second)->tid - *(process_id *)pid);
    return COMPARE(a, b);
}

void dump_finish(struct dump *dump, size_t lost_stacks)
{
    size_t kept = 0;
    VEC_EACH (process, &dump->processes) {
        if (!process->threads.count) continue;
        qsort_r(process->threads.items, process->threads.count, sizeof(struct dump_thread), compare_ages,
                &process->pid);
        dump->processes.items[kept++] = *process;
    }
    dump->processes.count = kept;
    if (!lost_stacks) return;
    AUTO_FREE char *warning = alloc_printf("%zu stacks are missing or incomplete, for lack of room", lost_stacks);
    VEC_PUSH(&dump->warnings, profile_string(&dump->profile, warning));
}

void dump_drop_repeats(struct dump *dump)
{
    CLEANUP(map_deinit) struct map seen = {0};
    size_t kept = 0;
    VEC_EACH (process, &dump->processes) {
        if (map_get(&seen, (uint64_t)process->pid)) {
            free_process(process);
            continue;
        }
        map_put(&seen, (uint64_t)process->pid, true);
        dump->processes.items[kept++] = *process;
    }
    dump->processes.count = kept;
}
