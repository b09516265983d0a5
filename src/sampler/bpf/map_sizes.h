/*
 * The sizes of the BPF program's maps. The kernel cannot reclaim their memory, and charges it to pyprof's control
 * group, which is often the target's too: to take too much would have the target killed.
 */
#pragma once

#include <bpf/libbpf.h>

#include "util/error.h"

struct map_needs {
    uint32_t rate;
    uint32_t cpus; /* that the target may use */
    bool wall;     /* threads off the CPU count too */
};

/* Sizes the maps of an object that is not loaded yet. Fails if there is no room even for the smallest. */
bool map_sizes_set(struct bpf_object *object, struct map_needs needs, struct error *error);
