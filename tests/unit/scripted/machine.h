/*
 * The state behind the scripted platform: processes and threads that follow scripts, and a virtual clock. The other
 * files of this folder answer the calls of src/platform/ from it. Time passes only in machine_advance().
 */
#pragma once

#include "script.h"

enum {
    INIT_ID = 1,
    PYPROF_ID,
    SAMPLER_ID,
    FIRST_ID = 100, /* of the process that runs the test's script */
    MOST_IDS = 8192
};

/* How the system behaves. All zeros is an ideal one. */
struct machine_traits {
    int64_t clock_tick;          /* a running thread's CPU clock moves only this often */
    int64_t lateness;            /* the sampler always wakes this much too late */
    int64_t stall_at, stall_for; /* once, it does not wake for this long; `stall_at` counts from the script's start */
    bool has_one_cpu;            /* the sampler's waking takes the CPU from the running thread */
    bool has_rough_usage;        /* as in struct os_thread */
    bool lacks_child_lists;
    bool denies_stops;
};

enum thread_phase {
    PHASE_ABSENT,
    PHASE_RUNNING,
    PHASE_QUEUED,
    PHASE_ASLEEP,
    PHASE_ZOMBIE, /* a main thread, until its process is reaped */
};

struct machine_thread {
    thread_id tid;
    process_id pid;
    int serial; /* tells it from others that had its id */
    enum thread_phase phase;
    int64_t phase_since;

    const struct step *script, *next_step;
    int64_t next_step_at, rounds;
    const char *function, *python_name, *system_name;

    int64_t cpu, delay; /* up to `phase_since` */
    uint64_t arrivals, departures;
    int64_t left_cpu_at;
    bool awaits_stop;
    unsigned stops;
};

struct machine_process {
    process_id pid, parent, session; /* `pid` is 0 if there is no such process */
    const char *program, *title;
    uint64_t address; /* of its code and stack; it is new after each exec */
    bool is_fork, shares_memory, is_zombie, adopts_orphans;
    int status;
    int64_t ended_threads_cpu, reaped_cpu;
};

/* It holds nothing on the heap, so that a test can share it with a sampler process. */
struct machine {
    struct machine_traits traits;
    const struct step *script;
    int64_t started_at, now, sampler_woke_at;
    int last_serial, highest_id;
    bool has_child_event;
    struct machine_thread threads[MOST_IDS]; /* both by id */
    struct machine_process processes[MOST_IDS];
};

extern struct machine *machine;

/* Starts afresh, with only init, pyprof and the sampler. */
void machine_reset(struct machine_traits traits, const struct step *script, int64_t now);
/* Creates process FIRST_ID, and then lets it start the script in a program. */
void machine_create_first(process_id parent);
void machine_start_first(const char *program);

/* Runs the scripts up to a moment. With `stops_at_child_event` it returns as soon as `has_child_event` is set. */
void machine_advance(int64_t until, bool stops_at_child_event);
void machine_reap(struct machine_process *zombie);

/* NULL if there is none. */
struct machine_thread *machine_thread(thread_id tid);
struct machine_process *machine_process(process_id pid);
/* As the system shows them, with the lag of `clock_tick`. */
int64_t machine_thread_cpu(const struct machine_thread *thread);
int64_t machine_process_cpu(process_id pid);

/* For a script that is wrong, or a call that the platform does not model. */
_Noreturn void machine_abort(const char *reason);

#define EACH_THREAD(each)                                                                                     \
    for (struct machine_thread * (each) = machine->threads; (each) <= machine->threads + machine->highest_id; \
         (each)++)                                                                                            \
        if ((each)->phase != PHASE_ABSENT)
#define EACH_PROCESS(each)                                                                                         \
    for (struct machine_process * (each) = machine->processes; (each) <= machine->processes + machine->highest_id; \
         (each)++)                                                                                                 \
        if ((each)->pid)
