#include "platform/linux/context.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "arch/instructions_aarch64.h"
#include "util/alloc.h"

enum {
    NT_GUARDED_CONTROL_STACK = 0x410, /* NT_ARM_GCS, from Linux 6.13 */
    VECTOR_RECORD_MAGIC = 0x46508001, /* FPSIMD_MAGIC */
};

static const uint32_t syscall_and_return[] = {SVC, RET};
static const uint32_t call_sigreturn[] = {LOAD_SYSCALL_NUMBER(SYS_rt_sigreturn), SVC};
const struct cpu_code context_syscall_code = {(const uint8_t *)syscall_and_return, sizeof syscall_and_return, 0};
const struct cpu_code context_sigreturn_code = {(const uint8_t *)call_sigreturn, sizeof call_sigreturn, 0};

/* A system call discards the scalable parts of the vector registers, so a thread that is leaving one has no others. */
struct context {
    struct user_regs_struct general;
    struct user_fpsimd_struct vector;
    uint64_t thread_pointer;
};

/* The one record that the kernel demands after the general registers of a signal frame. */
struct vector_record {
    uint32_t magic, size;
    uint32_t status, control;
    __uint128_t registers[32];
};

struct planted {
    siginfo_t unused;
    ucontext_t saved;
};

static bool transfer_registers(int request, pid_t tid, uintptr_t set, const void *registers, size_t size)
{
    return ptrace(request, tid, (void *)set, &(struct iovec){(void *)registers, size}) == 0;
}

struct context *context_save(pid_t tid)
{
    AUTO_FREE struct context *context = alloc_zeroed(1, sizeof *context);
    bool saved =
        transfer_registers(PTRACE_GETREGSET, tid, NT_PRSTATUS, &context->general, sizeof context->general) &&
        transfer_registers(PTRACE_GETREGSET, tid, NT_PRFPREG, &context->vector, sizeof context->vector) &&
        transfer_registers(PTRACE_GETREGSET, tid, NT_ARM_TLS, &context->thread_pointer, sizeof context->thread_pointer);
    return saved ? TAKE(context) : NULL;
}

void context_destroy(struct context *context)
{
    free(context);
}

/* Here a thread is only ever aimed at system calls, which leave its vector registers alone. */
bool context_restore(const struct context *context, pid_t tid)
{
    return transfer_registers(PTRACE_SETREGSET, tid, NT_PRSTATUS, &context->general, sizeof context->general);
}

void context_set_result(struct context *context, long result)
{
    context->general.regs[0] = (uint64_t)result;
}

uint64_t context_thread_pointer(const struct context *context)
{
    return context->thread_pointer;
}

bool context_has_shadow_stack(pid_t tid)
{
    uint64_t enabled = 0;
    return transfer_registers(PTRACE_GETREGSET, tid, NT_GUARDED_CONTROL_STACK, &enabled, sizeof enabled) && enabled;
}

struct signal_frame context_make_frame(const struct context *context, size_t gap, struct gadgets gadgets,
                                       uint64_t signal_mask)
{
    (void)gadgets; /* the link register leads to rt_sigreturn */
    const struct user_regs_struct *general = &context->general;
    struct planted planted = {
        .saved = {.uc_stack.ss_flags = SS_ONSTACK | SS_DISABLE, /* invalid, so the alternate stack stays as it is */
                  .uc_mcontext = {.sp = general->sp, .pc = general->pc, .pstate = general->pstate}}};
    memcpy(planted.saved.uc_mcontext.regs, general->regs, sizeof general->regs);
    memcpy(&planted.saved.uc_sigmask, &signal_mask, sizeof signal_mask);
    struct vector_record vector = {VECTOR_RECORD_MAGIC, sizeof vector, context->vector.fpsr, context->vector.fpcr, {0}};
    memcpy(vector.registers, context->vector.vregs, sizeof vector.registers);
    memcpy(planted.saved.uc_mcontext.__reserved, &vector, sizeof vector);

    uint64_t start = (general->sp - gap - sizeof planted) & -(uint64_t)CPU_STACK_ALIGNMENT;
    struct signal_frame frame = {.start = start, .stack_pointer = start};
    bytes_put(&frame.bytes, &planted, sizeof planted);
    return frame;
}

bool context_aim_at_syscall(const struct context *context, pid_t tid, struct gadgets gadgets, uint64_t frame,
                            long number, const uint64_t arguments[6])
{
    struct user_regs_struct user = context->general;
    user.pc = gadgets.syscall;
    user.sp = frame;
    user.regs[REGISTER_LINK] = gadgets.sigreturn;
    user.regs[SYSCALL_NUMBER_REGISTER] = (uint64_t)number;
    memcpy(user.regs, arguments, 6 * sizeof *arguments);
    return transfer_registers(PTRACE_SETREGSET, tid, NT_PRSTATUS, &user, sizeof user);
}

bool context_aim_in_place(const struct context *context, pid_t tid, long number, const uint64_t arguments[6])
{
    const struct user_regs_struct *general = &context->general;
    struct gadgets own = {general->pc - INSTRUCTION_SIZE, general->regs[REGISTER_LINK]};
    return context_aim_at_syscall(context, tid, own, general->sp, number, arguments);
}
