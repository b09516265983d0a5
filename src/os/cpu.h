/* All that depends on the CPU. A port implements this header in one file, and adds its part of pyprof/registers.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "pyprof/registers.h"

/* Threads in a ptrace stop. */

struct cpu_state {
    struct registers registers;
    uint64_t pthread;    /* the thread's pthread_t */
    long syscall;        /* the call that it is leaving, or -1 */
    long syscall_result; /* only with a call */
};

bool cpu_read_state(pid_t tid, struct cpu_state *state);
bool cpu_set_syscall_result(pid_t tid, long result);

/* Where glibc keeps the kernel's thread id in what a pthread_t points to. */
extern const unsigned cpu_pthread_tid_offset;
/* Bytes below the stack pointer that a function may use. */
extern const unsigned cpu_red_zone;

/* Machine code. */

struct cpu_code {
    const uint8_t *bytes;
    size_t size;
    uint64_t address; /* of the first byte */
};

/* The address of the global that a function of the form `return global;` reads, or 0. */
uint64_t cpu_getter_global(struct cpu_code function);
