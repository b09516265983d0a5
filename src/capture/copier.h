/* Building one snapshot from a thread that stands still, or is hoped to, and sending it. */
#pragma once

#include "capture/options.h"
#include "capture/target.h"
#include "cpython/objects.h"

/* Past either limit a stack is cut, and marked. */
enum {
    COPIER_MOST_FRAMES = 65536,
    COPIER_MOST_STACK_BYTES = 16 << 20
};

typedef VEC(struct snapshot_entry) entry_list;

struct copier {
    const struct capture_options *options;
    struct page_cache pages;
    struct snapshot snapshot;
    entry_list entries;
    byte_buffer stack;
    struct target_runtime *runtime; /* with `tstate`, the thread's innermost; NULL if it runs no Python */
    struct tstate tstate;

    byte_buffer scratch;
    struct map keys_by_address; /* within one snapshot */
    struct map sent_code;
};

void copier_init(struct copier *copier, const struct capture_options *options);
void copier_deinit(struct copier *copier);

/* Starts a snapshot with the thread's Python frames. `pthread` is 0 if it is not known. */
void copier_copy_python(struct copier *copier, struct target *target, struct thread *thread, uint64_t pthread);
/* Starts a snapshot with those and the C stack. */
void copier_copy_all(struct copier *copier, struct target *target, struct thread *thread,
                     const struct registers *registers, uint64_t pthread);
/* The same for a thread that is off the CPU, and sets its `wait`. Returns false if it moved meanwhile. */
bool copier_copy_sleeper(struct copier *copier, struct target *target, struct thread *thread);

/* Sends the snapshot if it passes the options' filters, and notes in the thread whether it did. */
void copier_send(struct copier *copier, struct target *target, struct thread *thread, int64_t now);
