/* Keeping the process tree in step with the BPF program's map. The program reports forks, execs and exits. */
#pragma once

#include "pyprof/bpf.h"
#include "sampler/process_tree.h"

struct recent_exec {
    pid_t pid;
    int64_t since, next_check;
};

/* Set `tree` and `map`, and leave the rest zero. */
struct process_map {
    struct process_tree *tree;
    int map;
    struct map published; /* by pid: a hash of the runtimes that the program knows of */
    VEC(struct recent_exec) recent_execs;
    int64_t next_review;
};

void process_map_deinit(struct process_map *processes);

/* Takes the events that concern processes and threads. */
void process_map_take(struct process_map *processes, const struct bpf_event *event);
/* Tells the program of new processes and interpreters. Returns when to call again. */
int64_t process_map_update(struct process_map *processes, int64_t now);
