/*
 * Unwinding the calling thread's own stack. It follows unwind records only, and reads only memory that the kernel has
 * called readable, so it neither guesses nor faults. All of it needs the lock.
 */
#pragma once

#include <stddef.h>

#include "agent/heap/cpu.h"
#include "agent/heap/eh_frame.h"

struct call_frame {
    uint64_t sp, pc;
    struct call_rule rule;
    uint32_t module;
    uint32_t node; /* in the journal; 0 if that is full */
    bool in_interpreter;
};

struct call_stack {
    const struct call_frame *frames; /* outermost first */
    size_t count;
    bool cut;       /* it was too deep */
    bool in_signal; /* it ends at a signal handler's start */
};

/* In an empty journal. Returns the id of the module that holds the interpreter. */
uint32_t native_open(uint64_t interpreter_code);
/* Call when code has been unloaded. */
void native_forget(void);

/* It is valid until the next call. */
struct call_stack native_unwind(struct caller caller);
