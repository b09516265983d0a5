/* Testing an address without the risk of a fault. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/*
 * Whether the word at `address` can be read. rt_sigprocmask copies the signal set in before it rejects the invalid
 * operation, so it fails with EINVAL if the word is readable and EFAULT if not. Every sandbox allows this call.
 */
static inline bool readable_at(uint64_t address)
{
    enum {
        NO_OPERATION = -1
    };
    int saved_errno = errno;
    bool readable =
        address && syscall(SYS_rt_sigprocmask, NO_OPERATION, address, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
    errno = saved_errno;
    return readable;
}
