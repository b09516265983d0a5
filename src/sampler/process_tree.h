/* The processes being followed: those that the user named (the roots), and their descendants. */
#pragma once

#include "sampler/cpu_totals.h"
#include "sampler/process_scan.h"

struct process_tree {
    struct stream *stream;
    bool subprocesses;   /* without it, only the children of a launcher (a process with no interpreter) are followed */
    bool seeks_orphans;  /* by scanning all of the machine's processes */
    bool is_subreaper;   /* orphans become our own children */
    process_id launched; /* the command that we started, or 0 */
    VEC(struct target *) targets; /* a parent comes before its children */
    struct map by_pid;
    struct cpu_totals cpu;
    struct runner_hook hook; /* for process_tree_update(), in the processes that it knows to run Python by then */

    int64_t last_search; /* 0 while the processes that are found are older than the recording */
    int64_t last_update;
    bool lacks_child_lists;
    struct map zombies; /* recently seen, by pid */
    int64_t zombies_seen_at;
    struct process_scan scan;
    struct map ended_stacks; /* the roots of recently ended processes, by their stack_start */
};

void process_tree_deinit(struct process_tree *tree);

/* Returns NULL if the process is gone. It is added even then, because the bpf engine may still have its samples. */
struct target *process_tree_add(struct process_tree *tree, process_id pid, process_id parent, bool is_new);
void process_tree_remove(struct process_tree *tree, struct target *target);
struct target *process_tree_find(const struct process_tree *tree, process_id pid);

/* Brings every process up to date, adds new ones and drops those that ended. `wakers_too` is activity_update()'s. */
void process_tree_update(struct process_tree *tree, int64_t now, bool wakers_too);

/* The same, but looks at every thread for children, and counts CPU time from now. */
void process_tree_restart(struct process_tree *tree, int64_t now);
/* Looks for orphans at once. */
void process_tree_scan(struct process_tree *tree);

/* Reads the clocks. Returns the CPU time that the processes have used while they were followed. */
struct cpu_split process_tree_read_cpu(struct process_tree *tree);
