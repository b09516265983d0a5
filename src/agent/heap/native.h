/*
 * Unwinding the calling thread's own stack. It follows unwind records only, and reads only memory that the kernel has
 * called readable, so it neither guesses nor faults. All of it needs the lock.
 */
#pragma once

#include <stddef.h>

#include "agent/heap/cpu.h"
#include "agent/heap/eh_frame.h"

/* What is known of a return address. */
struct known_call {
    uint64_t pc;
    struct call_rule rule;
    uint32_t module; /* its id in the journal, or 0 if that is full */
};

struct backtrace_frame {
    uint64_t sp;
    struct known_call call;
    uint64_t hash; /* of it and its callers */
};

struct backtrace {
    const struct backtrace_frame *frames; /* outermost first */
    size_t count;
    uint64_t hash;
    bool cut;       /* it was too deep */
    bool in_signal; /* it ends at a signal handler's start */
};

/* Call when code has been unloaded, and for a new journal. */
void native_forget(void);

/* It is valid until the next call. */
struct backtrace native_unwind(struct caller caller);
/* The journal's node for the last stack. Returns false if that is full. */
bool native_intern(uint32_t *node);
