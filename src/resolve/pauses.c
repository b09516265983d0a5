#include "resolve/pauses.h"

#include <string.h>

#include "platform/clock.h"
#include "util/alloc.h"
#include "util/vec.h"

#define LONGEST_SAMPLE_DELAY (10 * SECOND)

/* The starts and ends of pauses, in turn. */
typedef VEC(int64_t) time_list;

static void destroy(time_list *times)
{
    if (times) VEC_FREE(times);
    free(times);
}

void pauses_deinit(struct pauses *pauses)
{
    MAP_EACH (slot, &pauses->processes) destroy(slot->pointer);
    map_deinit(&pauses->processes);
}

static size_t count_until(const time_list *times, int64_t time)
{
    return VEC_COUNT_LEADING(change, times, *change <= time);
}

bool pauses_set(struct pauses *pauses, process_id pid, int64_t time, bool paused)
{
    if (pauses_hold(pauses, pid, time) == paused) return false;
    if (!map_get(&pauses->processes, (uint64_t)pid))
        map_put_pointer(&pauses->processes, (uint64_t)pid, alloc_zeroed(1, sizeof(time_list)));
    time_list *times = map_get_pointer(&pauses->processes, (uint64_t)pid);
    VEC_PUSH(times, time);
    size_t stale = count_until(times, time - LONGEST_SAMPLE_DELAY) / 2 * 2;
    if (stale > times->count / 2) {
        times->count -= stale;
        memmove(times->items, times->items + stale, times->count * sizeof *times->items);
    }
    return true;
}

bool pauses_hold(const struct pauses *pauses, process_id pid, int64_t time)
{
    const time_list *times = map_get_pointer(&pauses->processes, (uint64_t)pid);
    return times && count_until(times, time) % 2;
}

void pauses_forget(struct pauses *pauses, process_id pid)
{
    destroy(map_get_pointer(&pauses->processes, (uint64_t)pid));
    map_remove(&pauses->processes, (uint64_t)pid);
}
