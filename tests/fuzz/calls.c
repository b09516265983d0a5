/* The calls agent's shared memory, which the target can fill with anything. An input is the parts of it that matter. */
#include <string.h>
#include <sys/mman.h>

#include "export/export.h"
#include "fuzz.h"
#include "tools/calls/collector.h"
#include "util/macros.h"

enum {
    NAMES = 32,
    NODES = 16,
};

struct input {
    struct calls_thread threads[2];
    uint32_t findings, thread_count, node_count, open_call_count;
    uint8_t first_names[NAMES], last_names[NAMES];
    struct calls_node nodes[NODES];
    struct calls_open_call open_calls[2];
};

static void put_function(uint8_t *place, struct calls_function function, const char *text)
{
    memcpy(mempcpy(place, &function, sizeof function), text, (size_t)function.name_size + function.file_size);
}

bool fuzz_seed(unsigned number, byte_buffer *seed)
{
    if (number) return false;
    struct input input = {
        .threads = {{.tid = 7, .node = 3}, {.tid = 8, .shared = true}},
        .findings = CALLS_TOO_DEEP,
        .thread_count = 2,
        .node_count = 9,
        .open_call_count = 1,
        .nodes = {{0},
                  {0, CALLS_ROOT, .wall = 5, .waited = 1},
                  {1, CALLS_FIRST_FUNCTION, .calls = 1, .resumptions = 1, .wall = 5, .started_at = 1},
                  {2, CALLS_TRUNCATED, .wall = 0},
                  {3, CALLS_NAMES_SIZE - NAMES, .calls = 9, .wall = 5, .waited = 1},
                  {1, CALLS_ROOT, .wall = 0},
                  {5, CALLS_FIRST_FUNCTION, .calls = 2, .wall = 5, .call_time = 5, .longest_call = 3},
                  {5, CALLS_SUSPENDED, .wall = 0},
                  {7, CALLS_FIRST_FUNCTION, .wall = 5}},
        .open_calls = {{0}, {.since = 1, .waiting_since = 1, .node = 6, .chain = 8}},
    };
    put_function(input.first_names + CALLS_FIRST_FUNCTION, (struct calls_function){1, 4, 3, 1, 1}, "fa.py");
    put_function(input.last_names, (struct calls_function){3, 0, CALLS_BUILTIN, 0, 0}, "len");
    bytes_put(seed, &input, sizeof input);
    return true;
}

/* Beyond the input all is zero, and slow to walk, so only one value stands for every count that is too large. */
static uint32_t count_of(uint32_t value, uint32_t present)
{
    return value == UINT32_MAX ? value : value % (2 * present);
}

static void fill(struct calls_body *body, const uint8_t *data, size_t size)
{
    struct input input = {0};
    if (size) memcpy(&input, data, MIN(size, sizeof input));
    body->findings = input.findings;
    body->thread_count = count_of(input.thread_count, ARRAY_LENGTH(input.threads));
    body->node_count = count_of(input.node_count, NODES);
    body->open_call_count = count_of(input.open_call_count, ARRAY_LENGTH(input.open_calls));
    memcpy(body->open_calls, input.open_calls, sizeof input.open_calls);
    memcpy(body->threads, input.threads, sizeof input.threads);
    memcpy(body->names, input.first_names, NAMES);
    memcpy(body->names + CALLS_NAMES_SIZE - NAMES, input.last_names, NAMES);
    memcpy(body->nodes, input.nodes, sizeof input.nodes);
}

static void gather(struct profile *profile, const uint8_t *data, size_t size)
{
    CLEANUP(calls_collector_deinit)
    struct calls_collector collector = {.profile = profile, .settings.most_stacks = NODES};
    struct agent_plan plan = calls_collector_init(&collector);
    void *body = mmap(NULL, plan.body_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FUZZ_CHECK(body != MAP_FAILED);
    struct agent_process agent = {.command = "python", .body = body, .ended = true};
    plan.process_added(plan.context, &agent);
    fill(body, data, size);
    plan.process_removed(plan.context, &agent);
    calls_collector_finish(&collector);
    munmap(body, plan.body_size);
}

void fuzz_run(const uint8_t *data, size_t size)
{
    CLEANUP(profile_deinit) struct profile profile;
    profile_init(&profile);
    gather(&profile, data, size);
    VEC_EACH (entry, &profile.entries)
        FUZZ_CHECK(entry->thread < profile.threads.count && entry->stack && entry->stack < profile.stacks.count);
    FILE *out = alloc_check(fopen("/dev/null", "we"));
    export_format_named("text")->write(out, &profile, &(struct export_options){.weight = WEIGHT_CALLS});
    fclose(out);
}
