/* platform/thread.h and platform/thread_stop.h. A stop takes no time, but a thread needs a CPU to reach it. */
#include "platform/thread.h"

#include "machine.h"
#include "platform/thread_stop.h"
#include "util/alloc.h"

#define POLL_TIME (20 * MICROSECOND)

void os_thread_init(struct os_thread *thread, process_id pid, thread_id tid)
{
    *thread = (struct os_thread){.pid = pid, .tid = tid, .usage = machine->threads[tid].serial};
}

void os_thread_deinit(struct os_thread *thread)
{
    thread->usage = 0;
}

static const struct machine_thread *find(const struct os_thread *handle)
{
    const struct machine_thread *thread = machine_thread(handle->tid);
    return thread && thread->serial == handle->usage ? thread : NULL;
}

bool os_thread_read_usage(struct os_thread *thread, struct thread_usage *usage)
{
    const struct machine_thread *found = find(thread);
    if (!found) return false;
    *usage = (struct thread_usage){.cpu = machine_thread_cpu(found), .delay = found->delay, .slices = found->arrivals};
    thread->has_rough_usage = machine->traits.has_rough_usage;
    if (!thread->has_rough_usage) return true;
    usage->cpu -= usage->cpu % THREAD_CLOCK_LAG;
    usage->delay = 0;
    return true;
}

bool os_thread_read_switches(struct os_thread *thread, struct thread_switches *switches)
{
    const struct machine_thread *found = find(thread);
    if (!found) return false;
    bool made_way = machine->traits.has_one_cpu && found->phase == PHASE_RUNNING;
    switches->count = found->departures + made_way;
    switches->ran_at = made_way || found->tid == SAMPLER_ID ? machine->sampler_woke_at : found->left_cpu_at;
    return true;
}

enum os_thread_state os_thread_read_state(struct os_thread *thread, int *processor)
{
    const struct machine_thread *found = find(thread);
    if (!found || found->phase == PHASE_ZOMBIE) return OS_THREAD_DEAD;
    *processor = machine->traits.has_one_cpu ? os_thread_own_processor() : found->tid;
    return found->phase == PHASE_ASLEEP ? OS_THREAD_BLOCKED : OS_THREAD_RUNNING;
}

char *os_thread_read_name(const struct os_thread *thread)
{
    const struct machine_thread *found = find(thread);
    return found && found->system_name ? alloc_string(found->system_name) : NULL;
}

bool os_thread_read_block(struct os_thread *thread, struct thread_block *block)
{
    const struct machine_thread *found = find(thread);
    if (!found || found->phase != PHASE_ASLEEP) return false;
    uint64_t address = machine->processes[found->pid].address;
    *block = (struct thread_block){.sp = address, .pc = address};
    return true;
}

bool os_thread_hides_block(const struct os_thread *thread)
{
    (void)thread;
    return false;
}

void os_thread_note_call(struct os_thread *thread, struct thread_block *call)
{
    thread->last_call = *call;
}

struct wait_reason thread_block_reason(const struct thread_block *block)
{
    (void)block;
    return (struct wait_reason){.kind = WAIT_SLEEP};
}

uint64_t thread_block_lock(const struct thread_block *block)
{
    return block->arguments[0];
}

int64_t os_thread_own_cpu(void)
{
    return 0;
}

int os_thread_own_processor(void)
{
    return 0;
}

bool thread_stop_check_kernel(struct error *error)
{
    (void)error;
    return true;
}

bool thread_stop_check_process(process_id pid, struct error *error)
{
    (void)pid;
    return thread_stop_check_kernel(error);
}

static struct machine_thread *find_living(const struct thread_stop *trace)
{
    struct machine_thread *thread = machine_thread(trace->tid);
    return thread && thread->phase != PHASE_ZOMBIE ? thread : NULL;
}

enum thread_stop_outcome thread_stop_request(const struct thread_stop *trace, bool others_pending)
{
    (void)others_pending;
    struct machine_thread *thread = find_living(trace);
    if (!thread) return THREAD_STOP_MISSED;
    if (machine->traits.denies_stops) return THREAD_STOP_DENIED;
    thread->awaits_stop = true;
    thread->stops++;
    return THREAD_STOP_REQUESTED;
}

enum thread_stop_event thread_stop_poll(struct thread_stop *trace, bool overdue)
{
    (void)overdue;
    const struct machine_thread *thread = find_living(trace);
    if (!thread) return THREAD_STOP_GONE;
    if (thread->phase == PHASE_QUEUED) {
        machine_advance(machine->now + POLL_TIME, false); /* the caller may spin until a deadline */
        return THREAD_STOP_PENDING;
    }
    trace->state = (struct cpu_state){.syscall = -1};
    uint64_t *registers = trace->state.registers.values;
    registers[REGISTER_SP] = registers[REGISTER_PC] = machine->processes[thread->pid].address;
    return THREAD_STOP_STOPPED;
}

bool thread_stop_release(struct thread_stop *trace, struct thread_stop_hints *hints)
{
    (void)hints;
    machine->threads[trace->tid].awaits_stop = false;
    return true;
}

bool thread_stop_is_finishing_call(const struct thread_stop *trace)
{
    return trace->completion != NULL;
}

bool thread_stop_needs_tracer(const struct thread_stop *trace)
{
    return trace->completion != NULL;
}
