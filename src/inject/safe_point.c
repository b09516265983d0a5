#include "inject/safe_point.h"

#include <errno.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "binary/module_names.h"
#include "platform/remote_memory.h"
#include "platform/thread.h"
#include "unwind/unwind.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

enum {
    REMOTE_CALL_STACK = 12 << 10, /* pthread_create(), with an allocator and lazy binding under it */
    LARGEST_COPY = 8 << 20,
    /* Every stack begins in the C library: clone and start_thread, or two under _start that call main(). */
    OUTER_FRAMES = 3,
    OUTER_LIBC_FRAMES = 2,
};

/* clang-format off */
static const long waits[] = {
    SYS_nanosleep, SYS_clock_nanosleep, SYS_pselect6, SYS_ppoll, SYS_epoll_pwait, SYS_read, SYS_readv,
    SYS_accept, SYS_accept4, SYS_wait4, SYS_waitid, SYS_rt_sigtimedwait, SYS_rt_sigsuspend, SYS_flock,
    SYS_restart_syscall, /* only ever a sleep, a poll or a futex with a timeout */
#ifdef SYS_epoll_pwait2
    SYS_epoll_pwait2,
#endif
#ifdef SYS_select
    SYS_select, SYS_poll, SYS_epoll_wait, SYS_pause,
#endif
};
/* clang-format on */

/* Allows waits that neither the loader nor malloc makes, and that lose no data when interrupted, as a write could. */
static bool is_allowed_wait(long syscall, const uint64_t arguments[6])
{
    /* glibc waits so for semaphores, conditions and threads. Its own locks use the plain FUTEX_WAIT. */
    if (syscall == SYS_futex) return (arguments[1] & FUTEX_CMD_MASK & UINT32_MAX) == FUTEX_WAIT_BITSET;
    /* With MSG_WAITALL, an interruption returns the part that has come so far. */
    if (syscall == SYS_recvfrom) return !(arguments[3] & MSG_WAITALL);
    if (syscall == SYS_recvmsg) return !(arguments[2] & MSG_WAITALL);
    for (size_t i = 0; i < ARRAY_LENGTH(waits); i++)
        if (waits[i] == syscall) return true;
    return false;
}

/* pthread_create() would wait for the same lock, perhaps while holding the GIL that the lock's owner needs. */
static bool waits_for_loader(const struct target_libraries *libraries, const struct thread_block *block)
{
    const struct mapping *lock = block->syscall == SYS_futex ? maps_find(&libraries->maps, block->arguments[0]) : NULL;
    return lock && text_starts_with(text_base_name(lock->path), "ld-");
}

void safe_point_candidates(const struct target_libraries *libraries, pid_list *candidates, bool *saw_stopped)
{
    pid_list threads = {0};
    process_list_threads(libraries->pid, &threads);
    bool loader_is_stuck = *saw_stopped = false;
    VEC_EACH (tid, &threads) {
        struct os_thread task;
        os_thread_init(&task, libraries->pid, *tid);
        int processor;
        enum os_thread_state state = os_thread_read_state(&task, &processor);
        struct thread_block block;
        bool blocked = state == OS_THREAD_BLOCKED && os_thread_read_block(&task, &block);
        os_thread_deinit(&task);
        *saw_stopped |= state == OS_THREAD_STOPPED;
        loader_is_stuck |= blocked && waits_for_loader(libraries, &block);
        if (state == OS_THREAD_RUNNING || (blocked && is_allowed_wait(block.syscall, block.arguments)))
            VEC_PUSH(candidates, *tid);
    }
    if (loader_is_stuck) candidates->count = 0;
    VEC_FREE(&threads);
}

static bool is_in_eval_loop(const struct native_frame *frame)
{
    static const char *const names[] = {"_PyEval_EvalFrameDefault", "PyEval_EvalFrameEx", NULL};
    const char *name = module_symbol(frame->site->module, frame->site->address);
    return name && text_starts_with_any(name, names);
}

/* A libc frame is safe only at either end of the stack. Elsewhere it may be in malloc, fork, exit or a signal. */
static bool frames_are_harmless(struct target_libraries *libraries, const native_stack *frames, bool waiting)
{
    size_t i = 0, outer_libc = 0;
    while (waiting && i < frames->count && target_libraries_role(libraries, frames->items[i].site->module) == ROLE_LIBC)
        i++;
    for (; i < frames->count; i++) {
        enum module_role role = target_libraries_role(libraries, frames->items[i].site->module);
        if (role == ROLE_UNSAFE) return false;
        if (role == ROLE_PROGRAM_ALLOCATOR && !waiting && !is_in_eval_loop(&frames->items[0])) return false;
        if (role == ROLE_LIBC && (!i || i + OUTER_FRAMES < frames->count || ++outer_libc > OUTER_LIBC_FRAMES))
            return false;
    }
    return true;
}

/* Unwinding to the outermost frame also proves that this is the thread's own stack, not a coroutine's in the heap. */
static bool stack_is_harmless(struct target_libraries *libraries, const struct cpu_state *state, uint64_t stack_end)
{
    uint64_t start = state->registers.values[REGISTER_SP] - cpu_red_zone;
    size_t size = MIN(stack_end - start, LARGEST_COPY);
    AUTO_FREE uint8_t *bytes = alloc_zeroed(1, size);
    struct stack_copy copy = {bytes, remote_read(libraries->pid, start, bytes, size), start};
    native_stack frames = {0};
    bool harmless = unwind_stack(libraries->space, &state->registers, &copy, &frames) == UNWIND_COMPLETE &&
                    frames_are_harmless(libraries, &frames, cpu_was_waiting(state));
    VEC_FREE(&frames);
    return harmless;
}

/* False in the child of a vfork or of a bare clone, which uses the pthread structure of another thread. */
static bool is_known_to_libc(const struct target_libraries *libraries, const struct thread_stop *stop)
{
    int32_t recorded;
    long tid;
    return remote_read(libraries->pid, stop->state.pthread + cpu_pthread_tid_offset, &recorded, sizeof recorded) ==
               sizeof recorded &&
           proc_status_number(stop->tid, "NSpid", &tid) && tid == recorded;
}

bool safe_point_holds(struct target_libraries *libraries, const struct thread_stop *stop, size_t frame_room)
{
    const struct cpu_state *state = &stop->state;
    if (cpu_was_waiting(state) &&
        (state->syscall_result == -EINTR || !is_allowed_wait(state->syscall, state->syscall_arguments)))
        return false;
    uint64_t sp = state->registers.values[REGISTER_SP];
    const struct mapping *stack = maps_find(&libraries->maps, sp);
    if (!stack || !stack->writable) return false;
    bool grows = strcmp(stack->path, "[stack]") == 0;
    char byte;
    uint64_t lowest = sp - frame_room - REMOTE_CALL_STACK;
    /* A read through /proc makes the main stack grow, as far as its limit allows. */
    if (lowest < stack->start && !(grows && pread(libraries->memory, &byte, 1, (off_t)lowest) == 1)) return false;
    return stack_is_harmless(libraries, state, stack->end) && is_known_to_libc(libraries, stop);
}
