/*
 * The CPU time that the system has counted for the followed processes.
 *
 * Each process's own clock gives most of it. What a child used after its clock was last read, or without ever being
 * seen, shows only in the total that its parent gets on reaping it. So a second sum is kept, `trees`: each living
 * process's time plus that of all that it has reaped. That sum lacks the children that nobody has reaped, and so it
 * counts only where it is the greater.
 */
#pragma once

#include "sampler/target.h"

/* All zeros is ready. */
struct cpu_totals {
    int64_t python, other; /* by the own clocks of the processes with an interpreter, and of those without */
    int64_t trees;
    int64_t trees_at_start;
    int64_t ended_trees;    /* of processes that ended, and that no followed process reaps */
    double share_of_others; /* the share without an interpreter, among the children that ended recently */
    bool has_seen_an_end;
    int64_t divided, divided_to_others; /* the unseen time when the last child ended, and its part in `other` */
};

struct cpu_split {
    int64_t python, other;
    int64_t unseen; /* the part of `python` that only the reaping showed */
};

/* Adds what the process's clock shows, as of its activity's last reading. */
void cpu_totals_count(struct cpu_totals *totals, struct target *target);
/* Reads the process's clocks, and returns its tree's time so far; or -1 if it is gone. Read a parent first. */
int64_t cpu_totals_read_tree(struct cpu_totals *totals, struct target *target);
/* For a process that has ended. */
void cpu_totals_add_ended(struct cpu_totals *totals, struct target *target, bool is_reaped_by_followed);

/* Unseen time is divided between `python` and `other` like the children that were seen to end at about that time. */
struct cpu_split cpu_totals_split(const struct cpu_totals *totals);
