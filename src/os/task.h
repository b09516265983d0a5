/* What the kernel says one thread is doing. Nothing here disturbs it. A false result means that it has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "os/clock.h"

/* Its files are opened at first use and kept, which is cheaper and never follows a reused id. */
struct task {
    pid_t pid, tid;
    int usage_fd, state_fd, switches_fd;
    bool lacks_schedstat, lacks_sched; /* these files, as under gVisor */
    /* The kernel runs it for the process, as for io_uring, and it has no user stack. Known once its state was read. */
    bool is_kernel_worker;
};

struct task_usage {
    int64_t cpu;     /* nanoseconds; lags by up to TASK_CLOCK_LAG */
    int64_t delay;   /* spent waiting for a CPU, up to when it last got one */
    uint64_t slices; /* how often it was put on a CPU: while this stands still, a sleeping thread has not moved */
    bool untracked;  /* the kernel does not count the slices, so it may have moved all the same */
};
#define TASK_CLOCK_LAG (10 * MILLISECOND)

struct task_switches {
    uint64_t count; /* how often it has left a CPU */
    int64_t ran_at; /* when it last ran, by a clock of that CPU's; 0 if that is not known */
};

enum task_state {
    TASK_RUNNING, /* or waiting for a CPU */
    TASK_BLOCKED,
    TASK_STOPPED,
    TASK_DEAD,
};

struct task_block {
    long syscall; /* -1 outside one */
    uint64_t arguments[6];
    uint64_t sp, pc;
};

void task_init(struct task *task, pid_t pid, pid_t tid);
void task_deinit(struct task *task);

bool task_read_usage(struct task *task, struct task_usage *usage);
bool task_read_switches(struct task *task, struct task_switches *switches);
/* Also gives the CPU that it ran on last. */
enum task_state task_read_state(struct task *task, int *processor);
/* Where a thread that is not running stands. Also false if it is running. */
bool task_read_block(const struct task *task, struct task_block *block);
/* Whether that fails for another reason: /proc lacks the file, or it is another user's. errno says which. */
bool task_hides_block(const struct task *task);
