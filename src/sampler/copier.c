#include "sampler/copier.h"

#include "arch/cpu.h"
#include "platform/remote_memory.h"
#include "util/macros.h"

void copier_init(struct copier *copier, const struct capture_options *options)
{
    *copier = (struct copier){.options = options, .naming.pages = &copier->pages};
    page_cache_init(&copier->pages);
}

void copier_deinit(struct copier *copier)
{
    page_cache_deinit(&copier->pages);
    python_stack_deinit(&copier->python);
    code_sender_deinit(&copier->code);
    VEC_FREE(&copier->stack);
    naming_deinit(&copier->naming);
}

/* Where a process has several runtimes, the first in which the thread has frames counts. */
static struct target_runtime *copy_frames(struct copier *copier, struct target *target, struct thread_key key)
{
    enum {
        RETRIES = 8
    };
    struct memory *memory = &copier->pages.memory;
    struct target_runtime *found = NULL;
    python_stack_clear(&copier->python);
    VEC_EACH (each, &target->runtimes) {
        bool known = python_stack_copy(&copier->python, &each->runtime, &each->tstates, memory, key);
        for (int retry = 0; !known && each->tstates.torn && retry < RETRIES; retry++) {
            page_cache_refresh(memory);
            known = python_stack_copy(&copier->python, &each->runtime, &each->tstates, memory, key);
        }
        found = known ? each : NULL;
        if (copier->python.entries.count) break;
    }
    return found;
}

void copier_copy_python(struct copier *copier, struct target *target, struct thread *thread, uint64_t pthread)
{
    struct memory *memory = page_cache_begin(&copier->pages, thread->task.tid, &thread->pages);
    copier->runtime = copy_frames(copier, target, (struct thread_key){thread->inner_tid, pthread});
    copier->snapshot = (struct snapshot){.pid = target->pid, .tid = thread->task.tid, .flags = copier->python.flags};
    copier->tail = (struct stream_part){0};
    if (copier->runtime) {
        const struct layout *layout = &copier->runtime->runtime.layout;
        copier->snapshot.eval_style = (uint32_t)layout->eval_style;
        code_sender_translate(&copier->code, target, (struct object_reader){layout, memory}, &copier->python.entries);
    }
    page_cache_used(&copier->pages, &thread->pages);
}

static void copy_stack(struct copier *copier, thread_id tid, const struct registers *registers,
                       struct address_range stack)
{
    struct snapshot *snapshot = &copier->snapshot;
    size_t size = MIN(stack.end - stack.start, COPIER_MOST_STACK_BYTES);
    if (size < stack.end - stack.start) snapshot->flags |= SNAPSHOT_STACK_CUT;
    VEC_RESERVE(&copier->stack, size);
    snapshot->registers = *registers;
    snapshot->stack_address = stack.start;
    snapshot->stack_size = (uint32_t)remote_read(tid, stack.start, copier->stack.items, size);
    copier->tail = (struct stream_part){copier->stack.items, snapshot->stack_size};
}

void copier_copy_all(struct copier *copier, struct target *target, struct thread *thread,
                     const struct registers *registers, uint64_t pthread)
{
    uint64_t sp = registers->values[REGISTER_SP];
    target_recheck_maps(target);
    target_mapping(target, registers->values[REGISTER_PC]); /* an exec shows here, before any frame is read */
    const struct mapping *mapping = target_mapping(target, sp);
    struct address_range stack = {sp, sp};
    if (mapping) stack = (struct address_range){MAX(sp - cpu_red_zone, mapping->start), mapping->end};

    copier_copy_python(copier, target, thread, pthread);
    /* A thread's descriptor sits right above its stack, whose mapping may have merged with the next. */
    if (!pthread && copier->runtime) pthread = copier->python.tstate.pthread;
    if (pthread > sp && pthread < stack.end) stack.end = pthread;
    if (target->main_stack_start > sp && target->main_stack_start < stack.end) stack.end = target->main_stack_start;

    if (copier->options->native || snapshot_may_be_collecting(copier->snapshot.flags))
        copy_stack(copier, thread->task.tid, registers, stack);
}

struct wait_reason copier_wait_reason(struct copier *copier, const struct thread_block *block)
{
    struct wait_reason wait = thread_block_reason(block);
    if (wait.kind == WAIT_LOCK && copier->runtime &&
        tstate_gil_contains(&copier->runtime->runtime, &copier->pages.memory, &copier->python.tstate,
                            thread_block_lock(block)))
        wait.kind = WAIT_GIL;
    return wait;
}

static uint64_t hash_frames(const struct copier *copier)
{
    return map_hash(copier->python.entries.items, copier->python.entries.count * sizeof *copier->python.entries.items,
                    0);
}

/* Where the system does not say whether the thread has run, two readings must agree. */
static bool copy_without_registers(struct copier *copier, struct target *target, struct thread *thread)
{
    copier_copy_python(copier, target, thread, 0);
    if (thread->usage.untracked) {
        uint64_t first = hash_frames(copier);
        copier_copy_python(copier, target, thread, 0);
        if (hash_frames(copier) != first) return false;
    }
    /* Unwinding from these zero registers fails at once, so the stack is marked as lacking its native frames. */
    if (copier->options->native)
        copier->snapshot.registers.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC);
    thread->wait =
        (struct wait_reason){thread->state == OS_THREAD_STOPPED ? WAIT_STOPPED : WAIT_OTHER, SYSCALL_UNKNOWN};
    return !activity_has_run(thread);
}

bool copier_copy_sleeper(struct copier *copier, struct target *target, struct thread *thread)
{
    if (thread->task.is_kernel_worker) { /* its registers are copies of its creator's */
        copier_copy_python(copier, target, thread, 0);
        thread->wait = (struct wait_reason){WAIT_OTHER, SYSCALL_UNKNOWN};
        return true;
    }
    struct thread_block block;
    if (!os_thread_read_block(&thread->task, &block))
        return os_thread_hides_block(&thread->task) && copy_without_registers(copier, target, thread);
    struct registers registers = {.known = REGISTER_BIT(REGISTER_SP) | REGISTER_BIT(REGISTER_PC)};
    registers.values[REGISTER_SP] = block.sp;
    registers.values[REGISTER_PC] = block.pc;
    copier_copy_all(copier, target, thread, &registers, 0);

    thread->wait = thread->state == OS_THREAD_STOPPED ? (struct wait_reason){.kind = WAIT_STOPPED}
                                                      : copier_wait_reason(copier, &block);
    return !activity_has_run(thread);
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
    snapshot->entry_count = (uint32_t)copier->python.entries.count;
    thread->wanted =
        passes_filters(copier) && STREAM_WRITE(target->stream, RECORD_SNAPSHOT, STREAM_PART(*snapshot),
                                               {copier->python.entries.items,
                                                copier->python.entries.count * sizeof *copier->python.entries.items},
                                               copier->tail);
    if (thread->wanted && copier->options->thread_names)
        naming_update(&copier->naming, target, thread, copier->runtime, &copier->python.tstate, now);
}
