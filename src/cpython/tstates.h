/* Which thread states belong to an OS thread. */
#pragma once

#include "cpython/runtime.h"
#include "cpython/tstate.h"
#include "util/vec.h"

/* A thread has one state in each interpreter that it has entered. */
enum {
    TSTATES_PER_THREAD = 8
};

/* Every thread state of one runtime, kept so that a sample need not walk the whole list. All zeros is empty. */
struct tstate_index {
    VEC(struct tstate) states;
    uint64_t heads; /* a hash of each list's newest members, which every addition changes */
    bool torn;      /* a list changed during the last scan, so states may be missing */
    bool complete;  /* the lists were read whole, and each state was already bound to its thread */
};

struct thread_key {
    int32_t tid;      /* in the target's PID namespace */
    uint64_t pthread; /* if it is not 0, it is matched instead of the tid */
};

/* Stores the thread's states, newest interpreter first, and returns how many. */
size_t tstate_index_find(struct tstate_index *index, const struct runtime *runtime, struct memory *memory,
                         struct thread_key key, struct tstate found[TSTATES_PER_THREAD]);
void tstate_index_deinit(struct tstate_index *index);
