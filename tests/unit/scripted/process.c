/* platform/process.h, platform/maps.h, and what the sampler uses of platform/process_root.h. */
#include "platform/process.h"

#include <string.h>

#include "machine.h"
#include "platform/maps.h"
#include "platform/process_root.h"
#include "util/alloc.h"
#include "util/map.h"

/* The sampler rests in proportion to this. If it took no time, the mappings would be read at every tick. */
#define MAPS_READ_TIME (100 * MICROSECOND)

/* The process of a thread that still has its memory, or NULL. */
static const struct machine_process *memory_owner(thread_id tid)
{
    const struct machine_thread *thread = machine_thread(tid);
    return thread && thread->phase != PHASE_ZOMBIE ? machine_process(thread->pid) : NULL;
}

process_id process_own_id(void)
{
    return SAMPLER_ID;
}

process_id process_own_parent(void)
{
    return PYPROF_ID;
}

bool process_read_info(process_id pid, struct process_info *info)
{
    const struct machine_process *process = machine_process(pid);
    if (!process) return false;
    *info = (struct process_info){.parent = process->parent,
                                  .is_zombie = process->is_zombie,
                                  .is_fork = process->is_fork,
                                  .stack_start = process_stack_start(pid),
                                  .reaped_cpu = process->reaped_cpu};
    return true;
}

process_id process_parent(process_id pid)
{
    return machine_process(pid) ? machine->processes[pid].parent : 0;
}

process_id process_session(process_id pid)
{
    return machine_process(pid) ? machine->processes[pid].session : -1;
}

uint64_t process_stack_start(process_id pid)
{
    return memory_owner(pid) ? machine->processes[pid].address : 0;
}

bool process_shares_memory(process_id pid, process_id other)
{
    return memory_owner(pid) && machine->processes[pid].shares_memory && process_parent(pid) == other;
}

char *process_command_line(process_id pid)
{
    return alloc_string(memory_owner(pid) ? machine->processes[pid].title : "");
}

bool process_root_read(struct process_root *root, process_id pid)
{
    if (memory_owner(pid)) *root = (struct process_root){.pid = pid, .identity = 1, .is_ours = true};
    return memory_owner(pid);
}

char *process_root_current_folder(const struct process_root *root)
{
    return memory_owner(root->pid) ? alloc_string("/") : NULL;
}

bool process_list_all(pid_list *list)
{
    EACH_PROCESS (process) VEC_PUSH(list, process->pid);
    return true;
}

bool process_list_threads(process_id pid, pid_list *list)
{
    EACH_THREAD (thread) {
        if (thread->pid == pid) VEC_PUSH(list, thread->tid);
    }
    return machine_process(pid) != NULL;
}

void process_list_children(process_id pid, pid_list *list)
{
    EACH_PROCESS (process) {
        if (process->parent == pid) VEC_PUSH(list, process->pid);
    }
}

/* Only main threads count as having children, so a script should fork from one. */
void process_list_thread_children(process_id pid, thread_id tid, pid_list *list)
{
    if (tid == pid && process_can_list_thread_children()) process_list_children(pid, list);
}

bool process_can_list_thread_children(void)
{
    return !machine->traits.lacks_child_lists;
}

long process_counter_read(struct process_counter *counter)
{
    (void)counter;
    return machine->last_serial;
}

void process_counter_deinit(struct process_counter *counter)
{
    (void)counter;
}

/* As on Linux, the handle of the threads stays with one process, and the clock goes by the id. */
bool os_process_init(struct os_process *process, process_id pid)
{
    *process = (struct os_process){.pid = pid, .threads = machine_process(pid) ? machine->threads[pid].serial : 0};
    return process->threads != 0;
}

void os_process_deinit(struct os_process *process)
{
    process->threads = 0;
}

size_t os_process_count_threads(const struct os_process *process)
{
    size_t count = 0;
    EACH_THREAD (thread) count += thread->pid == process->pid;
    return machine->threads[process->pid].serial == process->threads ? count : 0;
}

bool os_process_read_cpu(const struct os_process *process, int64_t *cpu)
{
    if (!machine_process(process->pid)) return false;
    *cpu = machine_process_cpu(process->pid);
    return true;
}

thread_id os_process_inner_id(const struct os_process *process, thread_id tid)
{
    (void)process;
    return tid;
}

uint64_t os_process_code_fingerprint(const struct os_process *process)
{
    return os_process_count_threads(process) ? process_stack_start(process->pid) : 0;
}

uint64_t os_process_title_fingerprint(struct os_process *process)
{
    const char *title = machine->processes[process->pid].title;
    return os_process_code_fingerprint(process) ? map_hash(title, strlen(title), 0) : 0;
}

void os_process_watch_for_exec(struct os_process *process)
{
    (void)process;
}

bool os_process_may_have_execed(const struct os_process *process)
{
    (void)process;
    return true;
}

/* One mapping, named after the program, holds both code and stack. */
bool maps_read(struct maps *maps, process_id pid)
{
    machine_advance(machine->now + MAPS_READ_TIME, false);
    const struct machine_process *process = memory_owner(pid);
    if (!process) return false;
    maps_deinit(maps);
    maps_append(maps, &(struct mapping){.start = process->address,
                                        .end = process->address + 4096,
                                        .inode = 1,
                                        .executable = true,
                                        .path = process->program});
    return true;
}
