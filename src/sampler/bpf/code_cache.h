/* Receiving the code objects that the BPF program sends, and finding their keys by fingerprint. */
#pragma once

#include "pyprof/bpf.h"
#include "sampler/code_sender.h"
#include "sampler/process_tree.h"

/* Set `shared`, `tree` and `sender`, and leave the rest zero. */
struct code_cache {
    struct bpf_shared *shared;
    const struct process_tree *tree;
    struct code_sender *sender;
    struct map keys, older_keys; /* by fingerprint */
    struct map constants;
};

void code_cache_deinit(struct code_cache *code_cache);

void code_cache_receive(struct code_cache *code_cache, const struct target *target, const struct runtime *runtime,
                        const struct bpf_code *code);
/* 0 if that code could not be read. The program is then asked for it again. */
uint64_t code_cache_key(struct code_cache *code_cache, uint64_t fingerprint);
