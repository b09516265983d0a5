#include "agent/heap/workers.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_CALLERS = 64
};

static struct python_caller {
    int32_t tid;
    uint32_t pools, node;
} callers[MOST_CALLERS];
static size_t count;
static bool overflowed;

void workers_open(void)
{
    count = 0;
    overflowed = false;
}

static bool has_exited(const struct python_caller *caller)
{
    return syscall(SYS_tgkill, getpid(), caller->tid, 0) != 0 && errno == ESRCH;
}

static void drop_exited(void)
{
    for (size_t i = count; i--;)
        if (has_exited(&callers[i])) callers[i] = callers[--count];
}

void workers_note(int32_t tid, uint32_t pools, uint32_t node)
{
    for (size_t i = count; i--;)
        if (callers[i].tid == tid) callers[i] = callers[--count];
    if (!pools || !node || overflowed) return;
    if (count == MOST_CALLERS) drop_exited();
    overflowed = count == MOST_CALLERS;
    if (!overflowed) callers[count++] = (struct python_caller){tid, pools, node};
}

uint32_t workers_find_caller(uint32_t pools)
{
    struct python_caller found = {0};
    for (size_t i = count; i-- && !overflowed;) {
        if (!(callers[i].pools & pools)) continue;
        if (found.tid && has_exited(&callers[i])) {
            callers[i] = callers[--count];
            continue;
        }
        if (found.tid && !has_exited(&found)) return 0;
        found = callers[i];
    }
    return found.node;
}
