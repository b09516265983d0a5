#include "export/html/lanes.h"

#include <inttypes.h>

#include "profile/label.h"
#include "util/alloc.h"
#include "util/macros.h"

enum {
    MAX_THREAD_LANES = 128,
    MAX_PROCESS_LANES = 64,
};

/* A thread that has entries. */
struct member {
    uint32_t thread, process;
    uint32_t rank; /* so RANK_NONE comes last */
    uint64_t cost;
    bool present, shares_lane;
};

static int compare_costs(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    return COMPARE(b->present, a->present) ?: COMPARE(b->cost, a->cost) ?: COMPARE(a->thread, b->thread);
}

static int compare_places(const void *left, const void *right)
{
    const struct member *a = left, *b = right;
    int order = COMPARE(a->rank, b->rank) ?: COMPARE(a->process, b->process);
    return order ?: COMPARE(a->shares_lane, b->shares_lane) ?: COMPARE(a->thread, b->thread);
}

/* In the order of their lanes. */
static struct member *list_members(const struct profile *profile, size_t *count)
{
    struct member *members = alloc_zeroed(profile->threads.count, sizeof *members);
    VEC_EACH (entry, &profile->entries) {
        struct member *member = &members[entry->thread];
        *count += !EXCHANGE(member->present, true);
        member->thread = entry->thread;
        member->process = profile->threads.items[entry->thread].process;
        member->rank = (uint32_t)profile->processes.items[member->process].rank;
        member->cost += entry->weights[profile->cost];
    }
    qsort(members, profile->threads.count, sizeof *members, compare_costs);
    for (size_t i = MAX_THREAD_LANES; i < *count; i++) members[i].shares_lane = true;
    qsort(members, *count, sizeof *members, compare_places);
    return members;
}

static bool starts_process(const struct member *members, size_t index)
{
    return !index || members[index].process != members[index - 1].process;
}

void lanes_init(struct lanes *lanes, const struct profile *profile)
{
    *lanes = (struct lanes){.of_thread = alloc_zeroed(profile->threads.count, sizeof *lanes->of_thread)};
    AUTO_FREE struct member *members = list_members(profile, &lanes->threads);
    for (size_t i = 0; i < lanes->threads; i++) lanes->processes += starts_process(members, i);
    bool by_process = lanes->threads > MAX_THREAD_LANES && lanes->processes > MAX_PROCESS_LANES;
    size_t processes_in_lane = DIVIDE_UP(lanes->processes, MAX_PROCESS_LANES);
    for (size_t i = 0; i < lanes->threads; i++) {
        bool is_new = starts_process(members, i);
        bool joins = i && (by_process ? !is_new || VEC_LAST(&lanes->all).processes < processes_in_lane
                                      : !is_new && members[i - 1].shares_lane);
        if (!joins) VEC_PUSH(&lanes->all, (struct lane){.first_thread = members[i].thread});
        struct lane *lane = &VEC_LAST(&lanes->all);
        lane->last_thread = members[i].thread;
        lane->threads++;
        lane->processes += is_new || !joins;
        lanes->of_thread[members[i].thread] = (uint16_t)(lanes->all.count - 1);
    }
}

void lanes_deinit(struct lanes *lanes)
{
    VEC_FREE(&lanes->all);
    free(lanes->of_thread);
}

char *lanes_process_name(const struct profile_process *process)
{
    if (process->rank == RANK_NONE) return alloc_printf("process %" PRId32, process->pid);
    return alloc_printf("rank %" PRId32, process->rank);
}

static const struct profile_process *process_of(const struct profile *profile, uint32_t thread)
{
    return &profile->processes.items[profile->threads.items[thread].process];
}

static char *name_threads(const struct profile *profile, const struct lane *lane)
{
    const struct profile_thread *thread = &profile->threads.items[lane->first_thread];
    if (lane->threads > 1) return alloc_printf("%" PRIu32 " threads", lane->threads);
    if (*thread->name) return alloc_string(thread->name);
    return thread->tid ? alloc_printf("thread %" PRId32, thread->tid) : alloc_string("all threads");
}

static char *name_processes(const struct profile *profile, const struct lane *lane)
{
    const struct profile_process *first = process_of(profile, lane->first_thread);
    const struct profile_process *last = process_of(profile, lane->last_thread);
    if (lane->processes == 1) return lanes_process_name(first);
    if (last->rank == RANK_NONE) return alloc_printf("%" PRIu32 " processes", lane->processes);
    return alloc_printf("ranks %" PRId32 "–%" PRId32, first->rank, last->rank);
}

static char *describe(const struct profile *profile, const struct lane *lane)
{
    const struct profile_thread *first = &profile->threads.items[lane->first_thread];
    const struct profile_process *process = process_of(profile, lane->first_thread);
    AUTO_FREE char *threads = lane->threads == 1 && first->tid ? label_thread(first) : name_threads(profile, lane);
    AUTO_FREE char *processes = lane->processes == 1 ? label_process(process) : name_processes(profile, lane);
    const char *host = lane->processes == 1 ? process->host : "";
    return alloc_printf("%s of %s%s%s", threads, processes, *host ? " on " : "", host);
}

void lanes_write(const struct lanes *lanes, struct json *json, const struct profile *profile)
{
    json_open(json, "lanes", '[');
    VEC_EACH (lane, &lanes->all) {
        AUTO_FREE char *threads = name_threads(profile, lane);
        AUTO_FREE char *processes = name_processes(profile, lane);
        AUTO_FREE char *description = describe(profile, lane);
        json_open(json, NULL, '{');
        json_string(json, "name", lanes->processes > 1 ? processes : threads);
        json_string(json, "detail", lanes->processes > 1 ? threads : "");
        json_string(json, "description", description);
        json_unsigned(json, "threads", lane->threads);
        json_close(json, '}');
    }
    json_close(json, ']');
}
