/* Keeping the family and the BPF program's map of processes in step. The program sees forks, execs and exits first. */
#pragma once

#include "capture/family.h"
#include "pyprof/bpf.h"

struct young_program {
    pid_t pid;
    int64_t since, next_look;
};

/* Set `family` and `map`, and leave the rest zero. */
struct roster {
    struct family *family;
    int map;
    struct map told; /* by pid: a hash of the runtimes that the program knows of */
    VEC(struct young_program) young;
    int64_t next_review;
};

void roster_deinit(struct roster *roster);

/* Takes the events that concern processes and threads. */
void roster_take(struct roster *roster, const struct bpf_event *event);
/* Tells the program of new processes and interpreters. Returns when to call again. */
int64_t roster_update(struct roster *roster, int64_t now);
