#include "platform/linux/context.h"

#include <cpuid.h>
#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/ucontext.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "platform/linux/proc.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    SYSCALL_SIZE = 2,
    DIRECTION_FLAG = 1 << 10,
    TRAP_FLAG = 1 << 8,

    /* The XSAVE area. */
    LEGACY_SIZE = 512,
    SOFTWARE_BYTES = 464,
    HEADER_END = 576,
    LEGACY_FEATURES = 3,
    LARGEST_AREA = 1 << 16,
    AREA_ALIGNMENT = 64,
    XSAVE_LEAF = 0xd,

    UC_STRICT_SS = 6, /* UC_SIGCONTEXT_SS and UC_STRICT_RESTORE_SS */
};

static const uint8_t syscall_and_return[] = {0x0f, 0x05, 0xc3};
static const uint8_t call_sigreturn[] = {0x48, 0xc7, 0xc0, SYS_rt_sigreturn, 0, 0, 0, 0x0f, 0x05};
const struct cpu_code context_syscall_code = {syscall_and_return, sizeof syscall_and_return, 0};
const struct cpu_code context_sigreturn_code = {call_sigreturn, sizeof call_sigreturn, 0};

struct context {
    pid_t tid;
    struct user_regs_struct general;
    uintptr_t area_kind; /* the register set that `area` holds */
    size_t area_size;
    uint8_t area[LARGEST_AREA];
};

/* The address that the rest of this file calls the frame is that of `after_syscall`. */
struct planted {
    uint64_t padding;
    uint64_t after_function, after_syscall; /* return addresses */
    ucontext_t saved;                       /* begins as the kernel's does */
};

static bool save_area(struct context *context, uintptr_t kind)
{
    struct iovec area = {context->area, sizeof context->area};
    if (ptrace(PTRACE_GETREGSET, context->tid, kind, &area) != 0) return false;
    context->area_kind = kind;
    context->area_size = area.iov_len;
    return true;
}

struct context *context_save(pid_t tid)
{
    AUTO_FREE struct context *context = alloc_zeroed(1, sizeof *context);
    context->tid = tid;
    /* A CPU without XSAVE, as many virtual ones are, has only the legacy part of the area. */
    bool saved = ptrace(PTRACE_GETREGS, tid, NULL, &context->general) == 0 &&
                 (save_area(context, NT_X86_XSTATE) || (errno == ENODEV && save_area(context, NT_PRFPREG)));
    return saved ? TAKE(context) : NULL;
}

void context_destroy(struct context *context)
{
    free(context);
}

bool context_restore(const struct context *context, pid_t tid)
{
    struct iovec area = {(void *)context->area, context->area_size};
    return ptrace(PTRACE_SETREGSET, tid, context->area_kind, &area) == 0 &&
           ptrace(PTRACE_SETREGS, tid, NULL, &context->general) == 0;
}

void context_set_result(struct context *context, long result)
{
    context->general.rax = (uint64_t)result;
}

uint64_t context_thread_pointer(const struct context *context)
{
    return context->general.fs_base;
}

bool context_has_shadow_stack(pid_t tid)
{
    static const char enabled[] = "\nx86_Thread_features:\tshstk";
    AUTO_FREE char *status = proc_read(tid, "status", NULL);
    return status && strstr(status, enabled);
}

static uint64_t features_in_use(const struct context *context)
{
    uint64_t features;
    memcpy(&features, context->area + LEGACY_SIZE, sizeof features);
    return features | LEGACY_FEATURES;
}

/* ptrace gives room for all that the CPU has, but the kernel drops the vector state of a frame that is too large. */
static uint32_t size_in_use(const struct context *context)
{
    uint32_t end = HEADER_END;
    uint64_t features = features_in_use(context);
    for (unsigned feature = 2; feature < 64; feature++) {
        unsigned size, offset, unused;
        if (features >> feature & 1 && __get_cpuid_count(XSAVE_LEAF, feature, &size, &offset, &unused, &unused))
            end = MAX(end, offset + size);
    }
    return end;
}

size_t context_frame_room(const struct context *context)
{
    return cpu_red_zone + size_in_use(context) + FP_XSTATE_MAGIC2_SIZE + sizeof(struct planted) + 2UL * AREA_ALIGNMENT;
}

static void put_area(const struct context *context, uint32_t size, byte_buffer *bytes)
{
    struct _fpx_sw_bytes description = {
        FP_XSTATE_MAGIC1, size + FP_XSTATE_MAGIC2_SIZE, features_in_use(context), size, {0}};
    bytes_put(bytes, context->area, size);
    memcpy(bytes->items + bytes->count - size + SOFTWARE_BYTES, &description, sizeof description);
    bytes_put_u32(bytes, FP_XSTATE_MAGIC2);
}

/* rt_sigreturn forgets what restart_syscall would go on with, so look for the `mov eax, NUMBER` of the first call. */
static uint64_t call_to_repeat(const struct user_regs_struct *general, pid_t tid)
{
    enum {
        MOVE_TO_EAX = 0xb8
    };
    struct __attribute__((packed)) {
        uint8_t opcode;
        uint32_t number;
    } move;
    bool found = general->orig_rax == SYS_restart_syscall &&
                 remote_read(tid, general->rip - SYSCALL_SIZE - sizeof move, &move, sizeof move) == sizeof move &&
                 move.opcode == MOVE_TO_EAX &&
                 (move.number == SYS_futex || move.number == SYS_poll || move.number == SYS_nanosleep ||
                  move.number == SYS_clock_nanosleep);
    return found ? move.number : general->orig_rax;
}

static mcontext_t machine_context(const struct user_regs_struct *user, uint64_t area)
{
    const uint64_t values[NGREG] = {
        [REG_R8] = user->r8,
        [REG_R9] = user->r9,
        [REG_R10] = user->r10,
        [REG_R11] = user->r11,
        [REG_R12] = user->r12,
        [REG_R13] = user->r13,
        [REG_R14] = user->r14,
        [REG_R15] = user->r15,
        [REG_RDI] = user->rdi,
        [REG_RSI] = user->rsi,
        [REG_RBP] = user->rbp,
        [REG_RBX] = user->rbx,
        [REG_RDX] = user->rdx,
        [REG_RAX] = user->rax,
        [REG_RCX] = user->rcx,
        [REG_RSP] = user->rsp,
        [REG_RIP] = user->rip,
        [REG_EFL] = user->eflags,
        [REG_CSGSFS] = user->cs | user->ss << 48,
    };
    mcontext_t machine = {.fpregs = (fpregset_t)area};
    memcpy(machine.gregs, values, sizeof values);
    return machine;
}

struct signal_frame context_make_frame(const struct context *context, size_t gap, struct gadgets gadgets,
                                       uint64_t signal_mask)
{
    struct user_regs_struct resumed = context->general;
    struct cpu_state state = cpu_saved_state(&resumed);
    if (cpu_was_waiting(&state)) {
        resumed.rax = call_to_repeat(&resumed, context->tid);
        resumed.rip -= SYSCALL_SIZE;
    }
    uint32_t area_size = size_in_use(context);
    uint64_t area = (resumed.rsp - cpu_red_zone - gap - FP_XSTATE_MAGIC2_SIZE - area_size) & -(uint64_t)AREA_ALIGNMENT;
    uint64_t start = (area - sizeof(struct planted)) & -(uint64_t)CPU_STACK_ALIGNMENT;
    struct planted planted = {
        .after_function = gadgets.syscall,
        .after_syscall = gadgets.sigreturn,
        .saved = {.uc_flags = UC_STRICT_SS,
                  .uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE, /* invalid, so the alternate stack stays as it is */
                  .uc_mcontext = machine_context(&resumed, area)},
    };
    memcpy(&planted.saved.uc_sigmask, &signal_mask, sizeof signal_mask);
    struct signal_frame frame = {.start = start, .stack_pointer = start + offsetof(struct planted, after_syscall)};
    bytes_put(&frame.bytes, &planted, sizeof planted);
    bytes_put(&frame.bytes, (uint8_t[CPU_STACK_ALIGNMENT]){0}, area - start - sizeof planted);
    put_area(context, area_size, &frame.bytes);
    return frame;
}

static struct user_regs_struct aimed_at(const struct context *context, uint64_t pc, uint64_t sp)
{
    struct user_regs_struct user = context->general;
    user.rip = pc;
    user.rsp = sp;
    user.orig_rax = -1ULL; /* or the kernel would step back, to restart a call */
    user.eflags &= ~(uint64_t)(DIRECTION_FLAG | TRAP_FLAG);
    return user;
}

bool context_aim_at_syscall(const struct context *context, pid_t tid, struct gadgets gadgets, uint64_t frame,
                            long number, const uint64_t arguments[6])
{
    struct user_regs_struct user = aimed_at(context, gadgets.syscall, frame);
    user.rax = (uint64_t)number;
    user.rdi = arguments[0];
    user.rsi = arguments[1];
    user.rdx = arguments[2];
    user.r10 = arguments[3];
    user.r8 = arguments[4];
    user.r9 = arguments[5];
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool context_aim_in_place(const struct context *context, pid_t tid, long number, const uint64_t arguments[6])
{
    struct gadgets own = {.syscall = context->general.rip - SYSCALL_SIZE};
    return context_aim_at_syscall(context, tid, own, context->general.rsp, number, arguments);
}

bool context_aim_at_function(const struct context *context, pid_t tid, uint64_t frame, uint64_t function,
                             uint64_t argument)
{
    struct user_regs_struct user = aimed_at(context, function, frame - CPU_CALL_PUSHES);
    user.rdi = argument;
    return ptrace(PTRACE_SETREGS, tid, NULL, &user) == 0;
}

bool context_is_at_errand_end(const struct cpu_state *state, struct gadgets gadgets, uint64_t frame)
{
    return state->registers.values[REGISTER_PC] == gadgets.syscall + SYSCALL_SIZE &&
           state->registers.values[REGISTER_SP] == frame;
}
