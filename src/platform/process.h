/*
 * What the system says about processes. Nothing here disturbs one. A false, zero or empty result usually means that the
 * process has ended. A process's main thread has the process's id.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "platform/ids.h"

/* The calling process, and its parent. */
process_id process_own_id(void);
process_id process_own_parent(void);

struct process_info {
    process_id parent;
    bool is_zombie;        /* it has ended, and its parent has not yet waited for it */
    bool is_kernel_thread; /* it runs no program */
    bool is_fork;          /* it has not called exec since it was forked */
    uint64_t stack_start;  /* as process_stack_start() gives it */
    int64_t reaped_cpu;    /* nanoseconds used by the children that it has waited for, and by theirs */
};
bool process_read_info(process_id pid, struct process_info *info);
process_id process_parent(process_id pid);
/* The terminal session. A daemon leaves the one in which it was started. */
process_id process_session(process_id pid);
/* The top of the main thread's frames. A fork has its parent's until it calls exec. 0 without permission to read it. */
uint64_t process_stack_start(process_id pid);
/* Whether both seem to be in one address space, as a child of vfork() is in its parent's until it calls exec. */
bool process_shares_memory(process_id pid, process_id other);

/* Each of these returns a string on the heap. The command line is packed as in util/command_line.h, or is "". */
char *process_command_line(process_id pid);
/* The same as text, without the arguments. */
char *process_command(process_id pid);
/* The path of its program, or NULL. */
char *process_executable(process_id pid);
/* A variable of the environment that it started with, or NULL. If that is unreadable, pyprof's own stands in. */
char *process_variable(process_id pid, const char *name);

/* These append to `list`. */
bool process_list_all(pid_list *list);
bool process_list_threads(process_id pid, pid_list *list);
void process_list_children(process_id pid, pid_list *list);
/* Only the children that one thread started, which is much quicker. Not every system can list them. */
void process_list_thread_children(process_id pid, thread_id tid, pid_list *list);
bool process_can_list_thread_children(void);

/*
 * Calls `visit` for `root` and its descendants, parents first, leaving out the calling process. `visit` returns whether
 * to go on to that process's children, which were listed before the call. The same code serves every platform.
 */
void process_walk(process_id root, bool (*visit)(void *context, process_id pid), void *context);

/* A number that changes whenever a process or thread is created; 0 if the system has none. All zeros is ready. */
struct process_counter {
    bool is_open;
    os_handle handle;
};
long process_counter_read(struct process_counter *counter);
void process_counter_deinit(struct process_counter *counter);

/* A process that is asked about at every sample. Each question takes about a microsecond, and allocates nothing. */
struct os_process {
    process_id pid;
    bool has_inner_ids; /* it knows its threads by other ids than pyprof does, as in a container */
    os_handle clock, threads, sizes, title, memory;
};

/* False if the process is gone. It needs os_process_deinit() either way. */
bool os_process_init(struct os_process *process, process_id pid);
void os_process_deinit(struct os_process *process);

/* A main thread that has ended still counts. 0 once the process is gone, even if a new one has its id. */
size_t os_process_count_threads(const struct os_process *process);
/* Nanoseconds used by all the threads that it has or had. A running thread's part lags by up to THREAD_CLOCK_LAG. */
bool os_process_read_cpu(const struct os_process *process, int64_t *cpu);
/* The id by which the process itself knows a thread. This one is slow. */
thread_id os_process_inner_id(const struct os_process *process, thread_id tid);

/* A number that changes when a library of another size is loaded or unloaded, and not when the heap grows. */
uint64_t os_process_code_fingerprint(const struct os_process *process);
/* A number that changes when the start of the command line does; 0 while that is empty or cannot be read. */
uint64_t os_process_title_fingerprint(struct os_process *process);
/* The second tells whether the process has called exec since the first was last called. In doubt it says yes. */
void os_process_watch_for_exec(struct os_process *process);
bool os_process_may_have_execed(const struct os_process *process);
