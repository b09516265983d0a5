/* Uses raw system calls, which are not cancellation points. Unlike mincore(), these pass every usual seccomp filter. */
#include "agent/heap/resident.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/heap/pages.h"
#include "util/macros.h"

#define PAGE_IS_IN_USE (UINT64_C(3) << 62) /* present, or swapped */

/* A reservation can span terabytes. Past a long stretch of untouched pages, ever less of it is looked at. */
enum {
    WINDOW_PAGES = 1024,
    LONGEST_FULL_GAP = 1 << 18, /* pages */
    GAP_PARTS = 32,
    STATUS_SIZE = 4096,
};

static long open_own(const char *path)
{
    return syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
}

static bool count_touched(long pagemap, uint64_t start, uint64_t end, uint64_t *touched)
{
    static uint64_t entries[WINDOW_PAGES];
    uint64_t size = pages_size(), last = DIVIDE_UP(end, size);
    for (uint64_t page = start / size, last_used = page; page < last;) {
        uint64_t count = MIN(last - page, WINDOW_PAGES), wanted = count * sizeof *entries;
        if (syscall(SYS_pread64, pagemap, entries, wanted, page * sizeof *entries) != (long)wanted) return false;
        for (uint64_t i = 0; i < count; i++, page++) {
            if (!(entries[i] & PAGE_IS_IN_USE)) continue;
            *touched += MIN(end, (page + 1) * size) - MAX(start, page * size);
            last_used = page;
        }
        if (page - last_used > LONGEST_FULL_GAP) page += (page - last_used) / GAP_PARTS;
    }
    return true;
}

bool resident_touched(uint64_t address, uint64_t size, uint64_t *touched)
{
    long pagemap = open_own("/proc/thread-self/pagemap");
    if (pagemap < 0) return false;
    *touched = 0;
    bool counted = count_touched(pagemap, address, address + size, touched);
    syscall(SYS_close, pagemap);
    return counted;
}

struct heap_resident resident_read(void)
{
    static char status[STATUS_SIZE];
    long fd = open_own("/proc/thread-self/status");
    if (fd < 0) return (struct heap_resident){0};
    long size = syscall(SYS_read, fd, status, sizeof status - 1);
    syscall(SYS_close, fd);
    status[MAX(size, 0)] = '\0';
    return heap_resident_parse(status);
}
