/*
 * Unwinds the calling thread's own stack. It follows only unwind records, and reads only memory that the kernel has
 * confirmed to be readable, so it neither guesses nor faults. All of it needs the lock.
 */
#pragma once

#include <stddef.h>

#include "agent/heap/cpu.h"
#include "agent/heap/eh_frame.h"

/* What is known of a return address. */
struct known_call {
    uint64_t pc;
    struct call_rule rule;
    uint32_t module; /* the id of its record, or 0 if there was no room */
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

/* Empties the caches. Call it when code has been unloaded, and for a new body. */
void native_forget(void);

/* The result is valid until the next call. */
struct backtrace native_unwind(struct caller caller);
/* Finds or adds the record of the stack that was unwound last. Returns false if there is no room. */
bool native_intern(uint32_t *node);
