/* Dumping a core file: the same copier and the same records as for a live process, over other memory. */
#include <string.h>

#include "platform/self.h"
#include "tools/dump/dump.h"
#include "tools/dump/linux/core_memory.h"
#include "tools/dump/sender.h"
#include "util/alloc.h"
#include "util/command_line.h"
#include "util/macros.h"

enum {
    STREAM_CAPACITY = 128 << 20
};

struct core_dumper {
    struct copier copier;
    struct sender sender;
    struct core_memory memory;
    struct target target;
    struct dump *dump;
};

/* Takes the place of the copier's page cache. */
static bool read_core(struct memory *cache, uint64_t address, void *buffer, size_t size)
{
    struct core_dumper *dumper =
        (struct core_dumper *)((char *)cache - offsetof(struct core_dumper, copier.pages.memory));
    return memory_read(&dumper->memory.memory, address, buffer, size);
}

static void announce(const struct target *target, const struct core_file *core)
{
    struct record_process process = {.pid = target->pid};
    AUTO_FREE char *command = command_line_pack_text(core->command);
    STREAM_WRITE(target->stream, RECORD_PROCESS, STREAM_PART(process), {command, strlen(command)});
    target_announce_maps(target, &core->files);
}

static void look_for_runtime(struct core_dumper *dumper, const struct core_binary *binary)
{
    struct target *target = &dumper->target;
    struct runtime runtime;
    enum runtime_search search =
        runtime_find(&runtime, binary->file, binary->bias, binary == dumper->memory.binaries.items,
                     &dumper->memory.memory, &target->refusal);
    target->refused = target->refused || search == RUNTIME_REFUSED;
    if (search == RUNTIME_FOUND) target_add_runtime(target, &runtime, binary->code);
}

static void warn_of(struct dump *dump, const struct core_binary *binary)
{
    AUTO_FREE char *warning = alloc_printf("%s %s", binary->path, binary->problem);
    VEC_PUSH(&dump->warnings, profile_string(&dump->profile, warning));
}

static bool find_runtimes(struct core_dumper *dumper, struct error *error)
{
    const char *path = dumper->dump->core;
    VEC_EACH (binary, &dumper->memory.binaries) {
        if (binary->code) look_for_runtime(dumper, binary);
        if (binary->problem) warn_of(dumper->dump, binary);
    }
    if (dumper->target.runtimes.count) return true;
    if (dumper->target.refused) return error_set(error, "%s: %s", path, dumper->target.refusal.message);
    if (dumper->dump->warnings.count)
        return error_set(error, "found no CPython for %s; put the files above back as the process had them", path);
    if (!dumper->memory.binaries.count)
        return error_set(error, "%s lacks its binaries' build ids; set bit 4 of /proc/PID/coredump_filter", path);
    AUTO_FREE char *command = command_line_strip(dumper->memory.core->command);
    return error_set(error, "%s is not from a CPython process, but from `%s`", path, command);
}

static void copy_stack(struct core_dumper *dumper, const struct cpu_state *state)
{
    struct copier *copier = &dumper->copier;
    const struct core_file *core = dumper->memory.core;
    uint64_t sp = state->registers.values[REGISTER_SP];
    const Elf64_Phdr *segment = core_file_segment(core, sp);
    /* After an overflow the stack pointer lies just below the stack. */
    for (size_t i = 0; (!segment || !(segment->p_flags & PF_W)) && i < core->segments.count; i++)
        if (core->segments.items[i].p_vaddr - sp < COPIER_MOST_STACK_BYTES) segment = &core->segments.items[i];
    copier->snapshot.registers = state->registers;
    if (!segment) return;
    uint64_t start = MAX(sp - cpu_red_zone, segment->p_vaddr), end = segment->p_vaddr + segment->p_memsz;
    if (state->pthread > start && state->pthread < end) end = state->pthread;
    size_t size = MIN(end - start, COPIER_MOST_STACK_BYTES);
    if (size < end - start) copier->snapshot.flags |= SNAPSHOT_STACK_CUT;
    VEC_RESERVE(&copier->stack, size);
    copier->snapshot.stack_address = start;
    copier->snapshot.stack_size = (uint32_t)core_file_read(core, start, copier->stack.items, size);
    copier->tail = (struct stream_part){copier->stack.items, copier->snapshot.stack_size};
}

static struct wait_reason wait_of(struct copier *copier, struct cpu_state state)
{
    uint8_t code[sizeof(uint64_t)];
    uint64_t address = state.registers.values[REGISTER_PC] - sizeof code / 2;
    if (memory_read(&copier->pages.memory, address, code, sizeof code))
        cpu_find_syscall(&state, (struct cpu_code){code, sizeof code, address});
    if (!cpu_was_waiting(&state)) return (struct wait_reason){.kind = WAIT_NONE};
    struct thread_block block = {.syscall = state.syscall};
    memcpy(block.arguments, state.syscall_arguments, sizeof block.arguments);
    return copier_wait_reason(copier, &block);
}

static void dump_thread(struct core_dumper *dumper, const struct core_thread *saved)
{
    struct thread thread = {.inner_tid = saved->tid};
    os_thread_init(&thread.task, CORE_NO_PROCESS, saved->tid);
    copier_copy_python(&dumper->copier, &dumper->target, &thread, saved->state.pthread);
    copy_stack(dumper, &saved->state);
    sender_inspect(&dumper->sender);
    copier_send(&dumper->copier, &dumper->target, &thread, 0);
    sender_finish_thread(&dumper->sender, &dumper->target, &thread, wait_of(&dumper->copier, saved->state));
    VEC_FREE(&thread.pages);
}

static bool examine(struct core_dumper *dumper, struct error *error)
{
    const struct core_file *core = dumper->memory.core;
    struct dump *dump = dumper->dump;
    struct target *target = &dumper->target;
    dump->signal = core->signal;
    dump->signalled = core->threads.items[0].tid;
    announce(target, core);
    dump_take_records(dump, target->stream); /* the mappings of a damaged core could fill it */
    if (!find_runtimes(dumper, error)) return false;
    sender_begin_process(&dumper->sender, target, "");
    VEC_EACH (thread, &core->threads) {
        dump_thread(dumper, thread);
        dump_take_records(dump, target->stream);
    }
    dump->processes.items[0].pid = core->pid;
    sender_end_process(&dumper->sender, target, CORE_NO_PROCESS);
    dump_take_records(dump, target->stream);
    dump_finish(dump, dumper->sender.lost);
    return dump->processes.count || error_set(error, "%s holds no Python thread", dump->core);
}

static void dumper_deinit(struct core_dumper *dumper)
{
    VEC_EACH (runtime, &dumper->target.runtimes) tstate_index_deinit(&runtime->tstates);
    VEC_FREE(&dumper->target.runtimes);
    map_deinit(&dumper->target.code_keys);
    stream_destroy(dumper->target.stream);
    core_memory_deinit(&dumper->memory);
    sender_deinit(&dumper->sender);
    copier_deinit(&dumper->copier);
}

bool dump_core(struct dump *dump, const char *path, const struct dump_options *options, struct error *error)
{
    dump->core = profile_string(&dump->profile, path);
    CLEANUP(core_file_deinit) struct core_file core;
    if (!core_file_init(&core, path, error)) return false;

    self_raise_descriptor_limit(); /* each binary takes descriptors */
    struct capture_options capture = sender_capture_options(options);
    CLEANUP(dumper_deinit)
    struct core_dumper dumper = {.sender = {.options = options, .copier = &dumper.copier},
                                 .target = {.pid = CORE_NO_PROCESS, .stream = stream_create(STREAM_CAPACITY)},
                                 .dump = dump};
    copier_init(&dumper.copier, &capture);
    dumper.copier.pages.memory.read = read_core;
    core_memory_init(&dumper.memory, &core);
    return examine(&dumper, error);
}
