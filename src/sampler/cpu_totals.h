/*
 * The CPU time that the kernel has counted for the followed processes.
 *
 * Each one's own clock gives most of it. What a child used after the last look at it, or without ever being seen, shows
 * only in the figure that its parent gets on reaping it. So the trees are summed too: the living, each with all that it
 * has reaped. That sum lacks the children that nobody has reaped, and so it counts only where it is the greater.
 */
#pragma once

#include "sampler/target.h"

/* All zeros is a start. */
struct cpu_totals {
    int64_t python, other; /* by the own clocks of the processes with an interpreter, and of those without */
    int64_t trees;
    int64_t trees_at_start;
    int64_t departed_trees; /* of processes that ended, and that no followed process reaps */
    double share_of_others; /* among the children that were lately seen to end */
    bool has_departures;
    int64_t divided, divided_to_others; /* of the unseen time, as of the last of those */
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
void cpu_totals_depart(struct cpu_totals *totals, struct target *target, bool is_reaped_by_followed);

/* Unseen time is divided as the children that were seen to end at about that time are. */
struct cpu_split cpu_totals_split(const struct cpu_totals *totals);
