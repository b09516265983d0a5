/*
 * Stopping running threads, copying each while it stands still, and releasing it. The ptrace engine and dump use this.
 *
 * A thread may stop long after the request, and may have a system call to finish after its release. So the stopper
 * keeps a list of open requests, and its owner polls until that is empty. `stopping` and `finishing` in struct thread
 * show where each thread stands.
 */
#pragma once

#include "platform/thread_stop.h"
#include "sampler/copier.h"
#include "sampler/process_tree.h"

struct stop_request {
    struct thread_stop stop;
    thread_id tid; /* as requested: an exec changes the one in `stop` */
    int64_t overdue_at;
    bool wants_copy;
};

/* Set all but `pending`. Both callbacks find the thread's snapshot in the copier. */
struct stopper {
    const struct process_tree *tree;
    struct copier *copier;
    void (*before_release)(void *context); /* to read more while the thread stands still; may be NULL */
    /* `pause` is how long the thread stood still. This is not called for a thread that was killed meanwhile. */
    void (*after_release)(void *context, struct target *target, struct thread *thread, const struct cpu_state *state,
                          int64_t pause);
    void *context;
    VEC(struct stop_request) pending;
};

void stopper_deinit(struct stopper *stopper);

/*
 * Asks a thread to stop, unless it is `stopping` already. If it stops at once, it is copied and released before this
 * returns. The callbacks may also run for earlier requests.
 */
enum thread_stop_outcome stopper_request(struct stopper *stopper, struct target *target, struct thread *thread);
/* Copies and releases the threads that have stopped since. Never blocks. */
void stopper_poll(struct stopper *stopper);
/*
 * Polls until every requested thread is copied, or until the deadline. A thread that stops later is only released.
 * Returns whether any request is still open.
 */
bool stopper_finish(struct stopper *stopper, int64_t deadline);
/* Whether a system call's result could change if this process exited now. */
bool stopper_must_stay(const struct stopper *stopper);
