#include "agent/heap/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t pages_mapped;

/* Uses system calls, because another tool may redirect mmap() and munmap() to the agent's own hooks. */
void *pages_map(size_t size)
{
    void *pages = (void *)syscall(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0L);
    if (pages == MAP_FAILED) return NULL;
    madvise(pages, size, MADV_DONTFORK);
    pages_mapped += size;
    return pages;
}

void pages_unmap(void *pages, size_t size)
{
    if (pages && syscall(SYS_munmap, pages, size) == 0) pages_mapped -= size;
}

void pages_clear(void *variable, size_t size)
{
    size_t head = -(uintptr_t)variable % pages_size(), whole = size > head ? (size - head) & -pages_size() : 0;
    if (!whole || madvise((char *)variable + head, whole, MADV_DONTNEED) != 0) head = whole = 0;
    memset(variable, 0, head);
    memset((char *)variable + head + whole, 0, size - head - whole);
}

uint64_t pages_size(void)
{
    return (uint64_t)getpagesize();
}
