#include "platform/linux/return_path.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <unistd.h>

#include "platform/linux/proc.h"
#include "platform/remote_memory.h"
#include "util/alloc.h"
#include "util/macros.h"
#include "util/text.h"

enum {
    LARGEST_SEARCH = 4 << 20, /* of one mapping */
    HANDLER_ROOM = 16 << 10,  /* left below the frame, for a signal that comes after the tracer's death */
};

bool return_path_write(pid_t tid, uint64_t address, const byte_buffer *bytes)
{
    struct iovec here = {bytes->items, bytes->count}, there = {(void *)(uintptr_t)address, bytes->count};
    if (process_vm_writev(tid, &here, 1, &there, 1, 0) == (ssize_t)bytes->count) return true;
    /* This also grows the main thread's stack, and works where a seccomp filter refuses the other. */
    AUTO_CLOSE int memory = proc_open(tid, "mem", O_RDWR);
    return pwrite(memory, bytes->items, bytes->count, (off_t)address) == (ssize_t)bytes->count;
}

static bool holds_code(pid_t tid, const struct maps *maps, uint64_t address, struct cpu_code code)
{
    uint8_t bytes[16];
    const struct mapping *mapping = maps_find(maps, address);
    return mapping && mapping->executable && remote_read(tid, address, bytes, code.size) == code.size &&
           memcmp(bytes, code.bytes, code.size) == 0;
}

/* Only code that is never unloaded will do. */
static bool is_permanent(const struct mapping *mapping)
{
    static const char *const names[] = {"libc.so", "libc-2", "libpthread", "ld-linux", "ld-musl", "[vdso]", NULL};
    return mapping->executable && text_starts_with_any(text_base_name(mapping->path), names);
}

static uint64_t find_code(pid_t tid, const struct maps *maps, struct cpu_code code)
{
    VEC_EACH (mapping, &maps->mappings) {
        if (!is_permanent(mapping)) continue;
        size_t size = MIN(mapping->end - mapping->start, LARGEST_SEARCH);
        AUTO_FREE uint8_t *bytes = alloc_zeroed(size, 1);
        const uint8_t *found = memmem(bytes, remote_read(tid, mapping->start, bytes, size), code.bytes, code.size);
        if (found && (found - bytes) % CPU_INSTRUCTION_ALIGNMENT == 0) return mapping->start + (size_t)(found - bytes);
    }
    return 0;
}

static bool update_gadget(pid_t tid, const struct maps *maps, uint64_t *address, struct cpu_code code)
{
    if (!holds_code(tid, maps, *address, code)) *address = find_code(tid, maps, code);
    return *address != 0;
}

/* The lowest address that may be written. The main thread's stack grows by itself. */
static uint64_t stack_floor(const struct maps *maps, const struct context *context, uint64_t stack_pointer)
{
    const struct mapping *stack = maps_find(maps, stack_pointer);
    uint64_t top = context_thread_pointer(context);
    if (stack && strcmp(stack->path, "[stack]") == 0) return 0;
    /* A guard page below tells a stack from a heap that holds both a coroutine's stack and the thread's data. */
    const struct mapping *guard = stack ? maps_find(maps, stack->start - 1) : NULL;
    return guard && !guard->writable && top > stack_pointer && top < stack->end ? stack->start + HANDLER_ROOM
                                                                                : UINT64_MAX;
}

struct return_path return_path_plant(pid_t tid, const struct context *context, uint64_t stack_pointer,
                                     size_t scratch_size, struct thread_stop_hints *hints)
{
    struct return_path path = {0};
    CLEANUP(maps_deinit) struct maps own_maps = {0};
    if (!hints) maps_read(&own_maps, tid);
    const struct maps *maps = hints ? hints->maps : &own_maps;
    uint64_t own_code[2] = {0}, *code = hints ? hints->code : own_code;

    size_t gap = ROUND_UP(scratch_size, CPU_STACK_ALIGNMENT) + CPU_STACK_ALIGNMENT;
    uint64_t floor = stack_floor(maps, context, stack_pointer), signal_mask;
    uint64_t scratch = ROUND_UP(stack_pointer - cpu_red_zone - gap, CPU_STACK_ALIGNMENT);
    if (scratch < floor) return path;
    path.scratch = scratch;
    if (context_has_shadow_stack(tid) || ptrace(PTRACE_GETSIGMASK, tid, sizeof signal_mask, &signal_mask) != 0 ||
        !update_gadget(tid, maps, &code[0], context_syscall_code) ||
        !update_gadget(tid, maps, &code[1], context_sigreturn_code))
        return path;

    path.gadgets = (struct gadgets){.syscall = code[0], .sigreturn = code[1]};
    struct signal_frame frame = context_make_frame(context, gap, path.gadgets, signal_mask);
    if (frame.start >= floor && return_path_write(tid, frame.start, &frame.bytes)) path.frame = frame.stack_pointer;
    VEC_FREE(&frame.bytes);
    return path;
}
