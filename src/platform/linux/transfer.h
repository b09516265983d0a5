/*
 * System calls that a stop can cut short, and the calls that do the rest.
 *
 * To the kernel a stop is a signal, so a call that has moved some data returns with that much. The result does not say
 * why it is short. A call counts as cut only where it would otherwise have waited for more: if it was in fact at an end
 * of file or an error, the rest then meets the same at once.
 */
#pragma once

#include <sys/uio.h>

#include "platform/linux/thread_registers.h"
#include "util/bytes.h"

struct syscall_request {
    long number;
    uint64_t arguments[6];
};

struct transfer {
    const struct transfer_rule *rule;
    struct syscall_request original;
    int64_t done, wanted;     /* bytes, or else messages or events */
    bool peeks;               /* it took nothing away, and so can only be started again */
    int needless_signal;      /* raised if the rest fails at once; the undisturbed call would not have raised it */
    VEC(struct iovec) pieces; /* of a vectored call */
};

/* Whether the call that this stopped thread is leaving was cut short. If so, the caller must call transfer_deinit(). */
bool transfer_init(struct transfer *transfer, pid_t pid, pid_t tid, struct cpu_state *state);
void transfer_deinit(struct transfer *transfer);

/* Whether this result of the rest is one that a socket gives only once. */
bool transfer_used_up_error(const struct transfer *transfer, long result);
/* Whether a thread that is entering a call is about to read or write the same descriptor. */
bool transfer_shares_descriptor(const struct transfer *transfer, const struct cpu_state *state);

/* The most bytes that transfer_rest() needs in the process. */
size_t transfer_scratch_size(const struct transfer *transfer);
/*
 * The call that goes on from `done`, and in `*size` how much it moves. `scratch` gets the bytes that must then stand at
 * `address`. With an address of 0 it gets none, and a vectored call goes on one piece at a time.
 */
struct syscall_request transfer_rest(const struct transfer *transfer, uint64_t address, byte_buffer *scratch,
                                     int64_t *size);
