#include "sampler/process_scan.h"

#include "platform/thread.h"
#include "util/alloc.h"
#include "util/macros.h"

#define SHORTEST_GAP (10 * MILLISECOND)
#define LONGEST_GAP SECOND

enum {
    REST_PER_SCAN = 100
};

void process_scan_deinit(struct process_scan *scan)
{
    map_deinit(&scan->known);
    process_counter_deinit(&scan->counter);
}

/* A process gets its id a moment before the system lists it, so each change is followed by two scans. */
bool process_scan_is_due(struct process_scan *scan, int64_t now)
{
    if (now < scan->next) return false;
    long count = process_counter_read(&scan->counter);
    bool unchanged = count && EXCHANGE(scan->last_count, count) == count;
    if (!EXCHANGE(scan->is_current, unchanged) || !unchanged) return true;
    scan->next = now + SHORTEST_GAP;
    return false;
}

void process_scan_run(struct process_scan *scan, pid_list *found)
{
    int64_t start = os_thread_own_cpu();
    pid_list all = {0};
    process_list_all(&all);
    VEC_EACH (pid, &all)
        if (!map_get(&scan->known, (uint64_t)*pid)) VEC_PUSH(found, *pid);
    map_clear(&scan->known);
    VEC_EACH (pid, &all) map_put(&scan->known, (uint64_t)*pid, 1);
    VEC_FREE(&all);
    scan->next = clock_now() + MIN(MAX(REST_PER_SCAN * (os_thread_own_cpu() - start), SHORTEST_GAP), LONGEST_GAP);
}
