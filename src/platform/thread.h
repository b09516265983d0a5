/* What the system says one thread is doing. Nothing here disturbs it. A false result means that it has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/ids.h"
#include "pyprof/records.h"

/* Where a thread that is off the CPU stands. Portable code gets at the call through the functions below. */
struct thread_block {
    long syscall; /* the platform's number for it; -1 outside one */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

/* The platform opens its handles at first use and keeps them, which is cheaper and never follows a reused id. */
struct os_thread {
    process_id pid;
    thread_id tid;
    /* Each of these is known after the first reading that it concerns. */
    bool has_rough_usage;    /* its CPU time is counted in clock ticks, and its delay not at all */
    bool lacks_switch_times; /* `ran_at` is always 0 */
    bool is_kernel_worker;   /* the kernel runs it for the process, as for io_uring, and it has no user stack */

    os_handle usage, state, switches;
    struct thread_block last_call;
};

struct thread_usage {
    int64_t cpu;     /* nanoseconds; lags by up to THREAD_CLOCK_LAG */
    int64_t delay;   /* spent waiting for a CPU, up to when it last got one */
    uint64_t slices; /* how often it was put on a CPU: while this stands still, a sleeping thread has not moved */
    bool untracked;  /* the system does not count the slices, so the thread may have moved all the same */
};
#define THREAD_CLOCK_LAG (10 * MILLISECOND)

struct thread_switches {
    uint64_t count; /* how often it has left a CPU */
    int64_t ran_at; /* when it last ran, by a clock of that CPU's; 0 if that is not known */
};

enum os_thread_state {
    OS_THREAD_RUNNING, /* or waiting for a CPU */
    OS_THREAD_BLOCKED,
    OS_THREAD_STOPPED,
    OS_THREAD_DEAD,
};

void os_thread_init(struct os_thread *thread, process_id pid, thread_id tid);
void os_thread_deinit(struct os_thread *thread);

bool os_thread_read_usage(struct os_thread *thread, struct thread_usage *usage);
bool os_thread_read_switches(struct os_thread *thread, struct thread_switches *switches);
/* Also gives the CPU that it ran on last. */
enum os_thread_state os_thread_read_state(struct os_thread *thread, int *processor);
/* The name that the program gave it through the system, on the heap; or NULL. */
char *os_thread_read_name(const struct os_thread *thread);

/* Where a thread that is not running stands. Also false if it is running. */
bool os_thread_read_block(struct os_thread *thread, struct thread_block *block);
/* Whether that fails for another reason. errno says which: ENOENT if the system never tells, else no permission. */
bool os_thread_hides_block(const struct os_thread *thread);
/*
 * Remembers the call that a stopped thread is in. A call that goes on after a stop can show under another number, and
 * both this function and os_thread_read_block() then give the number that it had before.
 */
void os_thread_note_call(struct os_thread *thread, struct thread_block *call);

/* Never WAIT_GIL: that is a WAIT_LOCK on a certain address, which the second function gives. */
struct wait_reason thread_block_reason(const struct thread_block *block);
uint64_t thread_block_lock(const struct thread_block *block);
/* The name of a wait reason's system call, or NULL if it is not known. */
const char *thread_wait_call_name(struct wait_reason wait);

/* The calling thread's CPU time in nanoseconds, and the CPU that it is on. */
int64_t os_thread_own_cpu(void);
int os_thread_own_processor(void);
