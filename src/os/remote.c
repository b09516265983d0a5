#include "os/remote.h"

#include <sys/param.h>
#include <sys/uio.h>

enum {
    BATCH = 256
};

static struct iovec remote_vector(uint64_t address, size_t size)
{
    return (struct iovec){(void *)(uintptr_t)address, size};
}

size_t remote_read(pid_t pid, uint64_t address, void *buffer, size_t size)
{
    struct iovec here = {buffer, size}, there = remote_vector(address, size);
    ssize_t got = process_vm_readv(pid, &here, 1, &there, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

size_t remote_read_ranges(pid_t pid, const struct remote_range *ranges, size_t count)
{
    size_t done = 0;
    while (done < count) {
        struct iovec here[BATCH], there[BATCH];
        size_t batch = MIN(count - done, BATCH);
        for (size_t i = 0; i < batch; i++) {
            here[i] = (struct iovec){ranges[done + i].buffer, ranges[done + i].size};
            there[i] = remote_vector(ranges[done + i].address, ranges[done + i].size);
        }
        ssize_t got = process_vm_readv(pid, here, batch, there, batch, 0);
        for (size_t i = 0; i < batch; i++, done++) {
            got -= (ssize_t)here[i].iov_len;
            if (got < 0) return done;
        }
    }
    return done;
}
