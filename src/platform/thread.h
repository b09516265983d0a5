/* What the kernel says one thread is doing. Nothing here disturbs it. A false result means that it has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/clock.h"
#include "platform/ids.h"

/* Its files are opened at first use and kept, which is cheaper and never follows a reused id. */
struct os_thread {
    process_id pid;
    thread_id tid;
    int usage_fd, state_fd, switches_fd;
    bool lacks_schedstat, lacks_sched; /* these files, as under gVisor */
    /* The kernel runs it for the process, as for io_uring, and it has no user stack. Known once its state was read. */
    bool is_kernel_worker;
};

struct thread_usage {
    int64_t cpu;     /* nanoseconds; lags by up to THREAD_CLOCK_LAG */
    int64_t delay;   /* spent waiting for a CPU, up to when it last got one */
    uint64_t slices; /* how often it was put on a CPU: while this stands still, a sleeping thread has not moved */
    bool untracked;  /* the kernel does not count the slices, so it may have moved all the same */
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

struct thread_block {
    long syscall; /* -1 outside one */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

void os_thread_init(struct os_thread *task, process_id pid, thread_id tid);
void os_thread_deinit(struct os_thread *task);

bool os_thread_read_usage(struct os_thread *task, struct thread_usage *usage);
bool os_thread_read_switches(struct os_thread *task, struct thread_switches *switches);
/* Also gives the CPU that it ran on last. */
enum os_thread_state os_thread_read_state(struct os_thread *task, int *processor);
/* Where a thread that is not running stands. Also false if it is running. */
bool os_thread_read_block(const struct os_thread *task, struct thread_block *block);
/* Whether that fails for another reason: /proc lacks the file, or it is another user's. errno says which. */
bool os_thread_hides_block(const struct os_thread *task);
