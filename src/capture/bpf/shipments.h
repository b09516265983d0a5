/* Receiving the code objects that the BPF program ships, and finding their keys by fingerprint. */
#pragma once

#include "capture/code_sender.h"
#include "capture/family.h"
#include "pyprof/bpf.h"

/* Set `shared`, `family` and `sender`, and leave the rest zero. */
struct shipments {
    struct bpf_shared *shared;
    const struct family *family;
    struct code_sender *sender;
    struct map keys, older_keys; /* by fingerprint */
    struct map constants;
};

void shipments_deinit(struct shipments *shipments);

void shipments_receive(struct shipments *shipments, const struct target *target, const struct runtime *runtime,
                       const struct bpf_code *code);
/* 0 if that code could not be read. The program is then asked for it again. */
uint64_t shipments_key(struct shipments *shipments, uint64_t fingerprint);
