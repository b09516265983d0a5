#include "capture/copier.h"

#include <sys/param.h>
#include <sys/syscall.h>

#include "capture/naming.h"
#include "cpython/code.h"
#include "cpython/frames.h"
#include "os/cpu.h"
#include "os/remote.h"
#include "os/syscalls.h"

enum {
    MOST_REMEMBERED_CODE = 1 << 16
};

void copier_init(struct copier *copier, const struct capture_options *options)
{
    *copier = (struct copier){.options = options};
    page_cache_init(&copier->pages);
}

void copier_deinit(struct copier *copier)
{
    page_cache_deinit(&copier->pages);
    VEC_FREE(&copier->entries);
    VEC_FREE(&copier->stack);
    VEC_FREE(&copier->scratch);
    map_deinit(&copier->keys_by_address);
    map_deinit(&copier->sent_code);
}

static uint64_t send_code(struct copier *copier, struct target *target, struct object_reader reader, uint64_t address)
{
    uint64_t key = code_copy(reader, address, &copier->scratch);
    if (!key || map_get(&copier->sent_code, key)) return key;
    if (!stream_has_room(target->stream)) return 0;
    STREAM_WRITE(target->stream, RECORD_CODE, STREAM_PART(key), {copier->scratch.items, copier->scratch.count});
    map_put(&copier->sent_code, key, true);
    return key;
}

static uint64_t code_key(struct copier *copier, struct target *target, struct object_reader reader, uint64_t address)
{
    uint64_t key = map_get(&copier->keys_by_address, address);
    if (key) return key;
    uint64_t identity = code_identity(reader, address);
    if (identity) key = map_get(&target->code_keys, identity);
    if (!key) key = send_code(copier, target, reader, address);
    if (!key) return 0;

    map_put(&copier->keys_by_address, address, key);
    if (target->code_keys.count >= MOST_REMEMBERED_CODE) map_clear(&target->code_keys);
    if (identity) map_put(&target->code_keys, identity, key);
    return key;
}

/* Returns the flag that says why the walk ended early, or 0. */
static uint32_t walk_frames(struct copier *copier, struct target *target, struct object_reader reader, uint64_t tstate)
{
    /* Each frame can bring a shim, a marker and a hidden frame with it. */
    enum {
        MOST_STEPS = 4 * COPIER_MOST_FRAMES
    };
    struct frame_walk walk;
    if (!frame_walk_begin(&walk, reader.layout, reader.memory, tstate)) return SNAPSHOT_FRAMES_BROKEN;
    for (size_t steps = 0, frames = 0; steps < MOST_STEPS; steps++) {
        struct snapshot_entry entry;
        enum walk_step step = frame_walk_next(&walk, reader.layout, reader.memory, &entry);
        if (step == WALK_DONE) return 0;
        if (step == WALK_BROKEN) return SNAPSHOT_FRAMES_BROKEN;
        if (step == WALK_SKIPPED) continue;
        if (entry.kind != ENTRY_MARKER) {
            if (frames++ == COPIER_MOST_FRAMES) break;
            entry.value = code_key(copier, target, reader, entry.value);
        }
        VEC_PUSH(&copier->entries, entry);
    }
    return SNAPSHOT_FRAMES_CUT;
}

static void copy_runtime(struct copier *copier, struct target *target, struct target_runtime *runtime,
                         struct thread_key key)
{
    struct object_reader reader = {&runtime->runtime.layout, &copier->pages.memory};
    struct tstate states[TSTATES_PER_THREAD];
    size_t count = tstate_index_find(&runtime->tstates, &runtime->runtime, reader.memory, key, states);
    uint32_t *flags = &copier->snapshot.flags;
    for (size_t i = 0; i < count && !(*flags & (SNAPSHOT_FRAMES_CUT | SNAPSHOT_FRAMES_BROKEN)); i++) {
        if (!copier->entries.count) {
            copier->runtime = runtime;
            copier->tstate = states[i];
            copier->snapshot.eval_style = (uint32_t)reader.layout->eval_style;
        }
        *flags |= tstate_flags(&runtime->runtime, reader.memory, &states[i]);
        *flags |= walk_frames(copier, target, reader, states[i].address);
    }
}

void copier_copy_python(struct copier *copier, struct target *target, struct thread *thread, uint64_t pthread)
{
    copier->snapshot = (struct snapshot){.pid = target->pid, .tid = thread->task.tid};
    copier->entries.count = 0;
    copier->runtime = NULL;
    map_clear(&copier->keys_by_address);
    page_cache_begin(&copier->pages, thread->task.tid, &thread->pages);
    VEC_EACH (runtime, &target->runtimes)
        if (!copier->entries.count)
            copy_runtime(copier, target, runtime, (struct thread_key){thread->inner_tid, pthread});
    page_cache_used(&copier->pages, &thread->pages);
}

static void copy_stack(struct copier *copier, pid_t tid, const struct registers *registers, struct address_range stack)
{
    struct snapshot *snapshot = &copier->snapshot;
    size_t size = MIN(stack.end - stack.start, COPIER_MOST_STACK_BYTES);
    if (size < stack.end - stack.start) snapshot->flags |= SNAPSHOT_STACK_CUT;
    VEC_RESERVE(&copier->stack, size);
    snapshot->registers = *registers;
    snapshot->stack_address = stack.start;
    snapshot->stack_size = (uint32_t)remote_read(tid, stack.start, copier->stack.items, size);
}

void copier_copy_all(struct copier *copier, struct target *target, struct thread *thread,
                     const struct registers *registers, uint64_t pthread)
{
    uint64_t sp = registers->values[REGISTER_SP];
    target_mapping(target, registers->values[REGISTER_PC]); /* an exec shows here, before any frame is read */
    const struct mapping *mapping = target_mapping(target, sp);
    struct address_range stack = {sp, sp};
    if (mapping) stack = (struct address_range){MAX(sp - cpu_red_zone, mapping->start), mapping->end};

    copier_copy_python(copier, target, thread, pthread);
    /* A thread's descriptor sits right above its stack, whose mapping may have merged with the next. */
    if (!pthread && copier->runtime) pthread = copier->tstate.pthread;
    if (pthread > sp && pthread < stack.end) stack.end = pthread;
    if (target->main_stack_start > sp && target->main_stack_start < stack.end) stack.end = target->main_stack_start;

    /* Even with native frames hidden, only the C stack tells which thread is in the garbage collector. */
    uint32_t flags = copier->snapshot.flags;
    bool may_collect = flags & SNAPSHOT_GC_RUNNING || (flags & SNAPSHOT_PYTHON_THREAD && !(flags & SNAPSHOT_GC_IDLE));
    if (copier->options->native || may_collect) copy_stack(copier, thread->task.tid, registers, stack);
}

bool copier_copy_sleeper(struct copier *copier, struct target *target, struct thread *thread)
{
    struct task_block block;
    if (!task_read_block(&thread->task, &block)) return false;
    if (block.syscall == SYS_restart_syscall && thread->stopped_syscall >= 0) block.syscall = thread->stopped_syscall;
    struct registers registers = {.known = 1U << REGISTER_SP | 1U << REGISTER_PC};
    registers.values[REGISTER_SP] = block.sp;
    registers.values[REGISTER_PC] = block.pc;
    copier_copy_all(copier, target, thread, &registers, 0);

    thread->wait =
        thread->state == TASK_STOPPED ? (struct wait_reason){.kind = WAIT_STOPPED} : syscall_wait_reason(&block);
    if (thread->wait.kind == WAIT_LOCK && copier->runtime &&
        tstate_gil_contains(&copier->runtime->runtime, &copier->pages.memory, &copier->tstate, block.arguments[0]))
        thread->wait.kind = WAIT_GIL;

    struct task_usage after;
    return task_read_usage(&thread->task, &after) && after.slices == thread->usage.slices;
}

static bool passes_filters(const struct copier *copier)
{
    uint32_t flags = copier->snapshot.flags;
    if (copier->options->gil && !(flags & SNAPSHOT_HOLDS_GIL)) return false;
    return copier->options->native || flags & SNAPSHOT_PYTHON_THREAD;
}

void copier_send(struct copier *copier, struct target *target, struct thread *thread, int64_t now)
{
    struct snapshot *snapshot = &copier->snapshot;
    snapshot->entry_count = (uint32_t)copier->entries.count;
    thread->wanted = passes_filters(copier) &&
                     STREAM_WRITE(target->stream, RECORD_SNAPSHOT, STREAM_PART(*snapshot),
                                  {copier->entries.items, copier->entries.count * sizeof *copier->entries.items},
                                  {copier->stack.items, snapshot->stack_size});
    if (thread->wanted && copier->options->thread_names) naming_update(copier, target, thread, now);
}
