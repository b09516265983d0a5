/* A library that cuts its blocks from one large reservation, and that has jemalloc's messages in it. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static char *next;

void take(size_t size)
{
    if (!next) next = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (next == MAP_FAILED)
        perror("<jemalloc>: Error in mmap()");
    else
        next = (char *)memset(next, 1, size) + size;
}
