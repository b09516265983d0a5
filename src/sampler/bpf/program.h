/* Loading the BPF program and starting its clocks. The kernel removes all of it when the process ends. */
#pragma once

#include "pyprof/bpf.h"
#include "sampler/bpf/clocks.h"
#include "sampler/options.h"
#include "util/vec.h"

struct program {
    struct bpf_object *object;
    struct bpf_shared *shared;
    int processes, switches, ring; /* the maps */
    VEC(struct bpf_link *) links;
    struct clocks clocks;
};

/* Checks permissions, the kernel's features and the room in memory, and names the first that is missing. */
bool program_probe(struct error *error);

/* `cpus` is how many the target may use. On failure the program needs program_deinit() all the same. */
bool program_init(struct program *program, const struct capture_options *options, uint32_t cpus, struct error *error);
void program_deinit(struct program *program);

/* Stops the clocks, and detaches from the tracepoints. */
void program_stop(struct program *program);
