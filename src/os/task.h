/* What the kernel says one thread is doing. Nothing here disturbs it. A false result means that it has ended. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Its files are opened at first use and kept, which is cheaper and never follows a reused id. */
struct task {
    pid_t pid, tid;
    int usage_fd, state_fd;
    /* The kernel runs it for the process, as for io_uring, and it has no user stack. Known once its state was read. */
    bool is_kernel_worker;
};

struct task_usage {
    int64_t cpu;     /* nanoseconds; lags by up to a scheduler tick while the thread runs */
    uint64_t slices; /* how often it was put on a CPU: while this stands still, a sleeping thread has not moved */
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
/* Also gives the CPU that it ran on last. */
enum task_state task_read_state(struct task *task, int *processor);
/* Where a thread that is not running stands. Also false if it is running. */
bool task_read_block(const struct task *task, struct task_block *block);
