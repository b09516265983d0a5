#include "machine.h"

#include <stdio.h>
#include <sys/mman.h>

#include "util/alloc.h"
#include "util/macros.h"

#define NEVER INT64_MAX

struct machine *machine;

void machine_abort(const char *reason)
{
    fprintf(stderr, "scripted platform: %s\n", reason);
    abort();
}

struct machine_thread *machine_thread(thread_id tid)
{
    return machine->threads[tid].phase != PHASE_ABSENT ? &machine->threads[tid] : NULL;
}

struct machine_process *machine_process(process_id pid)
{
    return machine->processes[pid].pid ? &machine->processes[pid] : NULL;
}

int64_t machine_thread_cpu(const struct machine_thread *thread)
{
    int64_t tick = machine->traits.clock_tick, counted_until = machine->now - (tick ? machine->now % tick : 0);
    return thread->cpu + (thread->phase == PHASE_RUNNING ? MAX(counted_until - thread->phase_since, 0) : 0);
}

int64_t machine_process_cpu(process_id pid)
{
    int64_t cpu = machine->processes[pid].ended_threads_cpu;
    EACH_THREAD (thread) cpu += thread->pid == pid ? machine_thread_cpu(thread) : 0;
    return cpu;
}

static void enter_phase(struct machine_thread *thread, enum thread_phase phase, int64_t until)
{
    thread->next_step_at = until;
    if (phase == thread->phase) return;
    int64_t elapsed = machine->now - EXCHANGE(thread->phase_since, machine->now);
    if (thread->phase == PHASE_QUEUED) thread->delay += elapsed;
    if (thread->phase == PHASE_RUNNING) {
        thread->cpu += elapsed;
        thread->departures++;
        thread->left_cpu_at = machine->now;
    }
    if (phase == PHASE_RUNNING) thread->arrivals++;
    if (thread->awaits_stop) machine->has_child_event = true;
    thread->phase = phase;
}

/* A `pid` of 0 makes it a main thread. */
static struct machine_thread *create_thread(int64_t id, process_id pid, const struct step *script)
{
    thread_id tid = id == ANY_ID ? machine->highest_id + 1 : (thread_id)id;
    if (tid >= MOST_IDS || machine_thread(tid)) machine_abort("an id is too high, or in use");
    machine->highest_id = MAX(machine->highest_id, tid);
    machine->threads[tid] = (struct machine_thread){.tid = tid,
                                                    .pid = pid ? pid : tid,
                                                    .serial = ++machine->last_serial,
                                                    .phase = PHASE_ASLEEP,
                                                    .script = script,
                                                    .next_step = script,
                                                    .next_step_at = script ? machine->now : NEVER,
                                                    .function = "start"};
    return &machine->threads[tid];
}

static void fork_process(process_id parent_id, int64_t id, const struct step *script, bool shares_memory)
{
    const struct machine_process *parent = &machine->processes[parent_id];
    process_id pid = create_thread(id, 0, script)->pid;
    machine->processes[pid] = (struct machine_process){.pid = pid,
                                                       .parent = parent_id,
                                                       .session = parent->session,
                                                       .program = parent->program,
                                                       .title = parent->title,
                                                       .address = parent->address,
                                                       .is_fork = true,
                                                       .shares_memory = shares_memory};
}

static void end_thread(struct machine_thread *thread)
{
    enter_phase(thread, thread->tid == thread->pid ? PHASE_ZOMBIE : PHASE_ABSENT, NEVER);
    if (thread->phase == PHASE_ABSENT) machine->processes[thread->pid].ended_threads_cpu += thread->cpu;
}

static void load_program(struct machine_process *process, const char *program)
{
    process->program = process->title = program;
    process->address = (uint64_t)++machine->last_serial << 20;
    process->is_fork = process->shares_memory = false;
}

/* The other threads end, and the caller takes the main thread's id. */
static void call_exec(struct machine_thread *caller, const char *program)
{
    struct machine_process *process = &machine->processes[caller->pid];
    struct machine_thread *leader = &machine->threads[caller->pid];
    load_program(process, program);
    EACH_THREAD (thread) {
        if (thread->pid == caller->pid && thread != caller) end_thread(thread);
    }
    if (caller == leader) return;
    process->ended_threads_cpu += leader->cpu;
    caller->tid = leader->tid;
    caller->serial = leader->serial;
    *leader = EXCHANGE(*caller, (struct machine_thread){0});
}

void machine_reap(struct machine_process *zombie)
{
    machine->processes[zombie->parent].reaped_cpu += machine_process_cpu(zombie->pid) + zombie->reaped_cpu;
    machine->threads[zombie->pid].phase = PHASE_ABSENT;
    zombie->pid = 0;
}

static void notify_parent(struct machine_process *zombie)
{
    if (zombie->parent == INIT_ID) machine_reap(zombie);
    if (zombie->parent == SAMPLER_ID) machine->has_child_event = true;
    EACH_THREAD (thread) {
        bool waits = thread->phase == PHASE_ASLEEP && thread->script && thread->next_step_at == NEVER;
        if (waits && thread->pid == zombie->parent) thread->next_step_at = machine->now;
    }
}

static void end_process(struct machine_process *process, int status)
{
    EACH_THREAD (thread) {
        if (thread->pid == process->pid) end_thread(thread);
    }
    process->is_zombie = true;
    process->status = status;
    EACH_PROCESS (child) {
        if (child->parent != process->pid) continue;
        child->parent = machine->processes[SAMPLER_ID].adopts_orphans ? SAMPLER_ID : INIT_ID;
        if (child->is_zombie) notify_parent(child);
    }
    notify_parent(process);
}

/* Returns false, and reaps none, while one is alive. */
static bool reap_children(process_id parent)
{
    EACH_PROCESS (child) {
        if (child->parent == parent && !child->is_zombie) return false;
    }
    EACH_PROCESS (child) {
        if (child->parent == parent) machine_reap(child);
    }
    return true;
}

static void stay_in(struct machine_thread *thread, const struct step *step, enum thread_phase phase)
{
    thread->function = step->text;
    enter_phase(thread, phase, step->kind == STEP_WAIT ? NEVER : machine->now + step->number);
}

static void take_step(struct machine_thread *thread)
{
    struct machine_process *process = &machine->processes[thread->pid];
    const struct step *step = thread->next_step++;
    enter_phase(thread, PHASE_RUNNING, machine->now); /* every step needs a CPU, if only for an instant */
    switch (step->kind) {
    case STEP_RUN: stay_in(thread, step, PHASE_RUNNING); break;
    case STEP_QUEUE: stay_in(thread, step, PHASE_QUEUED); break;
    case STEP_SLEEP: stay_in(thread, step, PHASE_ASLEEP); break;
    case STEP_WAIT:
        if (!reap_children(thread->pid)) stay_in(thread, --thread->next_step, PHASE_ASLEEP);
        break;
    case STEP_REPEAT:
        if (++thread->rounds < step->number) thread->next_step = thread->script;
        break;
    case STEP_THREAD: create_thread(step->number, thread->pid, step->script); break;
    case STEP_FORK:
    case STEP_VFORK: fork_process(thread->pid, step->number, step->script, step->kind == STEP_VFORK); break;
    case STEP_EXEC: call_exec(thread, step->text); break;
    case STEP_NEW_SESSION: process->session = process->pid; break;
    case STEP_TITLE: process->title = step->text; break;
    case STEP_PYTHON_NAME: thread->python_name = step->text; break;
    case STEP_SYSTEM_NAME: thread->system_name = step->text; break;
    case STEP_EXIT_THREAD: end_thread(thread); break;
    case STEP_EXIT: end_process(process, (int)step->number); break;
    case STEP_END: thread->tid == thread->pid ? end_process(process, 0) : end_thread(thread); break;
    }
}

void machine_advance(int64_t until, bool stops_at_child_event)
{
    for (;;) {
        int64_t next = NEVER;
        EACH_THREAD (thread) next = MIN(next, thread->next_step_at);
        if (next > machine->now && stops_at_child_event && machine->has_child_event) return;
        machine->now = MAX(machine->now, MIN(next, until));
        if (next > machine->now) return;
        EACH_THREAD (thread) {
            while (thread->phase != PHASE_ABSENT && thread->next_step_at == next) take_step(thread);
        }
    }
}

void machine_reset(struct machine_traits traits, const struct step *script, int64_t now)
{
    if (machine) munmap(machine, sizeof *machine);
    machine = mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (machine == MAP_FAILED) machine_abort("out of memory");
    machine->traits = traits;
    machine->script = script;
    machine->started_at = machine->now = now;
    for (process_id pid = INIT_ID; pid <= SAMPLER_ID; pid++) {
        fork_process(pid - 1, pid, NULL, false);
        load_program(&machine->processes[pid], pid == INIT_ID ? "init" : "pyprof");
        machine->processes[pid].session = INIT_ID;
    }
}

void machine_create_first(process_id parent)
{
    fork_process(parent, FIRST_ID, NULL, false);
}

void machine_start_first(const char *program)
{
    struct machine_thread *thread = &machine->threads[FIRST_ID];
    load_program(&machine->processes[FIRST_ID], program);
    thread->script = thread->next_step = machine->script;
    thread->next_step_at = machine->now;
    machine_advance(machine->now, false);
}
