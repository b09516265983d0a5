/* What one thread state (PyThreadState) says about its thread. The BPF program compiles this too. */
#pragma once

#include "cpython/memory.h"
#include "pyprof/runtime.h"

struct tstate {
    uint64_t address, interp, pthread;
    int32_t tid;          /* from the C library, in the target's PID namespace */
    int32_t recorded_tid; /* CPython's own copy, which a fork can leave stale; 0 in older versions */
};

/* The SNAPSHOT_ flags for the GIL and the garbage collector. Without a GIL, a thread holds it while it runs Python. */
uint32_t tstate_flags(const struct runtime *runtime, struct memory *memory, const struct tstate *state);
/* Whether `address` lies in the GIL that this state must take. */
bool tstate_gil_contains(const struct runtime *runtime, struct memory *memory, const struct tstate *state,
                         uint64_t address);
