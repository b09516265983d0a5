#include "inject/seccomp.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch/linux/elf_abi.h"
#include "platform/linux/proc.h"
#include "util/alloc.h"

#define ADVICE "; launch the program with pyprof, use `pyprof record`, or take the risk with --ignore-seccomp"

#define CALL(name)        \
    {                     \
#name, SYS_##name \
    }
struct call {
    const char *name;
    long number;
};

/* The system calls of the injection, of the loader and of the agent's start. */
static const struct call to_inject[] = {
    CALL(mmap),       CALL(mprotect),      CALL(munmap),          CALL(mremap),       CALL(madvise), CALL(getpid),
    CALL(gettid),     CALL(rt_sigreturn),  CALL(rt_sigprocmask),  CALL(rt_sigaction), CALL(clone),   CALL(clone3),
    CALL(rseq),       CALL(memfd_create),  CALL(set_robust_list), CALL(openat),       CALL(read),    CALL(write),
    CALL(newfstatat), CALL(ftruncate),     CALL(fcntl),           CALL(close),        CALL(futex),   CALL(prctl),
    CALL(exit),       CALL(clock_gettime), CALL(clock_nanosleep),
};

/* The system calls with which a forked child connects to the agent socket. */
static const struct call to_follow[] = {
    CALL(socket), CALL(connect), CALL(getsockopt), CALL(getuid), CALL(sendto), CALL(recvmsg),
#ifdef SYS_poll
    CALL(poll),
#else
    CALL(ppoll),
#endif
};

/* What the accumulator can hold on reaching an instruction. Jumps only go forward, so one pass finds that. */
struct value {
    enum {
        UNREACHED,
        KNOWN,
        UNKNOWN
    } kind;
    uint32_t number;
};

static void reach(struct value *values, size_t length, size_t target, struct value value)
{
    if (target >= length) return;
    struct value *there = &values[target];
    bool agrees = there->kind == UNREACHED || (there->kind == value.kind && there->number == value.number);
    *there = agrees ? value : (struct value){UNKNOWN, 0};
}

static struct value evaluate(struct sock_filter step, struct value before, long syscall)
{
    if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k == offsetof(struct seccomp_data, nr))
        return (struct value){KNOWN, (uint32_t)syscall};
    if (step.code == (BPF_LD | BPF_W | BPF_ABS) && step.k == offsetof(struct seccomp_data, arch))
        return (struct value){KNOWN, cpu_elf_machine | __AUDIT_ARCH_64BIT | __AUDIT_ARCH_LE};
    if (step.code == (BPF_ALU | BPF_AND | BPF_K) && before.kind == KNOWN)
        return (struct value){KNOWN, before.number & step.k};
    return (struct value){UNKNOWN, 0};
}

static bool is_true(struct sock_filter test, uint32_t number)
{
    switch (BPF_OP(test.code)) {
    case BPF_JEQ: return number == test.k;
    case BPF_JGT: return number > test.k;
    case BPF_JGE: return number >= test.k;
    default: return number & test.k;
    }
}

static bool kills(struct sock_filter verdict)
{
    uint32_t action = verdict.k & SECCOMP_RET_ACTION_FULL;
    return BPF_RVAL(verdict.code) != BPF_K || action == SECCOMP_RET_KILL_PROCESS || action == SECCOMP_RET_KILL_THREAD ||
           action == SECCOMP_RET_TRAP;
}

bool seccomp_may_kill(const struct sock_filter *filter, size_t length, long syscall)
{
    AUTO_FREE struct value *values = alloc_zeroed(length + 1, sizeof *values);
    values[0].kind = KNOWN;
    for (size_t at = 0; at < length; at++) {
        struct sock_filter step = filter[at];
        struct value value = values[at];
        if (value.kind == UNREACHED) continue;
        if (BPF_CLASS(step.code) == BPF_RET) {
            if (kills(step)) return true;
        } else if (BPF_CLASS(step.code) != BPF_JMP) {
            reach(values, length, at + 1, evaluate(step, value, syscall));
        } else if (BPF_OP(step.code) == BPF_JA) {
            reach(values, length, at + 1 + step.k, value);
        } else {
            bool certain = value.kind == KNOWN && BPF_SRC(step.code) == BPF_K, truth = is_true(step, value.number);
            if (!certain || truth) reach(values, length, at + 1 + step.jt, value);
            if (!certain || !truth) reach(values, length, at + 1 + step.jf, value);
        }
    }
    return false;
}

/* With as many filters as pyprof, the target most likely shares its container, where these calls have worked. */
static bool is_confined_as_we_are(pid_t tid)
{
    long theirs = 1, ours = 0;
    if (!proc_status_number(getpid(), "Seccomp_filters", &ours)) proc_status_number(getpid(), "Seccomp", &ours);
    if (!proc_status_number(tid, "Seccomp_filters", &theirs)) proc_status_number(tid, "Seccomp", &theirs);
    return theirs == ours;
}

static const char *first_fatal(const struct sock_filter *filter, size_t length, const struct call *calls, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (seccomp_may_kill(filter, length, calls[i].number)) return calls[i].name;
    return NULL;
}

static bool check_filter(const struct sock_filter *filter, size_t length, bool follows_forks, struct error *error)
{
    const char *call = first_fatal(filter, length, to_inject, ARRAY_LENGTH(to_inject));
    if (call) return error_set(error, "its seccomp filter may kill it for %s, which the agent needs" ADVICE, call);
    call = follows_forks ? first_fatal(filter, length, to_follow, ARRAY_LENGTH(to_follow)) : NULL;
    return !call || error_set(error,
                              "its seccomp filter may kill a forked child for %s, which the agent needs to follow it; "
                              "leave out --subprocesses, or use `pyprof record`",
                              call);
}

bool seccomp_check(pid_t tid, bool follows_forks, struct error *error)
{
    long mode;
    if (!proc_status_number(tid, "Seccomp", &mode) || mode == SECCOMP_MODE_DISABLED) return true;
    AUTO_FREE struct sock_filter *filter = alloc_zeroed(BPF_MAXINSNS, sizeof *filter);
    for (long index = 0, length; (length = ptrace(PTRACE_SECCOMP_GET_FILTER, tid, index, filter)) >= 0; index++)
        if (!check_filter(filter, (size_t)length, follows_forks, error)) return false;
    return errno == ENOENT || (mode == SECCOMP_MODE_FILTER && is_confined_as_we_are(tid)) ||
           error_set(error, "it has a seccomp filter, which might kill it for the agent's system calls and which only "
                            "an unconfined root can read" ADVICE);
}
