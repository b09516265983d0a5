#include "platform/linux/syscalls.h"

#include <stddef.h>
#include <sys/syscall.h>

#include "platform/thread.h"
#include "util/alloc.h"

enum trait {
    STARTS_OVER = 1 << 0,    /* before Linux 6.11 fallocate does on shared memory; a driver may in any ioctl */
    MAY_WATCH_NONE = 1 << 1, /* a sleep if its count of descriptors is 0 */
    COUNT_SECOND = 1 << 2,
};

struct syscall {
    const char *name;
    enum wait_kind kind;
    unsigned traits;
};

#define CALL(name, kind, traits) [SYS_##name] = {#name, kind, traits}

/* clang-format off */
static const struct syscall syscalls[] = {
    CALL(read, WAIT_IO, 0), CALL(readv, WAIT_IO, 0), CALL(preadv2, WAIT_IO, 0),
    CALL(write, WAIT_IO, 0), CALL(writev, WAIT_IO, 0), CALL(pwritev2, WAIT_IO, 0),
    CALL(recvfrom, WAIT_IO, 0), CALL(recvmsg, WAIT_IO, 0), CALL(recvmmsg, WAIT_IO, 0),
    CALL(sendto, WAIT_IO, 0), CALL(sendmsg, WAIT_IO, 0), CALL(sendmmsg, WAIT_IO, 0),
    CALL(accept, WAIT_IO, 0), CALL(accept4, WAIT_IO, 0), CALL(connect, WAIT_IO, 0),
    CALL(sendfile, WAIT_IO, 0), CALL(splice, WAIT_IO, 0),
    CALL(epoll_pwait, WAIT_IO, 0), CALL(io_getevents, WAIT_IO, 0), CALL(io_uring_enter, WAIT_IO, 0),
    CALL(pread64, WAIT_IO, 0), CALL(preadv, WAIT_IO, 0), CALL(pwrite64, WAIT_IO, 0), CALL(pwritev, WAIT_IO, 0),
    CALL(openat, WAIT_IO, 0), CALL(close, WAIT_IO, 0), CALL(ioctl, WAIT_IO, STARTS_OVER),
    CALL(getdents64, WAIT_IO, 0),
    CALL(fsync, WAIT_IO, 0), CALL(fdatasync, WAIT_IO, 0), CALL(sync, WAIT_IO, 0), CALL(msync, WAIT_IO, 0),
    CALL(newfstatat, WAIT_IO, 0), CALL(statx, WAIT_IO, 0), CALL(unlinkat, WAIT_IO, 0), CALL(ftruncate, WAIT_IO, 0),
    CALL(fallocate, WAIT_IO, STARTS_OVER), CALL(copy_file_range, WAIT_IO, 0), CALL(io_pgetevents, WAIT_IO, 0),
    CALL(msgrcv, WAIT_IO, 0), CALL(msgsnd, WAIT_IO, 0), CALL(mq_timedreceive, WAIT_IO, 0),
    CALL(mq_timedsend, WAIT_IO, 0),
    CALL(pselect6, WAIT_IO, MAY_WATCH_NONE), CALL(ppoll, WAIT_IO, MAY_WATCH_NONE | COUNT_SECOND),
    CALL(nanosleep, WAIT_SLEEP, 0), CALL(clock_nanosleep, WAIT_SLEEP, 0),
    CALL(futex, WAIT_LOCK, 0), CALL(flock, WAIT_LOCK, 0), CALL(fcntl, WAIT_LOCK, 0),
    CALL(semop, WAIT_LOCK, 0), CALL(semtimedop, WAIT_LOCK, 0),
    CALL(rt_sigtimedwait, WAIT_OTHER, 0), CALL(rt_sigsuspend, WAIT_OTHER, 0),
    CALL(wait4, WAIT_OTHER, 0), CALL(waitid, WAIT_OTHER, 0),
    CALL(clone, WAIT_OTHER, STARTS_OVER), CALL(clone3, WAIT_OTHER, STARTS_OVER),
    CALL(execve, WAIT_OTHER, 0), CALL(restart_syscall, WAIT_OTHER, 0),
    CALL(mmap, WAIT_OTHER, 0), CALL(munmap, WAIT_OTHER, 0), CALL(mprotect, WAIT_OTHER, 0), CALL(madvise, WAIT_OTHER, 0),
#ifdef SYS_epoll_pwait2
    CALL(epoll_pwait2, WAIT_IO, 0),
#endif
#ifdef SYS_select /* newer CPUs lack the calls that have an ...at or p... successor */
    CALL(select, WAIT_IO, MAY_WATCH_NONE), CALL(poll, WAIT_IO, MAY_WATCH_NONE | COUNT_SECOND),
    CALL(epoll_wait, WAIT_IO, 0), CALL(open, WAIT_IO, 0), CALL(stat, WAIT_IO, 0), CALL(unlink, WAIT_IO, 0),
    CALL(rename, WAIT_IO, 0), CALL(mkdir, WAIT_IO, 0), CALL(pause, WAIT_OTHER, 0), CALL(vfork, WAIT_OTHER, 0),
#endif
};
/* clang-format on */

static struct syscall look_up(long number)
{
    bool known = number >= 0 && (size_t)number < ARRAY_LENGTH(syscalls) && syscalls[number].name;
    return known ? syscalls[number] : (struct syscall){.kind = WAIT_OTHER};
}

const char *thread_wait_call_name(struct wait_reason wait)
{
    return look_up(wait.syscall).name;
}

uint64_t thread_block_lock(const struct thread_block *block)
{
    return block->arguments[0]; /* of futex() */
}

struct wait_reason thread_block_reason(const struct thread_block *block)
{
    if (block->syscall < 0) return (struct wait_reason){.kind = WAIT_FAULT};
    struct syscall call = look_up(block->syscall);
    bool sleeps = call.traits & MAY_WATCH_NONE && (uint32_t)block->arguments[call.traits & COUNT_SECOND ? 1 : 0] == 0;
    return (struct wait_reason){.kind = sleeps ? WAIT_SLEEP : call.kind, .syscall = (int32_t)block->syscall};
}

bool syscall_result_restarts(long result)
{
    return result <= -ERESTARTSYS && result >= -ERESTART_RESTARTBLOCK;
}

/* EINTR means that nothing was done, except that close has given up the descriptor all the same. */
bool syscall_may_restart(long number)
{
    return number != SYS_close;
}

bool syscall_starts_over(long number)
{
    return look_up(number).traits & STARTS_OVER;
}
