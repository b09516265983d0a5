/* Building one snapshot of a thread, and sending it. The caller makes sure that the thread stood still. */
#pragma once

#include "sampler/code_sender.h"
#include "sampler/naming.h"
#include "sampler/options.h"

/* Past this a stack is cut, and marked. */
enum {
    COPIER_MOST_STACK_BYTES = 16 << 20
};

struct copier {
    const struct capture_options *options;
    struct page_cache pages;
    struct code_sender code;
    struct snapshot snapshot;
    struct python_stack python;     /* with keys in place of the addresses of code */
    struct target_runtime *runtime; /* NULL if the thread runs no Python */
    struct stream_part tail;        /* what follows the entries */
    byte_buffer stack;
    struct naming naming;
};

/* The copier must not move afterwards. */
void copier_init(struct copier *copier, const struct capture_options *options);
void copier_deinit(struct copier *copier);

/* Starts a snapshot with the thread's Python frames. `pthread` is 0 if it is not known. */
void copier_copy_python(struct copier *copier, struct target *target, struct thread *thread, uint64_t pthread);
/* Starts a snapshot with the Python frames and the C stack. */
void copier_copy_all(struct copier *copier, struct target *target, struct thread *thread,
                     const struct registers *registers, uint64_t pthread);
/* The same for a thread that is off the CPU, and sets its `wait`. Returns false if it moved meanwhile. */
bool copier_copy_sleeper(struct copier *copier, struct target *target, struct thread *thread);
/* What the thread that was just copied waits for in this system call. */
struct wait_reason copier_wait_reason(struct copier *copier, const struct thread_block *block);

/* Sends the snapshot if it passes the options' filters, and notes in the thread whether it did. */
void copier_send(struct copier *copier, struct target *target, struct thread *thread, int64_t now);
