#include "recording.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "platform/helper.h"
#include "util/alloc.h"
#include "util/bytes.h"

enum {
    SEEDS = 3
};

static const struct engine *engine;
static uint64_t seed;
static struct scenario present;
static struct sampler_memory *shared;
static struct recording result;

/* platform/helper.h, for the sampler's side. pyprof sends the request, and closes the channel once sampling is over. */

static byte_buffer request;
static size_t received;

bool helper_connect(struct helper *helper, char *const *argv, size_t shared_size)
{
    *helper = (struct helper){.options.words = argv, .shared = shared};
    return shared_size == sizeof *shared;
}

bool helper_receive(const struct helper *helper, void *bytes, size_t size)
{
    (void)helper;
    if (size > request.count - received) return false;
    memcpy(bytes, request.items + received, size);
    received += size;
    return true;
}

bool helper_send(const struct helper *helper, const void *bytes, size_t size)
{
    (void)bytes, (void)size;
    if (shared->status.phase == SAMPLER_FINISHED) ((struct helper *)helper)->channel.kind = EVENT_HANGUP;
    return true;
}

static void add_to_request(const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) VEC_PUSH(&request, ((const uint8_t *)bytes)[i]);
}

static _Noreturn void be_sampler(void)
{
    char *argv[] = {(char *)(present.program ? present.program : "python"), NULL};
    struct sampler_request first = {present.options, engine_number(engine), engine_number(NULL)};
    first.options.subprocesses = !present.no_subprocesses;
    if (!first.options.rate) first.options.rate = 1000;
    add_to_request(&first, sizeof first);
    add_to_request(first.options.more_pids.items, first.options.more_pids.count * sizeof(process_id));
    if (first.options.pid) {
        machine_create_first(INIT_ID);
        machine_start_first(argv[0]);
        machine_advance(machine->now + present.attach_after, false);
    }
    sampler_main(argv, NULL);
}

/* A real process, because sampler_main() does not return. */
static void run_sampler(void)
{
    pid_t child = fork();
    assert_int_not_equal(child, -1);
    if (!child) {
        /* cmocka's handlers would go on with the next test in this process. */
        for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
        be_sampler();
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

/* Takes `item`. */
static void append(char **list, char *item)
{
    free(EXCHANGE(*list, alloc_printf("%s%s%s", *list, **list ? ", " : "", item)));
    free(item);
}

static void add_weights(struct sample_weights *sum, struct sample_weights more)
{
    *sum = (struct sample_weights){sum->samples + more.samples, sum->cpu + more.cpu, sum->wall + more.wall};
}

static void read_process(const struct record *record)
{
    const struct record_process *process = (const void *)record->body;
    AUTO_FREE char *parent = process->parent ? alloc_printf("%d>", process->parent) : alloc_string("");
    append(&result.processes, alloc_printf("%s%d %.*s", parent, process->pid, (int)(record->size - sizeof *process),
                                           (const char *)(process + 1)));
}

/* `functions` holds the function of each thread's latest snapshot. */
static void read_record(const struct record *record, struct map *functions)
{
    const struct record_task *task = (const void *)record->body;
    const struct record_sample *sample = (const void *)record->body;
    const struct snapshot *snapshot = (const void *)record->body;
    switch (record->type) {
    case RECORD_PROCESS: read_process(record); break;
    case RECORD_NAME:
        append(&result.thread_names,
               alloc_printf("%d %.*s", task->tid, (int)(record->size - sizeof *task), (const char *)(task + 1)));
        break;
    case RECORD_SNAPSHOT:
        map_put(functions, (uint64_t)snapshot->tid,
                snapshot->entry_count ? ((const struct snapshot_entry *)(snapshot + 1))->value : (uintptr_t) "");
        break;
    case RECORD_SAMPLE:
        VEC_PUSH(&result.samples, (struct recorded_sample){*sample, map_get_pointer(functions, (uint64_t)task->tid)});
        assert_non_null(VEC_LAST(&result.samples).function);
        break;
    case RECORD_UNSAMPLED: add_weights(&result.unsampled, sample->weights); break;
    case RECORD_EXIT:
        map_remove(functions, (uint64_t)(task->tid ? task->tid : task->pid));
        if (!task->tid) append(&result.ended_processes, alloc_printf("%d", task->pid));
        break;
    default: break;
    }
}

static void read_result(void)
{
    result.status = shared->status;
    result.length = result.status.finished_at - result.status.started_at;
    result.samples.count = 0;
    result.unsampled = (struct sample_weights){0};
    free(EXCHANGE(result.processes, alloc_string("")));
    free(EXCHANGE(result.ended_processes, alloc_string("")));
    free(EXCHANGE(result.thread_names, alloc_string("")));

    struct map functions = {0};
    struct stream *stream = stream_create_in(shared->stream, sizeof shared->stream);
    for (const struct record *record; (record = stream_peek(stream)); stream_consume(stream, record))
        read_record(record, &functions);
    stream_destroy(stream);
    map_deinit(&functions);
}

const struct recording *record_scenario(struct scenario scenario)
{
    present = scenario;
    machine_reset(scenario.traits, scenario.script, 1000 * SECOND + (int64_t)random_below(&(uint64_t){seed}, SECOND));
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(shared, MAP_FAILED);
    shared->status.command_status = -1;
    run_sampler();
    read_result();
    munmap(shared, sizeof *shared);
    assert_int_equal(weights_of(&result, NULL).cpu, result.status.counts.sampled_cpu);
    return &result;
}

static bool is_in(const struct recorded_sample *sample, const char *function)
{
    return !function || strcmp(sample->function, function) == 0;
}

struct sample_weights weights_of(const struct recording *recording, const char *function)
{
    struct sample_weights sum = {0};
    VEC_EACH (sample, &recording->samples)
        if (is_in(sample, function)) add_weights(&sum, sample->record.weights);
    return sum;
}

struct sample_weights weights_in_state(const struct recording *recording, const char *function, enum wait_kind state)
{
    struct sample_weights sum = {0};
    VEC_EACH (sample, &recording->samples)
        if (is_in(sample, function) && sample->record.wait.kind == state) add_weights(&sum, sample->record.weights);
    return sum;
}

struct sample_weights weights_of_process(const struct recording *recording, process_id pid)
{
    struct sample_weights sum = {0};
    VEC_EACH (sample, &recording->samples)
        if (sample->record.task.pid == pid) add_weights(&sum, sample->record.weights);
    return sum;
}

const struct engine *recording_engine(void)
{
    return engine;
}

int run_with_each_engine(const struct CMUnitTest *tests, size_t count)
{
    int failures = 0;
    for (seed = 0; seed < SEEDS; seed++) {
        for (const struct engine *const *each = engines; *each; each++) {
            engine = *each;
            if (!engine->polls) continue;
            print_message("engine %s, seed %d\n", engine->name, (int)seed);
            failures += _cmocka_run_group_tests(engine->name, tests, count, NULL, NULL);
        }
    }
    return failures != 0;
}
